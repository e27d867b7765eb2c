//go:build !nd7standin

package confined

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"sync"
)

var ownNamespace = sync.OnceValues(func() (string, error) { return os.Readlink("/proc/self/ns/user") })

// Process reports whether pid is confined. It goes by the user namespace, since
// every session has its own.
func Process(pid int) (bool, error) {
	proc := "/proc/" + strconv.Itoa(pid)
	ours, err := ownNamespace()
	if err != nil {
		return false, err
	}
	theirs, err := os.Readlink(proc + "/ns/user")
	same := ours == theirs
	if errors.Is(err, fs.ErrPermission) {
		// It is not dumpable, as a supervisor may choose to be. That hides nothing
		// from the owner of a namespace, so it is not in one of this user's making.
		same, err = sameContent(proc+"/uid_map", "/proc/self/uid_map")
	}
	return !same, err
}

func sameContent(a, b string) (bool, error) {
	x, errA := os.ReadFile(a)
	y, errB := os.ReadFile(b)
	return bytes.Equal(x, y), errors.Join(errA, errB)
}
