//go:build linux

package linux

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A notification is struct seccomp_notif: a call that waits for the broker.
type notification struct {
	id     uint64
	tid    uint32
	_      uint32
	number uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// A listener is the descriptor that notifications come from.
type listener int

func (l listener) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(arg))
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}

// receive waits for a call. It returns false once no process is left to make one.
func (l listener) receive(n *notification) bool {
	for {
		*n = notification{}
		_, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n))
		if err == nil {
			return true
		}
		poll := []unix.PollFd{{Fd: int32(l)}}
		if _, _ = unix.Poll(poll, 0); poll[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			return false
		}
	}
}

// waiting reports whether the caller still waits, and so whether its thread id
// named the same thread all along.
func (l listener) waiting(id uint64) bool {
	for {
		if _, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id)); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

// A verdict ends a call. The zero verdict is success.
type verdict struct {
	value    int64
	errno    unix.Errno
	proceeds bool // the kernel makes the call, with whatever its arguments are by then
	answered bool // it has been answered, or will be by another goroutine
}

var (
	proceed  = verdict{proceeds: true}
	answered = verdict{answered: true}
)

// result is the verdict of a call that the broker made.
func result(err error) verdict {
	errno := unix.EIO
	if err == nil {
		return verdict{}
	}
	errors.As(err, &errno)
	return verdict{errno: errno}
}

func (l listener) respond(id uint64, v verdict) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id, v.value, -int32(v.errno), 0}
	if v.proceeds {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	for !v.answered { // any other error means that the caller was killed
		if _, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// give puts a copy of fd in the caller's table and returns its number there.
// With SECCOMP_ADDFD_FLAG_SEND, that number is also the call's result.
func (l listener) give(id uint64, fd int, cloexec bool, flags uint32) (int, error) {
	return l.addFD(id, fd, 0, cloexec, flags)
}

// giveAs answers the call with a copy of fd that has the given number.
func (l listener) giveAs(id uint64, fd int, number uint32, cloexec bool) error {
	_, err := l.addFD(id, fd, number, cloexec, unix.SECCOMP_ADDFD_FLAG_SETFD|unix.SECCOMP_ADDFD_FLAG_SEND)
	return err
}

func (l listener) addFD(id uint64, fd int, number uint32, cloexec bool, flags uint32) (int, error) {
	add := struct {
		id                               uint64
		flags, source, number, openFlags uint32
	}{id: id, flags: flags, source: uint32(fd), number: number}
	if cloexec {
		add.openFlags = unix.O_CLOEXEC
	}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
}
