package server

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/helper/sessions"
)

func (s *server) list(ctx context.Context, _ api.None) ([]api.Session, error) {
	logged, err := sessions.List(s.dirs)
	if err != nil {
		return nil, err
	}
	live, err := s.live(ctx, api.None{})
	return sessions.Merge(logged, live), err
}

func (s *server) live(context.Context, api.None) (api.LiveSessions, error) {
	state, _ := s.state()
	s.mu.Lock()
	defer s.mu.Unlock()
	return api.LiveSessions{Running: state.Sessions, Hooked: maps.Clone(s.hooked)}, nil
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
	// A supervisor may suspend itself just as it answers, and only a call wakes it.
	for !r.over(0) {
		if _, err := call(ctx, s, r, api.Terminate, api.None{}); err != nil && !r.over(endGrace) {
			return api.Session{}, err
		}
		r.over(time.Second)
	}
	return sessions.Read(s.dirs, r.id)
}
