package inbox

import (
	"slices"
	"time"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
)

const (
	// settle is how long a person needs to notice that the screen has changed
	// under their finger.
	settle = 500 * time.Millisecond
	// brief is how long a grant made with the key t lasts.
	brief = 10 * time.Minute
)

// A model is the state of the screen. It reads no clock and does no I/O.
type model struct {
	style         out.Style
	width, height int

	connected bool
	sessions  int
	requests  []api.Request
	selected  int // in requests, if there are any
	choice    int // in the selected request's choices, if it has any

	deafUntil time.Time // keys typed before it do nothing
	moved     time.Time // an answer typed before it was not aimed at what is shown now
	answering bool      // an answer is on its way to the helper
	status    []string  // safe lines about the last thing that happened
}

// An offer is what a key would answer.
type offer struct {
	id     string
	choice api.Choice
}

func (m *model) offer() (o offer) {
	if len(m.requests) > 0 {
		r := m.requests[m.selected]
		if o.id = r.ID; m.choice < len(r.Choices) {
			o.choice = r.Choices[m.choice]
		}
	}
	return o
}

// see takes in the helper's state, or nil if the helper is lost. The selection
// stays with its request for as long as that is open.
func (m *model) see(state *api.State, now time.Time) {
	returned := !m.connected
	if m.connected = state != nil; !m.connected {
		return
	}
	before := m.offer()
	m.sessions, m.requests = len(state.Sessions), state.Requests
	i := slices.IndexFunc(m.requests, func(r api.Request) bool { return r.ID == before.id })
	if i < 0 || m.choice >= len(m.requests[i].Choices) {
		m.choice = 0
	}
	if i < 0 {
		i = slices.IndexFunc(m.requests, func(r api.Request) bool { return slices.Contains(r.Replaces, before.id) })
	}
	if i < 0 {
		i = max(0, min(m.selected, len(m.requests)-1))
	}
	m.selected = i
	if returned || m.offer() != before {
		m.deafen(now.Add(settle))
	}
}

func (m *model) deafen(until time.Time) {
	if until.After(m.deafUntil) {
		m.deafUntil = until
	}
}

// press takes in a key that was typed at the given time, and returns the answer to send, if any.
func (m *model) press(k key, typed, now time.Time) *api.RequestAnswer {
	switch {
	case k == keyPaste:
		m.deafen(typed.Add(settle))
		m.status = []string{"Pasted text is ignored."}
		return nil
	case !m.connected || len(m.requests) == 0:
		return nil
	case typed.Before(m.deafUntil):
		// Someone who types on, or holds a key down, is still not looking.
		if !k.moves() {
			m.deafen(typed.Add(settle))
		}
		m.status = []string{"Key ignored: the request had only just changed."}
		return nil
	case k.moves() || '1' <= k && k <= '9':
		m.move(k)
		m.moved = now
		return nil
	case m.answering || typed.Before(m.moved):
		return nil
	}
	return m.answer(k, now)
}

func (m *model) move(k key) {
	before := m.selected
	switch n := int(k - '1'); {
	case k == keyUp:
		m.selected = max(m.selected-1, 0)
	case k == keyDown:
		m.selected = min(m.selected+1, len(m.requests)-1)
	case n < len(m.requests[m.selected].Choices):
		m.choice = n
	}
	if m.selected != before {
		m.choice = 0
	}
	m.status = nil
}

func (m *model) answer(k key, now time.Time) *api.RequestAnswer {
	o := m.offer()
	a := &api.RequestAnswer{ID: o.id, Verdict: api.Approve, Scope: api.ThisSession, By: "inbox"}
	switch k {
	case 'a':
	case 't':
		a.For = brief
	// A grant that outlasts the session takes Shift.
	case 'P':
		a.Scope = api.Always
	case 'E':
		a.Scope = api.Everywhere
	case 'r':
		a.Verdict = api.Reject
	case 'm':
		a.Verdict = api.Mute
	default:
		return nil
	}
	if _, legible := m.layout(now); !legible {
		return nil
	}
	if a.Verdict == api.Approve {
		if len(m.requests[m.selected].Choices) == 0 {
			m.status = []string{"There is nothing to allow. Press r to dismiss it."}
			return nil
		}
		a.Choice, a.Shown = m.choice+1, &o.choice.Rule
	}
	m.answering, m.status = true, []string{"Answering…"}
	return a
}

// answered takes in what came of an answer.
func (m *model) answered(verdict api.Verdict, reply api.Answered, err error, now time.Time) {
	m.answering = false
	if err == nil {
		m.status = m.style.Answered(verdict, reply, now)
		return
	}
	m.status = []string{"Failed: " + m.style.Prose(err.Error())}
	if hint := api.HintOf(err); hint != "" {
		m.status = append(m.status, "hint: "+m.style.Prose(hint))
	}
}
