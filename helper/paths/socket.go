package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// maxSocketPath is the longest path that fits in sun_path on both platforms.
const maxSocketPath = 103

// WithSocket calls use with a name for the socket at path that fits in a socket
// address, however deep the state folder lies. The name is good until use returns.
func WithSocket(path string, use func(name string) error) error {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	if runtime.GOOS != "linux" {
		return fmt.Errorf("the socket path %s is longer than %d bytes", path, maxSocketPath)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}

// Dial connects to the socket at path. It does without package net, which keeps
// nd7-exec small. The file takes deadlines.
func Dial(path string) (*os.File, error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	// Connecting without blocking makes a full backlog an error, not a hang.
	if err = syscall.SetNonblock(fd, true); err == nil {
		err = WithSocket(path, func(name string) error {
			for {
				if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: name}); err != syscall.EINTR {
					return err
				}
			}
		})
	}
	if err != nil {
		syscall.Close(fd)
		return nil, &os.PathError{Op: "connect", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}
