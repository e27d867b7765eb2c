package server

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/internal/recorder"
	"nd7/helper/internal/socket"
	"nd7/helper/paths"
	"nd7/helper/sessions"
	"nd7/helper/spare"
)

// attachGrace is how long a new supervisor has to attach before its socket is watched instead.
const attachGrace = 50 * time.Millisecond

// A session is one of nd7 run that has not ended. It enters and leaves
// server.running only while its log is held, so the two agree.
type session struct {
	id    string
	ended chan struct{}

	// server.mu guards the rest.
	info     api.Session
	attached int
	unwatch  context.CancelFunc // ends the watch of its socket, which stands in for an attachment
}

// enrol returns the running session id, made known if need be, or nil if it has
// ended. It needs the session's log.
func (s *server) enrol(id string, update *api.Session) *session {
	r := s.lookup(id)
	if r != nil && update == nil {
		return r
	}
	if r == nil {
		info, _ := sessions.Read(s.dirs, id) // Its log may be still to come.
		if info.End != nil {
			return nil
		}
		info.Frames, info.Updated = 0, 0 // They would go stale.
		r = &session{id: id, ended: make(chan struct{}), info: info}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if update != nil {
		r.info = *update
		r.info.ID, r.info.Confined = id, true
	}
	if s.running[id] == nil {
		s.running[id] = r
		s.watchSocket(r, attachGrace)
	}
	s.announce()
	return r
}

func (s *server) lookup(id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running[id]
}

// dismiss forgets a session that has ended. It needs the session's log.
func (s *server) dismiss(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.running[id]
	if r == nil {
		return
	}
	delete(s.running, id)
	s.keepAlarm(r.info)
	r.unwatch()
	s.endRequests(id)
	close(r.ended)
	s.announce()
	s.checkIdle()
}

func (s *server) attach(ctx context.Context, info api.Session, reply func(api.None) error) error {
	if chain.CheckID(info.ID) != nil || !strings.HasPrefix(info.ID, api.RunPrefix) {
		return refusal(api.CodeInvalid, "", "%.130q is not the id of a session of nd7 run", info.ID)
	}
	var r *session
	if err := s.recorder.With(info.ID, func(*recorder.Log) error { r = s.enrol(info.ID, &info); return nil }); err != nil {
		return err
	}
	if r != nil {
		s.countAttachment(r, +1)
		defer s.countAttachment(r, -1)
	}
	if err := reply(api.None{}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (s *server) countAttachment(r *session, delta int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.unwatch()
	if r.attached += delta; r.attached == 0 && s.running[r.id] == r {
		s.watchSocket(r, 0)
	}
}

// watchSocket notices the death of a supervisor that is not attached, by keeping
// a silent connection to it. One probe would not do: a dying process closes its
// descriptors one by one, and a suspended one cannot attach. It needs mu.
func (s *server) watchSocket(r *session, delay time.Duration) {
	var ctx context.Context
	ctx, r.unwatch = context.WithCancel(s.life)
	time.AfterFunc(delay, func() {
		for pause := new(socket.Backoff); ctx.Err() == nil; _ = pause.Wait(ctx) {
			f, err := socket.Dial(ctx, s.dirs.SupervisorSocket(r.id))
			if socket.Absent(err) {
				s.bury(r.id)
				return
			} else if err == nil {
				_ = socket.Bound(ctx, f, func() error { _, err := io.Copy(io.Discard, f); return err })
				f.Close()
			}
		}
	})
}

// bury closes the session of a dead supervisor, and clears away its socket.
// Until it can, the socket stays, so that the next helper would try as well.
func (s *server) bury(id string) {
	if !s.claim.intact() { // The socket went with the folder, which may be another helper's by now.
		s.leave()
		return
	}
	err := s.recorder.With(id, func(l *recorder.Log) error {
		s.mu.Lock()
		unwritten := s.unwritten[id]
		s.mu.Unlock()
		err := s.closeLog(id, l, unwritten)
		if s.dismiss(id); errors.Is(err, chain.ErrDamaged) {
			warn(id, err)
		} else if err != nil {
			return err
		}
		s.noteUnwritten(id, 0)
		for _, path := range []string{s.dirs.Spool(id), s.dirs.Spool(id) + paths.Unfinished, s.dirs.Tally(id), s.dirs.Suspended(id), s.dirs.SupervisorSocket(id)} {
			os.Remove(path)
		}
		return nil
	})
	if err != nil && s.life.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if _, known := s.unwritten[id]; !known { // The entry keeps each later try out of the log.
			s.unwritten[id] = 0
			warn(id, err)
		}
		s.retrySoon()
	}
}

func (s *server) noteUnwritten(id string, events int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unwritten[id] = events; events == 0 {
		delete(s.unwritten, id)
	}
}

// closeLog writes what a supervisor could not deliver, or a gap for it, and an end if there is none.
func (s *server) closeLog(id string, l *recorder.Log, unwritten int) error {
	left, err := readSpool(s.dirs.Spool(id))
	if errors.Is(err, fs.ErrNotExist) {
		left, err = s.gapOfUnsent(id, l, uint64(unwritten))
	}
	if err != nil {
		return err
	}
	if left.Session = id; left.Sender == id {
		if err := s.appendSupervised(l, left); err != nil {
			return err
		}
		left.Events = nil
	}
	switch info, err := sessions.Read(s.dirs, id); {
	case info.End != nil: // Its head and its checkpoint may still lag.
		return errors.Join(l.Sign(), l.Close())
	case spare.Exhausted(err):
		return err
	case errors.Is(err, fs.ErrNotExist) && len(left.Events) == 0:
		return nil
	}
	end, err := recorder.Event(api.SourceHelper, chain.KindSessionEnd, api.EndBody{Reason: api.EndInterrupted})
	if err == nil {
		err = l.Append(left.Sender, left.Events...)
	}
	if err == nil {
		err = errors.Join(l.Append("", end), l.Close())
	}
	return err
}

// gapOfUnsent counts what a supervisor had queued and its log lacks, which is at
// least what it was last refused. With none, the batch is empty.
func (s *server) gapOfUnsent(id string, l *recorder.Log, refused uint64) (api.Batch, error) {
	gap := api.GapBody{Reason: "the session ended while its events could not be recorded", Events: refused}
	if tally, _ := os.ReadFile(s.dirs.Tally(id)); len(tally) == 8 && binary.BigEndian.Uint64(tally) > 0 {
		written, err := l.LastCounter(id)
		if err != nil {
			return api.Batch{}, err
		}
		if queued := binary.BigEndian.Uint64(tally); queued > written+refused {
			gap = api.GapBody{Reason: "the supervisor ended before it had sent all its events", Events: queued - written}
		}
	}
	if gap.Events == 0 {
		return api.Batch{}, nil
	}
	return gapBatch("refused", gap)
}

// adopt takes over the sessions that have a socket and are not known: those that an
// earlier helper left, before any client is served, and those that could not reach this one.
func (s *server) adopt() {
	entries, err := os.ReadDir(s.dirs.Running())
	if spare.Exhausted(err) {
		s.retrySoon()
	}
	var all sync.WaitGroup
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), ".sock.wake"); ok && s.lookup(id) == nil {
			os.Remove(s.dirs.Wake(id))
		}
		id, ok := strings.CutSuffix(e.Name(), ".sock")
		if !ok || chain.CheckID(id) != nil || !strings.HasPrefix(id, api.RunPrefix) || s.lookup(id) != nil {
			continue
		}
		all.Go(func() {
			if socket.Dead(s.dirs.SupervisorSocket(id)) {
				s.bury(id)
				return
			}
			warn(id, s.recorder.With(id, func(*recorder.Log) error { s.enrol(id, nil); return nil }))
		})
	}
	all.Wait()
}
