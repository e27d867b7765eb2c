//go:build linux

package linux

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/backend"
)

// startConfined confines one thread, starts the program from it, and lets the
// thread end. It returns the program's pid and the seccomp listener.
func startConfined(program string, args []string, started func(pid int), attr *syscall.ProcAttr) (pid, listener int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so the runtime does not use the thread again
		if listener, err = confineThread(); err != nil {
			return
		}
		pid, err = syscall.ForkExec(program, args, attr)
		if errors.Is(err, unix.ENOEXEC) { // as a shell does, for a script with no #! line
			pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", program}, args[1:]...), attr)
		}
		if errno := unix.Errno(0); errors.As(err, &errno) {
			err = &backend.ExecError{Errno: errno}
		} else if err == nil {
			started(pid)
		}
	}()
	<-done
	return pid, listener, err
}

func confineThread() (listener int, err error) {
	for c := uintptr(0); err == nil; c++ {
		err = unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0)
	}
	if errors.Is(err, unix.EINVAL) { // past the last capability
		err = errors.Join(dropCapabilities(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	}
	if err != nil {
		return -1, fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := enterLandlock(); err != nil {
		return -1, fmt.Errorf("applying Landlock's scopes: %w", err)
	}
	return install(filter())
}

// install puts the calling thread under a filter, and returns its listener.
func install(code code) (listener int, err error) {
	prog := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without WAIT_KILLABLE_RECV a signal restarts a call that the broker has already made.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return -1, noSeccomp(errno)
	}
	return int(fd), nil
}

// dropCapabilities empties the calling thread's sets, and with them the ambient one.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// enterLandlock keeps signals, ptrace and abstract sockets within the session's
// own processes, which init is not one of. It handles no file system right: one
// would stop a nested sandbox from mounting. The calls are made directly because
// they must bind this thread alone.
func enterLandlock() error {
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
