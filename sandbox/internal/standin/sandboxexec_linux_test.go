package standin

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/sbeval"
)

// systemPath names a file beside the stand-in that is running.
func systemPath(name string) string {
	self, _ := os.Executable() // without it, the file is not found
	return filepath.Join(filepath.Dir(self), name)
}

// setting returns how the test wants this stand-in to behave. nd7 gives the
// system's programs no variables, so it is read from those of the parent.
func setting() string {
	environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", os.Getppid()))
	_, rest, _ := strings.Cut(string(environ), "STANDIN_"+strings.ReplaceAll(filepath.Base(os.Args[0]), "-", "_")+"=")
	value, _, _ := strings.Cut(rest, "\x00")
	return value
}

// A source is a profile as sandbox-exec was given it.
type source struct {
	Text   string
	Params map[string]string
}

// profileOf returns the number of the profile that a process is under, or 0. It
// is kept in a limit that Linux no longer uses, which children inherit.
func profileOf(pid int) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || limit.Cur == limit.Max {
		return 0
	}
	return limit.Cur
}

func setProfile(pid int, number uint64) error {
	if number == 0 {
		number = unix.RLIM_INFINITY
	}
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: number, Max: unix.RLIM_INFINITY}, nil)
}

func profileFile(number uint64) string { return systemPath(fmt.Sprint("profile-", number)) }

func sandboxExec(args []string) error {
	const usage, badProfile, osError = 64, 65, 71
	src := source{Params: map[string]string{}}
	for i, arg := range args { // getopt takes -DA=b for -D A=b
		if arg == "--" {
			break
		} else if strings.HasPrefix(arg, "-D") && arg != "-D" {
			args[i] = "-D=" + arg[2:]
		}
	}
	flags := flag.NewFlagSet("sandbox-exec", flag.ContinueOnError)
	flags.StringVar(&src.Text, "p", "", "the profile")
	flags.Func("D", "a parameter", func(pair string) error {
		name, value, _ := strings.Cut(pair, "=")
		src.Params[name] = value
		return nil
	})
	if flags.Parse(args) != nil || flags.NArg() == 0 {
		return exitStatus(usage)
	}
	mode := setting()
	if mode == "broken" {
		src.Text += "(allow no-such-operation)"
	}
	if _, err := sbeval.Parse(src.Text, src.Params); err != nil {
		return exitWith(badProfile, "sandbox-exec: %v", err)
	}
	if profileOf(0) != 0 {
		return exitWith(osError, "sandbox-exec: sandbox_apply: Operation not permitted")
	}
	// The filter is this thread's, and goes with it through exec.
	runtime.LockOSThread()
	if mode != "open" {
		if err := apply(src); err != nil {
			return err
		}
	}
	program, err := exec.LookPath(flags.Arg(0))
	if err == nil {
		err = syscall.Exec(program, flags.Args(), os.Environ())
	}
	return exitWith(osError, "sandbox-exec: execvp() of '%s' failed: %v", flags.Arg(0), err)
}

func apply(src source) error {
	number := rand.Uint64N(1<<62) + 1
	data, err := json.Marshal(src)
	if err = errors.Join(err, os.WriteFile(profileFile(number), data, 0o600)); err != nil {
		return err
	}
	listener, err := installFilter()
	if err == nil {
		started := make(chan error)
		go func() { // on a thread with no filter
			// As a sibling in a session of its own, it is no part of the tree that it watches.
			_, err := syscall.ForkExec(systemPath("monitor"), []string{systemPath("monitor")}, &syscall.ProcAttr{
				Files: backend.Place([]uintptr{listener}, 255, ^uintptr(0)),
				Sys:   &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_PARENT},
			})
			started <- err
		}()
		err = <-started
	}
	if err != nil && !errors.Is(err, unix.EBUSY) { // the monitor of an ancestor's profile serves this one too
		return err
	}
	return setProfile(0, number)
}

func installFilter() (listener uintptr, err error) {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	on := func(call, action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jf: 1}, unix.SockFilter{Code: unix.BPF_RET, K: action})
	}
	for number := range watchedCalls() {
		on(number, unix.SECCOMP_RET_USER_NOTIF)
	}
	// Programs do without these, which would go around the calls that are watched.
	for _, number := range []uint32{unix.SYS_OPENAT2, unix.SYS_IO_URING_SETUP, unix.SYS_PIDFD_OPEN} {
		on(number, unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return 0, errno
	}
	return listener, nil
}
