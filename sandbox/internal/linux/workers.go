//go:build linux

package linux

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// slowCall is how long the workers may all be in one call before another joins them.
	slowCall   = 5 * time.Millisecond
	maxWorkers = 16
)

// A crew is the threads that serve calls. One is enough, and twice as fast as
// several that all wait, since each call wakes them all. Spare ones are sent in
// only so that a slow file system call does not hold up the whole session.
type crew struct {
	*broker
	served  atomic.Uint64 // calls begun
	waiting atomic.Int32  // workers that are ready for one
	watched atomic.Bool   // a look at their progress is due
	size    atomic.Int32
	spare   chan struct{} // wakes a worker that was not needed

	mu   sync.Mutex    // orders hiring with the end
	over chan struct{} // closed when no process is left to make a call
}

// serve starts to answer the calls that come to the listener fd.
func (b *broker) serve(fd int) error {
	b.listener = listener(fd)
	// The caller and the worker then hand one CPU back and forth, which halves a trap's cost.
	if err := unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP); err != nil {
		return noSeccomp(err)
	}
	if err := (&crew{broker: b, spare: make(chan struct{}), over: make(chan struct{})}).hire(); err != nil {
		return fmt.Errorf("starting the broker: %w", err)
	}
	return nil
}

func (w *crew) hire() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isOver() {
		return nil
	}
	w.size.Add(1)
	started := make(chan error)
	w.busy.Go(func() {
		runtime.LockOSThread() // never unlocked: the thread is changed for good
		spans, err := unix.Open(fdPath(w.spans), unix.O_RDWR|unix.O_CLOEXEC, 0)
		if err == nil {
			defer unix.Close(spans)
			err = prepareWorker()
		}
		if started <- err; err == nil {
			w.work(&call{broker: w.broker, umask: -1, hold: hold{spans: spans}})
		}
	})
	return <-started
}

func (w *crew) isOver() bool {
	select {
	case <-w.over:
		return true
	default:
		return false
	}
}

// prepareWorker gives the thread a umask of its own, and no more power over
// files than the session has. It blocks signals, since one in the middle of a
// descriptor's handover would make the call return 0.
func prepareWorker() error {
	var signals unix.Sigset_t
	signals.Val[0] = 1<<31 - 1
	for _, fault := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP} {
		signals.Val[0] &^= 1 << (fault - 1)
	}
	return errors.Join(unix.PthreadSigmask(unix.SIG_BLOCK, &signals, nil), unix.Unshare(unix.CLONE_FS), dropCapabilities())
}

func (w *crew) work(c *call) {
	defer c.procs.release()
	for {
		if !w.waiting.CompareAndSwap(0, 1) {
			c.procs.release()
			select {
			case <-w.spare:
				continue
			case <-w.over:
				return
			}
		}
		if !w.listener.receive(&c.notification) {
			w.mu.Lock()
			defer w.mu.Unlock()
			close(w.over) // waiting stays set, so no other worker comes this way
			return
		}
		w.waiting.Store(0)
		if served := w.served.Add(1); !w.watched.Load() && !w.watched.Swap(true) {
			w.watch(served)
		}
		t := w.traps[c.number]
		c.op = t.op
		w.listener.respond(c.id, t.handle(c))
	}
}

// watch looks at the workers for as long as there are calls, and not when idle.
func (w *crew) watch(before uint64) {
	time.AfterFunc(slowCall, func() {
		served := w.served.Load()
		if served == before && w.waiting.Load() == 0 {
			w.relieve()
		}
		if w.watched.Store(false); (served != before || w.waiting.Load() == 0) && !w.watched.Swap(true) {
			w.watch(served)
		}
	})
}

func (w *crew) relieve() {
	select {
	case w.spare <- struct{}{}:
	default:
		if w.size.Load() < maxWorkers {
			_ = w.hire() // the others carry on
		}
	}
}
