package darwin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/seatbelt"
	"nd7/sandbox/sandboxexec"
)

// Reexec never returns if nd7 was started to play one of this package's parts.
func Reexec() {
	if len(os.Args) < 2 {
		return
	}
	switch args := os.Args[2:]; os.Args[1] {
	case partEnter:
		enter(args)
	case partReaper:
		reap(os.Stdin)
	case partGit:
		os.Exit(gitShim(args))
	case partTunnel:
		os.Exit(tunnel(args))
	default:
		return
	}
	os.Exit(0)
}

// The first arguments by which nd7 is told to play a part.
const (
	partEnter  = "__enter"
	partReaper = "__reaper"
	partGit    = "__git"
	partTunnel = "__tunnel"
)

// launch starts the program under its profile. sandbox-exec's failures look like
// a program's, so it runs nd7 first, which says on a pipe that it got that far.
func launch(profile seatbelt.Profile, spec backend.Spec) (pid int, err error) {
	self, err := paths.Binary("nd7")
	if err != nil {
		return 0, err
	}
	report, reportEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer report.Close()
	files := []uintptr{0, 1, 2}
	for _, f := range spec.Pipes {
		files = backend.Place(files, f.Number, f.File.Fd())
	}
	args := slices.Concat(sandboxexec.Command(profile.Args()), []string{self, partEnter, strconv.Itoa(len(files)), spec.Path}, spec.Args)
	pid, err = syscall.ForkExec(args[0], args, &syscall.ProcAttr{
		Dir: spec.Dir, Env: spec.Env, Files: append(files, reportEnd.Fd()),
		Sys: &syscall.SysProcAttr{Setpgid: true, Foreground: spec.Foreground},
	})
	if reportEnd.Close(); errors.Is(err, syscall.E2BIG) {
		return 0, api.Failf("have fewer rules, arguments or variables", "the profile, the arguments and the environment are too large together")
	} else if err != nil {
		return 0, api.Failf("it is part of macOS; 'nd7 doctor' says more", "cannot run %s: %v", args[0], err)
	}
	said, _ := io.ReadAll(report) // the pipe closes at the program's exec
	failure, entered := strings.CutPrefix(string(said), "+")
	if entered && failure == "" {
		return pid, nil
	}
	var status syscall.WaitStatus
	_, _ = syscall.Wait4(pid, &status, 0, nil) // for the message only
	if errno, err := strconv.Atoi(failure); entered && err == nil {
		return 0, &backend.ExecError{Errno: syscall.Errno(errno)}
	}
	return 0, launchFailure(status)
}

func launchFailure(status syscall.WaitStatus) error {
	const (
		report  = "report it with the output of 'nd7 doctor' and 'nd7 rules --profile'"
		osError = 71 // for both of the things that sandbox-exec does once the profile has compiled
	)
	switch {
	case status.Signaled():
		return api.Failf(report, "sandbox-exec did not start the program (%v)", status.Signal())
	case status.ExitStatus() == osError:
		return api.Failf("sandboxes do not nest on macOS, so start nd7 from a terminal that is not in one; nor may nd7 lie in a hidden folder",
			"sandbox-exec could not apply the profile, or run nd7 under it")
	}
	return api.Failf("its message is above; "+report, "sandbox-exec did not start the program (status %d)", status.ExitStatus())
}

// enter runs under the profile. Its arguments are the pipe's number, the program, and the program's arguments.
func enter(args []string) {
	if len(args) < 3 {
		os.Exit(2)
	}
	fd, _ := strconv.Atoi(args[0])
	syscall.CloseOnExec(fd)
	report := os.NewFile(uintptr(fd), "report")
	fmt.Fprint(report, "+")
	err := syscall.Exec(args[1], args[2:], os.Environ())
	if errors.Is(err, syscall.ENOEXEC) { // as a shell does, for a script with no #! line
		err = syscall.Exec("/bin/sh", append([]string{"sh", args[1]}, args[3:]...), os.Environ())
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	fmt.Fprint(report, int(errno))
	os.Exit(1)
}
