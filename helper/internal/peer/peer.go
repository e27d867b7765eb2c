// Package peer asks the kernel who is at the other end of a Unix socket.
package peer

import (
	"os"
	"syscall"
)

// A Peer is the process that connected, or the one that listens.
type Peer struct {
	UID int
	PID int // 0 if it is in a PID namespace that cannot be seen from here
}

// Of returns the peer of conn.
func Of(conn syscall.Conn) (p Peer, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return p, err
	}
	if failed := raw.Control(func(fd uintptr) { p, err = credentials(int(fd)) }); failed != nil {
		return p, failed
	}
	return p, os.NewSyscallError("getsockopt", err)
}
