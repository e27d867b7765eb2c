package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/helper/sessions"
)

// hookedSilence is how long a session recorded by hooks alone can be silent and
// still count as busy. Nothing tells when its agent is killed.
const hookedSilence = int64(time.Hour)

func (s *server) list(context.Context, api.None) ([]api.Session, error) {
	logged, err := sessions.List(s.dirs)
	if err != nil {
		return nil, err
	}
	state, _ := s.state()
	list := state.Sessions
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, info := range logged {
		if i := slices.IndexFunc(state.Sessions, func(r api.Session) bool { return r.ID == info.ID }); i >= 0 {
			// The log's start, so that "last" is the same with and without a helper.
			list[i].Started, list[i].Updated, list[i].Frames = info.Started, info.Updated, info.Frames
			continue
		}
		if activity, ok := s.hooked[info.ID]; ok && info.End == nil && now()-info.Updated < hookedSilence {
			info.State = activity
		}
		list = append(list, info)
	}
	sessions.Sort(list)
	return list, nil
}

// resolve returns the running session that ref names. hint is for when there is none.
func (s *server) resolve(ref, hint string) (*session, error) {
	if ref == "" {
		state, _ := s.state()
		switch len(state.Sessions) {
		case 0:
			return nil, refusal(api.CodeNotFound, hint, "no session is running")
		case 1:
			ref = state.Sessions[0].ID
		default:
			var names []string
			for _, r := range state.Sessions {
				names = append(names, fmt.Sprintf("%s (%s in %s)", r.ID, safetext.Short(r.Agent, 20), safetext.Tail(r.Project, 40)))
			}
			return nil, refusal(api.CodeAmbiguous, "choose one, as in --session "+state.Sessions[0].ID,
				"%d sessions are running: %s", len(names), strings.Join(names, ", "))
		}
	}
	if r := s.lookup(ref); r != nil {
		return r, nil
	}
	id, err := sessions.Resolve(s.dirs, ref)
	if err != nil {
		return nil, err
	}
	if r := s.lookup(id); r != nil {
		return r, nil
	}
	if !strings.HasPrefix(id, api.RunPrefix) {
		return nil, refusal(api.CodeNotFound, "start the agent with 'nd7 run' to confine it", "session %s is only recorded, by hooks", id)
	}
	return nil, refusal(api.CodeNotFound, hint, "session %s has ended", id)
}

const hintSessions = "'nd7 sessions' lists the sessions, and 'nd7 run' starts one"

// relay has a route answered by the supervisor of the session that it names.
func relay[Reply any](s *server, mux api.Mux, route api.Route[api.SessionRef, Reply]) {
	route.Handle(mux, func(ctx context.Context, ref api.SessionRef) (reply Reply, err error) {
		r, err := s.resolve(ref.Session, hintSessions)
		if err != nil {
			return reply, err
		}
		return call(ctx, s, r, route, api.SessionRef{Session: r.id})
	})
}

func (s *server) why(ctx context.Context, q api.Question) (api.Explanation, error) {
	if err := checkRule(q.Rule); err != nil {
		return api.Explanation{}, err
	}
	r, err := s.resolve(q.Session, hintSessions)
	if err != nil {
		return api.Explanation{}, err
	}
	q.Session = r.id
	return call(ctx, s, r, api.Why, q)
}

func (s *server) stop(ctx context.Context, ref api.SessionRef) (api.Session, error) {
	r, err := s.resolve(ref.Session, hintSessions)
	if err != nil {
		return api.Session{}, err
	}
	defer s.waker.hold(r.id)()
	if _, err := call(ctx, s, r, api.Terminate, api.None{}); err != nil && !r.over(0) {
		return api.Session{}, err
	}
	select {
	case <-r.ended:
		return sessions.Read(s.dirs, r.id)
	case <-ctx.Done():
		return api.Session{}, ctx.Err()
	}
}
