package inbox

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
)

// streamed returns what a stream prints as two requests come, change and go.
func streamed(t *testing.T, stream func(context.Context, Feed, *out.Printer) error) string {
	a, b := request("a"), request("b\u202e")
	a.Choices = a.Choices[:1]
	again, wider := a, request("a")
	again.Count++
	feed := func(_ context.Context, see func(*api.State) error) error {
		for _, state := range []*api.State{
			{Requests: []api.Request{a}}, nil, {Requests: []api.Request{a}},
			{Requests: []api.Request{again, b}}, {Requests: []api.Request{wider}}, {},
		} {
			if err := see(state); err != nil {
				return err
			}
		}
		return nil
	}
	var buf bytes.Buffer
	if err := stream(t.Context(), feed, out.NewPrinter(&buf, out.Style{})); err != nil || strings.Contains(buf.String(), "\u202e") {
		t.Fatalf("got %v and %q", err, &buf)
	}
	return buf.String()
}

func TestStreamJSON(t *testing.T) {
	var got []string
	for line := range strings.Lines(streamed(t, StreamJSON)) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		got = append(got, e.ID[:1]+" "+e.Event)
	}
	if want := "a opened, a changed, b opened, a changed, b closed, a closed"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestStreamTextPassesOverCounts(t *testing.T) {
	text := streamed(t, StreamText)
	if got := regexp.MustCompile(`(?m)^a  (claude|closed)`).FindAllString(text, -1); strings.Join(got, ", ") != "a  claude, a  claude, a  closed" {
		t.Errorf("got:\n%s", text)
	}
}
