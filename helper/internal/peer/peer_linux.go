package peer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

func credentials(fd int) (Peer, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return Peer{}, err
	}
	return Peer{UID: int(cred.Uid), PID: int(cred.Pid)}, nil
}

var ownNamespace = sync.OnceValues(func() (string, error) { return os.Readlink("/proc/self/ns/user") })

// unconfined goes by the user namespace, since every session has its own.
func unconfined(pid int) error {
	proc := "/proc/" + strconv.Itoa(pid)
	ours, err := ownNamespace()
	if err != nil {
		return err
	}
	theirs, err := os.Readlink(proc + "/ns/user")
	same := ours == theirs
	if errors.Is(err, fs.ErrPermission) {
		// It is not dumpable, as a supervisor may choose to be. That hides nothing
		// from the owner of a namespace, so it is not in one of this user's making.
		same, err = sameContent(proc+"/uid_map", "/proc/self/uid_map")
	}
	switch {
	case err != nil:
		return fmt.Errorf("its user namespace is unknown: %w", err)
	case !same:
		return errors.New("it is in a sandbox")
	}
	return nil
}

func sameContent(a, b string) (bool, error) {
	x, errA := os.ReadFile(a)
	y, errB := os.ReadFile(b)
	return bytes.Equal(x, y), errors.Join(errA, errB)
}
