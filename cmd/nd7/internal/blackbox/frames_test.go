package blackbox

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// The types here are spelled out, not taken from package api, so that a change
// to what nd7 prints fails a test.

type frame struct {
	Source, Kind string
	Body         struct {
		Kind, Target, Reason, Prompt string
		Command                      json.RawMessage
		ToolName                     string `json:"tool_name"`
		Quiet                        bool
		Bytes, Events                int
	}
}

type rule struct{ Effect, Kind, Target string }

type request struct {
	Event, ID, Session, Who, Kind, Target, Reason string
	Count                                         int
	Held                                          bool
	Choices                                       []struct {
		Rule    rule
		Warning string
	}
}

type listed struct {
	ID, State string
	Confined  bool
	End       struct{ Reason string }
}

// lines decodes each whole line of a stream of JSON.
func lines[T any](b *box, stream string) (all []T) {
	b.Helper()
	for line := range strings.Lines(stream) {
		if strings.HasSuffix(line, "\n") {
			var value T
			b.check(json.Unmarshal([]byte(line), &value))
			all = append(all, value)
		}
	}
	return all
}

// shown decodes every frame of a session. A log that was just made has none.
func shown[T any](b *box, session string) []T {
	b.Helper()
	return lines[T](b, b.exits(0, b.try("nd7 show --json "+session)).stdout)
}

// frames returns a session's frames of one kind.
func (b *box) frames(session, kind string) []frame {
	b.Helper()
	return slices.DeleteFunc(shown[frame](b, session), func(f frame) bool { return f.Kind != kind })
}

// hasDenial reports whether nd7 saw a denial of target, or of a path beneath it.
func (b *box) hasDenial(session, kind, target string) bool {
	b.Helper()
	return slices.ContainsFunc(b.frames(session, "denial"), func(f frame) bool {
		return f.Body.Kind == kind && !strings.HasPrefix(f.Source, "intent:") && strings.HasPrefix(f.Body.Target+"/", target+"/")
	})
}

// denied waits until a denial is in the record, where the platform can promise that.
func (s session) denied(kind, target string) {
	s.Helper()
	if seesEveryDenial || kind == "host" {
		s.eventually(fmt.Sprintf("a denial of %s %s in the record", kind, target), func() bool { return s.hasDenial(s.id, kind, target) })
	}
}

// undisturbed fails the test if anything was denied that the user would hear of.
func (b *box) undisturbed(session string) {
	b.Helper()
	for _, f := range b.frames(session, "denial") {
		if !f.Body.Quiet {
			b.Errorf("denied: %s %s", f.Body.Kind, f.Body.Target)
		}
	}
}

func (b *box) requests() []request {
	b.Helper()
	return decode[[]request](b, "nd7 requests --json")
}

func (b *box) findRequest(target string) (request, bool) {
	b.Helper()
	for _, r := range b.requests() {
		if strings.HasPrefix(r.Target, target) {
			return r, true
		}
	}
	return request{}, false
}

// awaitRequest waits for the request whose target begins as given.
func (b *box) awaitRequest(target string) (r request) {
	b.Helper()
	b.eventually("a request for "+target, func() (found bool) {
		r, found = b.findRequest(target)
		return found
	})
	return r
}

// raise runs a script that is refused, and returns the request that comes of it.
func (s session) raise(script, target string) request {
	s.Helper()
	s.refused(script)
	if !seesEveryDenial {
		s.eventually("a denial to be seen", func() bool {
			s.refused(script)
			_, found := s.findRequest(target)
			return found
		})
	}
	return s.awaitRequest(target)
}

func (b *box) listing(id string) listed {
	b.Helper()
	for _, l := range decode[[]listed](b, "nd7 sessions --json") {
		if l.ID == id {
			return l
		}
	}
	b.Fatalf("session %s is not listed", id)
	return listed{}
}

// hook is the script that records a payload of an event, with any more members.
func hook(event, members string) string {
	return "echo " + quote(fmt.Sprintf(`{"session_id":"hooked","hook_event_name":%q%s}`, event, members)) + " | nd7 record"
}
