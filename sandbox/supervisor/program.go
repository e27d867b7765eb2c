package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/sandbox/internal/backend"
)

// findProgram looks for a program as a shell does.
func findProgram(name string) (file string, status int, err error) {
	if file = name; !strings.Contains(name, "/") {
		if file, err = exec.LookPath(name); err != nil && !errors.Is(err, exec.ErrDot) {
			return "", StatusNotFound, api.Failf(cmp.Or(shellHint(name), "install it, or give its path"), "%s: command not found", name)
		}
	}
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return "", StatusNotFound, api.Failf(cmp.Or(shellHint(name), "check the path"), "%s: no such file", name)
	}
	file, err = filepath.Abs(file)
	return file, 0, err
}

// shellHint is for a whole command line that was given as one word.
func shellHint(name string) string {
	if !strings.Contains(name, " ") {
		return ""
	}
	return "leave out the quotes, or give it to a shell: nd7 run sh -c " + safetext.Quote(name)
}

func cannotRun(name string, errno syscall.Errno) (status int, err error) {
	if errno == syscall.ENOENT {
		return StatusNotFound, api.Failf("its interpreter is missing, or it lies in a hidden folder, which --read opens", "%s: %v", name, errno)
	}
	return StatusCannotRun, api.Failf("it must be a program that you may run, outside any hidden folder", "%s: %v", name, errno)
}

// takePipes keeps inherited descriptors from the session and the helper, since a
// file's or a socket's would be a way out. It returns the unnamed pipes among
// them, which <(...) and make's jobserver need.
func (s *session) takePipes() (pipes []backend.Pipe, err error) {
	fds, err := paths.Descriptors()
	if err != nil {
		return nil, api.Failf("nd7 needs /dev/fd, and on Linux /proc", "cannot list the open descriptors: %v", err)
	}
	for _, fd := range fds {
		if fd < 3 || !inherited(fd) {
			continue
		}
		syscall.CloseOnExec(fd)
		var st syscall.Stat_t
		if name, _ := os.Readlink("/dev/fd/" + strconv.Itoa(fd)); syscall.Fstat(fd, &st) == nil && st.Mode&syscall.S_IFMT == syscall.S_IFIFO && !filepath.IsAbs(name) {
			pipes = append(pipes, backend.Pipe{Number: fd, File: os.NewFile(uintptr(fd), "pipe")})
		}
	}
	if len(pipes) > backend.MaxPipes {
		s.Notice(fmt.Sprintf("the caller left %d pipes open, and the program gets only the first %d", len(pipes), backend.MaxPipes))
		pipes = pipes[:backend.MaxPipes]
	}
	return pipes, nil
}

func inherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}
