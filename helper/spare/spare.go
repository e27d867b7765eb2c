// Package spare lets a process that has run out of file descriptors say so to
// its callers, who would otherwise wait in the listener's backlog.
package spare

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
)

// Listener keeps one descriptor in reserve for l. A caller for whom there is no
// other is refused, with name as the one who refuses, and then refused is called.
func Listener(l net.Listener, name string, refused func()) net.Listener {
	s := &listener{Listener: l, name: name, refused: refused}
	s.reserve()
	return s
}

type listener struct {
	net.Listener
	name    string
	refused func()

	mu    sync.Mutex // guards spare
	spare *os.File
}

// Exhausted reports whether err is for want of a descriptor.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// Hint says what to do about such an error.
const Hint = "try again; if it lasts, raise the limit on open files ('ulimit -n')"

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		switch {
		case err == nil && !l.reserve():
			l.refuse(conn)
		case !Exhausted(err):
			return conn, err
		case l.idle():
			// Linux reports the want before it looks for a caller. Freed now, the
			// spare would go to whatever else in the process next opens a file.
			l.reserve()
		case !l.release():
			return nil, err
		}
	}
}

// idle waits a moment, using no descriptor, and reports whether nobody called.
func (l *listener) idle() (idle bool) {
	socket, ok := l.Listener.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		const milliseconds = 50 // for which Close is held up
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, milliseconds)
		idle = err == nil && n == 0 || errors.Is(err, unix.EINTR)
	})
	return idle
}

func (l *listener) Close() error {
	l.release()
	return l.Listener.Close()
}

// reserve returns false if there is no descriptor to be had.
func (l *listener) reserve() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.spare == nil {
		l.spare, err = os.Open(os.DevNull)
	}
	return !Exhausted(err)
}

// release reports whether that freed a descriptor.
func (l *listener) release() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	freed := l.spare.Close() == nil
	l.spare = nil
	return freed
}

func (l *listener) refuse(conn net.Conn) {
	l.refused()
	Refuse(conn, api.Failf(Hint, "%s has run out of file descriptors", l.name))
	l.reserve()
}

// Refuse answers a connection's first call with err, unread, and hangs up.
func Refuse(conn net.Conn, err error) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	api.NewConn(conn).Refuse(err)
	// Closing on an unread call would lose the refusal.
	_, _ = io.Copy(io.Discard, conn)
}
