package supervisor

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
)

// A job makes the program behave to the user's shell as if the shell had started
// it. The program has a process group of its own, which the shell knows nothing
// of, so signals, stops and the terminal are passed along.
type job struct {
	*session
	sandbox  backend.Sandbox
	signals  chan os.Signal
	modes    *term.State // as the terminal was before the first launch
	terminal int         // the controlling one, or -1
	wants    bool        // the program is to have the terminal whenever this job has
	holds    bool        // it has it now
	asked    bool        // a stop was passed on to it
}

// forwarded says who gets each signal. A terminal sends its signals to a whole group.
func forwarded() map[syscall.Signal]backend.Reach {
	return map[syscall.Signal]backend.Reach{
		syscall.SIGHUP: backend.Group, syscall.SIGINT: backend.Group, syscall.SIGQUIT: backend.Group,
		syscall.SIGTSTP: backend.Group, syscall.SIGWINCH: backend.Group, syscall.SIGCONT: backend.Group,
		syscall.SIGTERM: backend.Program, syscall.SIGUSR1: backend.Program, syscall.SIGUSR2: backend.Program, syscall.SIGALRM: backend.Program,
	}
}

// watchSignals holds on to signals from now, to pass them on once there is a program.
func watchSignals(s *session) *job {
	j := &job{session: s, signals: make(chan os.Signal, 16), terminal: -1}
	watched := []os.Signal{syscall.SIGPIPE} // a closed stderr must not end the supervisor
	for sig := range forwarded() {
		if !signal.Ignored(sig) { // as under nohup: the program inherits that
			watched = append(watched, sig)
		}
	}
	signal.Notify(j.signals, watched...)
	if fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err == nil {
		j.terminal = fd
	}
	return j
}

func inForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && int32(group) == int32(unix.Getpgrp())
}

// takeTerminal says whether the program starts with the terminal. In a pipeline
// or in the background it does not: the terminal is then someone else's too.
func (j *job) takeTerminal() bool {
	_, inErr := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	_, outErr := unix.IoctlGetInt(1, unix.TIOCGPGRP)
	j.wants = j.terminal >= 0 && inErr == nil && outErr == nil
	j.holds = j.wants && inForeground(j.terminal)
	if j.holds && j.modes == nil {
		j.modes, _ = term.GetState(j.terminal) // without them, a restart leaves the modes alone
	} else {
		j.restoreModes()
	}
	return j.holds
}

// restoreModes is for after a program that nd7 ended, perhaps in raw mode.
func (j *job) restoreModes() {
	if j.holds && j.modes != nil {
		_ = term.Restore(j.terminal, j.modes) // it may have hung up
	}
}

func (j *job) releaseTerminal() {
	if j.holds {
		signal.Ignore(syscall.SIGTTOU)
		_ = unix.IoctlSetPointerInt(j.terminal, unix.TIOCSPGRP, unix.Getpgrp()) // it may have hung up
		j.holds = false
	}
}

// heedStops undoes the ignoring of SIGTTOU, which the next launch would inherit.
func (j *job) heedStops() { signal.Notify(j.signals, syscall.SIGTTOU) }

// wait returns when the program has ended.
func (j *job) wait(sandbox backend.Sandbox) (Exit, error) {
	j.sandbox = sandbox
	signal.Ignore(syscall.SIGTTOU) // a notice may be written from the background
	for {
		select {
		case received := <-j.signals:
			sig, _ := received.(syscall.Signal)
			if reach, ok := forwarded()[sig]; ok {
				j.asked = j.asked || sig == syscall.SIGTSTP
				_ = j.sandbox.Signal(sig, reach) // if it has ended, that is the next thing to be read
			}
		case status, ok := <-j.sandbox.Changes():
			switch {
			case !ok:
				return Exit{}, api.Failf("'nd7 show "+j.id+"' shows how far it got", "the sandbox ended before its program did")
			case status.Signaled():
				sig := status.Signal()
				return Exit{Status: statusFromSignal + int(sig), Signal: sig, interrupted: sig == syscall.SIGINT && j.holds}, nil
			case status.Exited():
				return Exit{Status: status.ExitStatus()}, nil
			default:
				j.stopped(status.StopSignal())
			}
		}
	}
}

// stopped has the supervisor stop with its program, so that the shell gets the terminal back.
func (j *job) stopped(sig syscall.Signal) {
	needsTerminal := sig == syscall.SIGTTIN || sig == syscall.SIGTTOU
	switch {
	case j.stopping.Load(): // it is to end, not to wait for the user
	case j.terminal < 0 && !j.asked:
		return // no shell is waiting to hear of it, and the broker is still needed
	case needsTerminal && inForeground(j.terminal):
		j.wants = true
	default:
		held := j.holds
		j.releaseTerminal()
		if held && !j.asked { // Ctrl-Z would have stopped a script that runs nd7, too
			signal.Ignore(syscall.SIGTSTP)
			_ = syscall.Kill(0, syscall.SIGTSTP)
			signal.Ignore(syscall.SIGTSTP) // which drops it if it is pending, as it is when the first thread blocks it
			signal.Notify(j.signals, syscall.SIGTSTP)
		}
		j.suspend(sig)
		if needsTerminal && !inForeground(j.terminal) {
			time.Sleep(100 * time.Millisecond) // with no shell left, neither stop holds: do not spin
		}
	}
	if j.asked = false; j.wants && inForeground(j.terminal) {
		j.holds = j.sandbox.Foreground() == nil
	}
	_ = j.sandbox.Signal(syscall.SIGCONT, backend.Group)
}

// suspend stops until the user goes on. People type nd7 allow in the terminal that
// Ctrl-Z gave back, so the helper may wake the supervisor for a moment before that.
func (j *job) suspend(sig syscall.Signal) {
	marker, wake := j.opts.Dirs.Suspended(j.id), j.opts.Dirs.Wake(j.id)
	_ = os.WriteFile(marker, nil, 0o600) // without it, the helper's calls time out
	defer os.Remove(marker)
	// The helper's wakes are not for the program.
	signal.Ignore(syscall.SIGCONT)
	defer signal.Notify(j.signals, syscall.SIGCONT)
	for !j.stopping.Load() {
		if j.sandbox.Suspend(sig); !realpath.Exists(wake) {
			return
		}
		for realpath.Exists(wake) && !inForeground(j.terminal) && !j.stopping.Load() {
			time.Sleep(5 * time.Millisecond)
		}
		if inForeground(j.terminal) {
			return
		}
	}
}

// Mimic ends this process as the program ended, if a signal killed it, so that
// the caller can tell. Otherwise it returns.
func (e Exit) Mimic() {
	if e.Signal == 0 || syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) != nil {
		return
	}
	if e.interrupted {
		signal.Ignore(syscall.SIGINT)
		_ = syscall.Kill(0, syscall.SIGINT) // a script that runs nd7 in a loop must stop too
	}
	raise(e.Signal)
}
