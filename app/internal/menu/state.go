package menu

import (
	"slices"
	"time"

	"nd7/app/internal/words"
	"nd7/helper/api"
)

// Link is how the app stands with the helper.
type Link uint8

// The states of the link.
const (
	Connecting Link = iota
	Connected
	Down
)

// A Record names a session's record.
type Record struct{ Session, Name string }

// State is all that the menu depends on.
type State struct {
	api.State
	Link    Link
	Home    words.Home
	Now     time.Time // times are shown in its zone
	Recent  []api.Session
	Denials map[string][]api.Request // the last few of each running session, answered or not
	Damaged []Record

	Paused         bool
	StartsAtLogin  bool
	ToolsInstalled bool
	NoNotices      bool
	NeedsApproval  bool // of the launch agent
}

// See takes the helper's state, and returns the sessions that have left it.
func (s *State) See(next api.State) (ended []api.Session) {
	denials := make(map[string][]api.Request, len(next.Sessions))
	for _, session := range next.Sessions {
		denials[session.ID] = s.Denials[session.ID]
	}
	for _, session := range s.Sessions {
		if _, running := denials[session.ID]; !running {
			ended = append(ended, session)
		}
	}
	for _, r := range next.Requests {
		known, running := denials[r.Session]
		if !running || r.Overflow {
			continue
		}
		known = slices.DeleteFunc(slices.Clone(known), func(k api.Request) bool { return k.ID == r.ID || slices.Contains(r.Replaces, k.ID) })
		// By first denial, so that a retry moves no row.
		at := slices.IndexFunc(known, func(k api.Request) bool { return k.First > r.First || k.First == r.First && k.ID > r.ID })
		if at < 0 {
			at = len(known)
		}
		known = slices.Insert(known, at, r)
		denials[r.Session] = known[max(0, len(known)-shownDenials):]
	}
	s.State, s.Denials, s.Link = next, denials, Connected
	return ended
}

// SeeAll takes the list of all sessions, newest first, and keeps the recent ones.
func (s *State) SeeAll(all []api.Session) {
	s.Recent = nil
	for _, session := range all {
		if len(s.Recent) < shownRecent && (session.State == api.Ended || !session.Confined) {
			s.Recent = append(s.Recent, session)
		}
	}
}
