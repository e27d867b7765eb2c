package sessions

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/paths"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture has a session of each sort, the newest being nd7-ab12.
func fixture(t *testing.T) paths.Dirs {
	d := paths.Dirs{State: t.TempDir()}
	must(t, d.MakeState())
	start := chain.Event{Source: api.SourceControl, Kind: chain.KindSessionStart, Body: []byte(`{"agent":"claude","project":"/p"}`)}
	end := chain.Event{Source: api.SourceSupervisor, Kind: chain.KindSessionEnd, Body: []byte(`{"reason":"exit"}`)}
	hook := chain.Event{Source: "intent:codex", Kind: chain.KindPrompt, Body: []byte(`{"command":7,"project":"/lie","cwd":"/q"}`)}
	for i, s := range []struct {
		id     string
		events []chain.Event
	}{{"ab", []chain.Event{hook}}, {"nd7-cd56", []chain.Event{start, end}}, {"nd7-ab34", []chain.Event{start}}, {"nd7-ab12", []chain.Event{start}}} {
		s.events[0].TS = int64(i+2) * int64(time.Second)
		w, err := chain.Open(d.Session(s.id))
		must(t, err)
		must(t, errors.Join(w.Append(s.events...), w.Close()))
	}
	must(t, paths.WithSocket(d.SupervisorSocket("nd7-ab12"), func(name string) error {
		listener, err := net.Listen("unix", name)
		if err == nil {
			listener.(*net.UnixListener).SetUnlinkOnClose(false)
			t.Cleanup(func() { listener.Close() })
		}
		return err
	}))
	for id, log := range map[string]string{
		"damaged": "\x00not a frame\n",
		"old": `{"v":0,"session_id":"old","seq":0,"ts":1500000000,"host":"h","source":"intent:claude-code","kind":"prompt","prev":"` +
			strings.Repeat("0", 64) + `","body":{"cwd":"/r"},"hash":"` + strings.Repeat("0", 64) + "\"}\n",
	} {
		name := filepath.Join(d.Session(id), "events.ndjson")
		must(t, errors.Join(os.Mkdir(d.Session(id), 0o700), os.WriteFile(name, []byte(log), 0o600), os.Chtimes(name, time.Unix(1, 0), time.Unix(1, 0))))
	}
	must(t, errors.Join(os.Mkdir(d.Session("empty"), 0o700), os.WriteFile(d.Session("stray"), nil, 0o600)))
	return d
}

func TestList(t *testing.T) {
	list, err := List(fixture(t))
	must(t, err)
	var got []string
	for _, s := range list {
		line := fmt.Sprint(s.ID, " ", s.State, " ", s.Confined, " ", s.Agent, " ", s.Project)
		if s.End != nil {
			line += " " + s.End.Reason
		}
		got = append(got, strings.TrimSpace(line))
	}
	if want := []string{
		"nd7-ab12 working true claude /p",
		"nd7-ab34 ended true claude /p interrupted",
		"nd7-cd56 ended true claude /p exit",
		"ab idle false codex /q",
		"old idle false claude-code /r",
		"damaged idle false",
	}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestResolve(t *testing.T) {
	d := fixture(t)
	for ref, want := range map[string]string{
		"last": "nd7-ab12", "ab": "ab", "ab3": "nd7-ab34", "nd7-c": "nd7-cd56", "cd56": "nd7-cd56", "dam": "damaged",
		"a": "ambiguous", "nd7-": "ambiguous",
		"": "not_found", "stray": "not_found", "..": "not_found", "../sessions/ab": "not_found", "\x1b[2J": "not_found",
	} {
		got, err := Resolve(d, ref)
		if e := (*api.Error)(nil); errors.As(err, &e) && e.Advice != "" && !strings.Contains(e.Message, "\x1b") {
			got = string(e.Code)
		}
		if got != want {
			t.Errorf("%q: got %q, %v", ref, got, err)
		}
	}
	if _, err := Resolve(paths.Under(t.TempDir()), Last); api.HintOf(err) == "" {
		t.Errorf("with no state folder: %v", err)
	}
}
