package server

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"nd7/helper/api"
	"nd7/helper/store"
	"nd7/sandbox/policy"
)

func (s *server) change(_ context.Context, c api.RuleChange) (api.Changed, error) {
	changed, _, err := s.apply(c)
	return changed, err
}

// apply makes a change, and returns the ids of the requests that it settled. It
// goes on if the caller hangs up, so that no change is left half made.
func (s *server) apply(c api.RuleChange) (changed api.Changed, settled []string, err error) {
	if err := checkRule(c.Rule); err != nil {
		return changed, nil, err
	}
	if c.Rule.Lapsed(now()) {
		return changed, nil, refusal(api.CodeInvalid, "give a longer time, as in --for 10m", "the rule has lapsed already")
	}
	switch c.Scope {
	case api.ThisSession:
		r, err := s.resolve(c.Session, "to store the rule for this project's next sessions, add --always")
		if err != nil {
			return changed, nil, err
		}
		return s.tell(r, c)
	case api.Always, api.Everywhere:
		if changed, err = s.store(c); err != nil {
			return changed, nil, err
		}
		return s.tellAll(c, changed)
	}
	return changed, nil, refusal(api.CodeInvalid, "a scope is session, always or everywhere", "there is no scope %.40q", c.Scope)
}

// tell passes a change to one session.
func (s *server) tell(r *session, c api.RuleChange) (changed api.Changed, settled []string, err error) {
	defer s.waker.hold(r.id)()
	c.Session, c.Deadline = r.id, now()+int64(callPatience)
	if changed, err = call(s.life, s, r, api.Change, c); err != nil {
		return changed, nil, err
	}
	changed.Sessions = []string{r.id}
	if c.Rule.Effect == policy.Allow {
		settled = s.settle(r, c)
	}
	return changed, settled, nil
}

func (s *server) store(c api.RuleChange) (api.Changed, error) {
	changed := api.Changed{Rule: c.Rule, Scope: c.Scope, Sessions: []string{}, Applies: api.Now}
	grant, target := c.Rule.Effect == policy.Allow, c.Rule.Target
	switch {
	case c.Scope == api.Always && !filepath.IsAbs(c.Key):
		return changed, refusal(api.CodeInvalid, "run it in the project's folder, or use --everywhere", "the change names no project")
	case grant && c.Rule.Kind.IsPath() && (policy.Within(target, s.dirs.State) || policy.Within(target, s.dirs.Config)):
		return changed, errSealed(c.Rule)
	}
	s.storeMu.Lock()
	defer s.storeMu.Unlock()
	if s.life.Err() != nil {
		return changed, fs.ErrClosed
	}
	stored, err := store.Load(s.dirs)
	if err != nil {
		return changed, err
	}
	edit := func(rules []policy.Rule) []policy.Rule {
		rules = slices.DeleteFunc(rules, func(r policy.Rule) bool { return r.Lapsed(now()) })
		if !grant {
			rules, changed.TakenBack = policy.TakeBack(rules, c.Rule)
			changed.Refused = c.Refuse
		}
		if grant || c.Refuse {
			rules = policy.Put(rules, c.Rule)
		}
		return rules
	}
	if c.Scope == api.Everywhere {
		stored.Everywhere = edit(stored.Everywhere)
	} else {
		if stored.Projects == nil {
			stored.Projects = map[string][]policy.Rule{}
		}
		stored.Projects[c.Key] = edit(stored.Projects[c.Key])
	}
	return changed, store.Save(s.dirs, stored)
}

func errSealed(r policy.Rule) error {
	return refusal(api.CodeForbidden, "nd7's own state, config and programs are sealed from every session", "%s cannot be granted", api.Words(r))
}

// tellAll passes a stored change to the sessions that it bears on, and merges their replies into changed.
func (s *server) tellAll(c api.RuleChange, changed api.Changed) (_ api.Changed, settled []string, err error) {
	type reply struct {
		session *session
		changed api.Changed
		settled []string
		err     error
	}
	var replies []*reply
	var all sync.WaitGroup
	state, _ := s.state()
	for _, info := range state.Sessions {
		if r := s.lookup(info.ID); r != nil && (c.Scope == api.Everywhere || info.Key == c.Key) {
			got := &reply{session: r}
			replies = append(replies, got)
			all.Go(func() { got.changed, got.settled, got.err = s.tell(r, c) })
		}
	}
	all.Wait()

	var lacking []string
	for _, got := range replies {
		if got.err != nil {
			if !got.session.over(0) {
				lacking = append(lacking, "session "+got.session.id+" lacks it: "+got.err.Error())
			}
			continue
		}
		settled = append(settled, got.settled...)
		merge(&changed, got.changed)
	}
	if len(lacking) > 0 {
		err = api.Failf("new sessions will have it; give the command again, or restart that session",
			"the rule is stored all the same, but %s", strings.Join(lacking, "; "))
	}
	return changed, settled, err
}

func merge(into *api.Changed, more api.Changed) {
	sooner := []api.Applies{api.Now, api.NextCommand, api.AtRestart}
	if slices.Index(sooner, more.Applies) > slices.Index(sooner, into.Applies) {
		into.Applies = more.Applies
	}
	into.Sessions = union(into.Sessions, more.Sessions)
	into.TakenBack = union(into.TakenBack, more.TakenBack)
	into.Notes = union(into.Notes, more.Notes)
	into.Refused = into.Refused || more.Refused
}

func union[T comparable](list, more []T) []T {
	for _, v := range more {
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}
