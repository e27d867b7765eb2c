package out

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/sandbox/policy"
)

func TestHomeIsShortenedOnlyWhereItIsTheHome(t *testing.T) {
	s := Style{Homes: []string{"/home/dev"}}
	for text, want := range map[string]string{
		"/home/dev":              "~",
		"/home/dev/a\x1b[2J":     `~/a\x1b[2J`,
		"/home/developer":        "/home/developer",
		"/tmp/home/dev/a":        "/tmp/home/dev/a",
		"/tmp/a b/home/dev/file": "/tmp/a b/home/dev/file",
	} {
		if got := s.Path(text); got != want {
			t.Errorf("Path(%q) = %q, want %q", text, got, want)
		}
		if got := s.Prose("see " + text); got != "see "+want {
			t.Errorf("Prose(see %q) = %q", text, got)
		}
	}
}

func TestCutsFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, width := safetext.Line(rapid.String().Draw(t, "text")), rapid.IntRange(2, 40).Draw(t, "width")
		head, tail, wrapped := Head(text, width), Tail(text, width), Wrap(text, width)
		for _, line := range append([]string{head, tail}, wrapped...) {
			if Width(line) > width {
				t.Fatalf("%q is wider than %d", line, width)
			}
		}
		if !strings.HasPrefix(text, strings.TrimSuffix(head, "…")) || !strings.HasSuffix(text, strings.TrimPrefix(tail, "…")) {
			t.Fatalf("%q was cut to %q and %q", text, head, tail)
		}
		if squeeze := strings.NewReplacer(" ", "").Replace; squeeze(strings.Join(wrapped, "")) != squeeze(text) {
			t.Fatalf("wrapping %q gave %q", text, wrapped)
		}
	})
}

func TestQuotedWordsCannotCloseTheirQuotes(t *testing.T) {
	got := Quoted("ok\" ”\nwarning: none"+strings.Repeat("!", 99), 26)
	if want := `"ok' '\nwarning: none!!!!!…"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 90 * time.Second: "90s", 10*time.Minute - time.Millisecond: "10m",
		90 * time.Minute: "90m", 30 * time.Hour: "30h", 48*time.Hour - time.Millisecond: "2d",
	} {
		if got := Span(d); got != want {
			t.Errorf("Span(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestChangedSaysWhatAndWhen(t *testing.T) {
	now := time.Unix(1000, 0)
	grant := policy.Rule{Effect: policy.Allow, Kind: policy.Host, Target: "example.com"}
	refusal := policy.Rule{Effect: policy.Deny, Kind: policy.Host, Target: "*.com", Expires: now.Add(time.Hour).UnixNano()}
	for want, change := range map[string]api.Changed{
		"Allowed in session s: connect to example.com|It applies from the next command.|note: mind\\x07": {
			Rule: grant, Scope: api.ThisSession, Sessions: []string{"s"}, Applies: api.NextCommand, Notes: []string{"mind\a"},
		},
		"Taken back in every project: connect to example.com|Refused in every project for 60m: connect to *.com|" +
			"It applies now in 2 running sessions, and in later ones.": {
			Rule: refusal, Scope: api.Everywhere, Sessions: []string{"a", "b"}, Applies: api.Now, TakenBack: []policy.Rule{grant}, Refused: true,
		},
		"Nothing to take back in this project: connect to *.com": {Rule: refusal, Scope: api.Always},
	} {
		if got := strings.Join(Style{}.Changed(change, now), "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
