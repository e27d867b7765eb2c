package chain

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lukechampine.com/blake3"
	"pgregory.net/rapid"
)

// The fixtures follow docs/log-format.md, and share no code with the writer.

const testID = "s1"

func b3(s string) string { return fmt.Sprintf("%x", blake3.Sum256([]byte(s))) }

func seal(unsealed string) string {
	return strings.TrimSuffix(unsealed, "}") + `,"hash":"` + b3(unsealed) + `"}` + "\n"
}

func lineHash(line string) string { return line[len(line)-67 : len(line)-3] }

// rewrite edits a line and recomputes its hash.
func rewrite(line, from, to string) string {
	return seal(strings.Replace(line[:strings.LastIndex(line, `,"hash":`)], from, to, 1) + "}")
}

func forge(v int, events ...Event) (lines []string) {
	prev := b3(testID)
	for i, e := range events {
		lines = append(lines, seal(fmt.Sprintf(
			`{"v":%d,"session_id":%q,"seq":%d,"ts":%d,"host":"h","source":%q,"kind":%q,"prev":%q,"body":%s}`,
			v, testID, i, 1000+i, e.Source, e.Kind, prev, e.Body)))
		prev = lineHash(lines[i])
	}
	return lines
}

func headFor(lines []string) string {
	return fmt.Sprintf("%d %s\n", len(lines)-1, lineHash(lines[len(lines)-1]))
}

func event(source, kind string) Event {
	return Event{Source: source, Kind: kind, Body: []byte(`{"text":"hello"}`)}
}

func sent(sender string, counter uint64) Event {
	e := event("intent:agent", KindPrompt)
	e.Sender, e.Counter = sender, counter
	return e
}

func padded(e Event, n int) Event {
	e.Body = []byte(`{"text":"` + strings.Repeat("x", n) + `"}`)
	return e
}

var (
	runStart  = event("control:nd7", KindSessionStart)
	runEnd    = event("control:nd7", KindSessionEnd)
	hookStart = event("intent:agent", KindSessionStart)
	hookEnd   = event("intent:agent", KindSessionEnd)
	prompt    = event("intent:agent", KindPrompt)
)

// story is a session of six frames that has ended.
func story() []string { return forge(1, runStart, prompt, prompt, prompt, prompt, runEnd) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDir(t testing.TB) string { return filepath.Join(t.TempDir(), testID) }

func put(t rapid.TB, dir, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func get(t rapid.TB, dir, name string) string {
	t.Helper()
	b, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(b)
}

// folder makes a session. An empty head is left out.
func folder(t testing.TB, head string, lines ...string) string {
	dir := newDir(t)
	put(t, dir, logFile, strings.Join(lines, ""))
	if head != "" {
		put(t, dir, headFile, head)
	}
	return dir
}

func mustOpen(t testing.TB, dir string) *Writer {
	t.Helper()
	w, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

// record opens the session, appends, and closes it.
func record(t testing.TB, dir string, events ...Event) {
	t.Helper()
	w := mustOpen(t, dir)
	must(t, w.Append(events...))
	must(t, w.Close())
}

func mustVerify(t rapid.TB, dir string) Report {
	t.Helper()
	r, err := Verify(dir)
	must(t, err)
	return r
}

// intact checks that the session verifies with n frames, and returns them.
func intact(t testing.TB, dir string, n int) (frames []Frame) {
	t.Helper()
	if r := mustVerify(t, dir); r.Damage != nil || r.Frames != uint64(n) || r.TornBytes != 0 {
		t.Fatalf("want %d intact frames, got %+v, %+v", n, r, r.Damage)
	}
	r := NewReader(strings.NewReader(get(t, dir, logFile)))
	for {
		f, err := r.Next()
		if errors.Is(err, io.EOF) {
			return frames
		}
		must(t, err)
		frames = append(frames, f)
	}
}

func with(lines []string, i int, line string) []string {
	return slices.Replace(slices.Clone(lines), i, i+1, line)
}
