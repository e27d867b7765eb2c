package server

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"nd7/helper/api"
	"nd7/helper/internal/peer"
	"nd7/helper/internal/socket"
	"nd7/helper/paths"
)

const (
	// callPatience is a change's deadline. A call waits a little longer, so that a
	// change read just in time is not reported as failed.
	callPatience = 5 * time.Second
	replyGrace   = time.Second
	// endGrace is how long the end of a session may trail a failed call to it.
	endGrace = 500 * time.Millisecond
	// wakeEvery repeats a wake during a call, for a supervisor that was just suspending itself.
	wakeEvery = 20 * time.Millisecond
)

// call makes one call to a supervisor, on a connection of its own.
func call[Req, Reply any](ctx context.Context, s *server, r *session, route api.Route[Req, Reply], req Req) (reply Reply, err error) {
	defer s.waker.hold(r.id)()
	ctx, cancel := context.WithTimeout(ctx, callPatience+replyGrace)
	var waking sync.WaitGroup
	defer waking.Wait()
	defer cancel()

	f, err := socket.Dial(ctx, s.dirs.SupervisorSocket(r.id))
	if err == nil {
		defer f.Close()
		// The kernel's word for who listens is never stale, and needs no attachment.
		if who, err := peer.Of(f); err == nil && who.PID > 0 {
			s.waker.wake(r.id, who.PID)
			waking.Go(func() { s.waker.keepWaking(ctx, r.id, who.PID) })
		}
		err = socket.Bound(ctx, f, func() (err error) {
			reply, err = route.Call(api.NewConn(f), req)
			return err
		})
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = api.Failf("if its 'nd7 run' is stopped, continue it and try again", "session %s did not answer in %v", r.id, callPatience)
	case socket.Broken(err) && r.over(endGrace):
		err = refusal(api.CodeNotFound, hintSessions, "session %s has ended", r.id)
	case socket.Broken(err):
		err = api.Failf(hintSessions, "calling session %s: %v", r.id, err)
	}
	return reply, err
}

// over reports whether the session has ended, or does within patience.
func (r *session) over(patience time.Duration) bool {
	select {
	case <-r.ended:
		return true
	default:
	}
	select {
	case <-r.ended:
		return true
	case <-time.After(patience):
		return false
	}
}

// A waker continues supervisors that Ctrl-Z suspended, for as long as they are
// being called: people type nd7 allow in the very terminal that they got back.
type waker struct {
	dirs paths.Dirs

	mu    sync.Mutex // guards calls, and the files that paths.Dirs.Wake names
	calls map[string]int
}

// hold keeps a supervisor, once woken, awake until release.
func (w *waker) hold(id string) (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls[id]++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.calls[id]--; w.calls[id] == 0 {
			delete(w.calls, id)
			os.Remove(w.dirs.Wake(id))
		}
	}
}

// wake needs a hold.
func (w *waker) wake(id string, pid int) {
	if _, err := os.Lstat(w.dirs.Suspended(id)); err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// Without the file, the supervisor would take the signal for the user's fg.
	if os.WriteFile(w.dirs.Wake(id), nil, 0o600) == nil {
		_ = syscall.Kill(pid, syscall.SIGCONT) // If it has died, the call says so.
	}
}

func (w *waker) keepWaking(ctx context.Context, id string, pid int) {
	tick := time.NewTicker(wakeEvery)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			w.wake(id, pid)
		case <-ctx.Done():
			return
		}
	}
}
