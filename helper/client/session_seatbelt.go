//go:build darwin || nd7standin

package client

import (
	"errors"
	"io/fs"
	"os"

	"nd7/helper/internal/peer"
	"nd7/helper/internal/socket"
	"nd7/helper/paths"
)

// maxAncestors ends the walk up the process tree if pids are reused under it.
const maxAncestors = 1000

// sessionSocket returns the socket of the session that this process is in, or "".
// What is said there is only a claim, so an orphan may go by its variable.
func sessionSocket() string {
	if f, _, err := DialAncestor(); err == nil {
		defer f.Close()
		return f.Name()
	}
	if id := os.Getenv("ND7_SESSION"); id != "" {
		if f, err := paths.Dial(paths.SocketOfSession(id)); err == nil {
			defer f.Close()
			return f.Name()
		}
	}
	return ""
}

// DialAncestor connects to the nearest supervisor above this process, or returns
// fs.ErrNotExist. It trusts nothing that its caller can choose: the kernel names
// each parent, and must name that same process as the one that listens.
func DialAncestor() (conn *os.File, pid int, err error) {
	pid = os.Getppid()
	for n := 0; pid > 1 && n < maxAncestors; n++ {
		f, err := paths.Dial(paths.SocketOfSupervisor(pid))
		if err == nil {
			if who, err := peer.Of(f); err == nil && who == (peer.Peer{UID: os.Getuid(), PID: pid}) {
				return f, pid, nil
			}
			f.Close()
		} else if !socket.Absent(err) && !errors.Is(err, fs.ErrPermission) {
			return nil, 0, err
		}
		pid = parentOf(pid)
	}
	return nil, 0, fs.ErrNotExist
}
