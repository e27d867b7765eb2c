package paths

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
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
		return throughLink(path, use)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}

// throughLink reaches the socket's folder by a link that lasts for one use.
func throughLink(path string, use func(name string) error) error {
	root, err := MakeTempRoot()
	if err != nil {
		return err
	}
	link := filepath.Join(root, "to-"+strconv.FormatUint(rand.Uint64(), 36))
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return err
	}
	defer os.Remove(link)
	return use(filepath.Join(link, filepath.Base(path)))
}

// Dial connects to the socket at path. It does without package net, which keeps
// nd7-exec small. The file takes deadlines.
func Dial(path string) (*os.File, error) { return dial(path, 0) }

// DialBriefly is Dial for a process that makes one call and exits. The kernel
// bounds each read and write by patience, which spares the runtime its poller.
func DialBriefly(path string, patience time.Duration) (*os.File, error) { return dial(path, patience) }

func dial(path string, patience time.Duration) (*os.File, error) {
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
	if err == nil && patience > 0 {
		limit := syscall.NsecToTimeval(int64(patience))
		err = errors.Join(syscall.SetNonblock(fd, false),
			syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &limit),
			syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &limit))
	}
	if err != nil {
		syscall.Close(fd)
		return nil, &os.PathError{Op: "connect", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}
