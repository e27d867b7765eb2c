//go:build nd7standin

package confined

import "golang.org/x/sys/unix"

// Process asks the tests' stand-in for sandbox-exec. That marks a process by
// lowering a limit which children inherit and Linux no longer uses.
func Process(pid int) (bool, error) {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	return limit.Cur != limit.Max, err
}
