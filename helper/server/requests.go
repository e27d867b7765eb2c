package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/internal/inbox"
	"nd7/helper/sessions"
)

const (
	// countLag is how long a count may be ahead of its file and of watchers.
	countLag = 100 * time.Millisecond
	// denialsAtOnce bounds how long one session's flood holds the lock that all share.
	denialsAtOnce = 256
)

// raise makes requests of a supervisor's denials. It runs after they are
// written and before the reply, so a crash before they are saved brings them again.
func (s *server) raise(r *session, events []api.Event) {
	for chunk := range slices.Chunk(events, denialsAtOnce) {
		var denials []inbox.Denial
		for _, e := range chunk {
			d := inbox.Denial{Session: r.id, Counter: e.Counter, At: cmp.Or(e.TS, now())}
			if e.Kind == chain.KindDenial && e.Source != api.SourceUser && json.Unmarshal(e.Body, &d.DenialBody) == nil {
				denials = append(denials, d)
			}
		}
		if len(denials) > 0 {
			s.add(r, denials)
		}
	}
}

func (s *server) add(r *session, denials []inbox.Denial) {
	s.mu.Lock()
	defer s.mu.Unlock()
	effect, at := inbox.Ignored, now()
	for _, d := range denials {
		d.Project = r.info.Project
		effect = max(effect, s.inbox.Add(d, at))
	}
	switch {
	case effect == inbox.Raised:
		s.saveRequests(r.id)
		s.announce()
	case effect == inbox.Counted && !s.unsaved[r.id]:
		// The first is shown at once. A flood's later ones wait, or every watcher would be busy with them.
		s.unsaved[r.id] = true
		s.announce()
		time.AfterFunc(countLag, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.unsaved[r.id] {
				s.saveRequests(r.id)
				s.announce()
			}
		})
	}
}

func (s *server) requests(_ context.Context, ref api.SessionRef) ([]api.Request, error) {
	state, _ := s.state()
	id := ref.Session
	if id == "" {
		return state.Requests, nil
	}
	if s.lookup(id) == nil {
		var err error
		if id, err = sessions.Resolve(s.dirs, id); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(state.Requests, func(r api.Request) bool { return r.Session != id }), nil
}

// endRequests needs mu.
func (s *server) endRequests(id string) {
	for _, changed := range s.inbox.End(id, now()) {
		s.saveRequests(changed)
	}
}

func (s *server) requestsDir() string { return filepath.Join(s.dirs.State, "requests") }

// saveRequests needs mu, which keeps a request from being seen before it is
// saved. It does not sync: a crash of the machine ends the sessions too. If it
// fails, asking the user still matters more than surviving a restart.
func (s *server) saveRequests(id string) {
	delete(s.unsaved, id)
	if s.gone {
		return
	}
	path := filepath.Join(s.requestsDir(), id+".json")
	data, err := s.inbox.Save(id)
	switch {
	case err != nil:
	case data == nil:
		err = os.Remove(path)
	default:
		if err = os.WriteFile(path+".next", data, 0o600); err == nil {
			err = os.Rename(path+".next", path)
		}
	}
	warn(id, err)
}

// restoreRequests runs once the running sessions are known.
func (s *server) restoreRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Mkdir(s.requestsDir(), 0o700); !errors.Is(err, fs.ErrExist) {
		if err != nil {
			log.Print(err)
		}
		return
	}
	entries, _ := os.ReadDir(s.requestsDir())
	for _, e := range entries {
		path := filepath.Join(s.requestsDir(), e.Name())
		id, ok := strings.CutSuffix(e.Name(), ".json")
		if !ok {
			os.Remove(path) // A save that was broken off.
			continue
		}
		data, err := os.ReadFile(path)
		if err == nil {
			err = s.inbox.Restore(id, data)
		}
		if err != nil {
			warn(id, errors.Join(errors.New("dropping its requests"), err, os.Remove(path)))
		} else if s.running[id] == nil {
			s.endRequests(id)
		}
	}
}
