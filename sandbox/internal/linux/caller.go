//go:build linux

package linux

import (
	"bytes"
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// pidfdThread is PIDFD_THREAD: a notification names a thread, not a process.
const pidfdThread = unix.O_EXCL

// A procEntry is one of a thread's entries in /proc, held open. It never comes to mean another
// thread with the same id, so a read through it shows that the id is still the caller's.
type procEntry struct {
	tid uint32 // 0 if there is none
	fd  int
}

func (e *procEntry) release() {
	if e.tid != 0 {
		unix.Close(e.fd)
	}
	e.tid = 0
}

// procEntries are those of a worker's latest callers: the link to the working folder, and the folder of descriptors.
type procEntries [2]struct{ cwd, fds procEntry }

func (all *procEntries) release() {
	for i := range all {
		all[i].cwd.release()
		all[i].fds.release()
	}
}

// atLink runs read on the link in /proc that stands for the caller's descriptor, or for its working folder.
func (c *call) atLink(fd int, read func(dir int, name string) error) error {
	own := &c.procs[c.tid%uint32(len(c.procs))]
	e, entry, name := &own.cwd, "cwd", ""
	if fd != unix.AT_FDCWD {
		e, entry, name = &own.fds, "fd", strconv.Itoa(fd)
	}
	if e.tid == c.tid && e.tid != 0 && read(e.fd, name) == nil {
		return nil
	}
	e.release()
	opened, err := unix.Open(procPath(int(c.tid), entry), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if *e = (procEntry{c.tid, opened}); !c.listener.waiting(c.id) {
		e.release()
		return unix.ESRCH
	}
	return read(opened, name)
}

// pathOf returns the path of the caller's descriptor, or of its working folder.
func (c *call) pathOf(fd int) (string, bool) {
	n := 0
	err := c.atLink(fd, func(dir int, name string) (err error) {
		n, err = unix.Readlinkat(dir, name, c.buffer[:])
		return err
	})
	if errors.Is(err, unix.EACCES) { // a process that is not dumpable closes its fd folder
		if ours, takeErr := c.takeFD(fd); takeErr == nil {
			n, err = unix.Readlink(fdPath(ours), c.buffer[:])
			unix.Close(ours)
		}
	}
	if err != nil || n == len(c.buffer) || c.buffer[0] != '/' {
		return "", false
	}
	return string(c.buffer[:n]), true
}

// openForWriting reports whether the caller's descriptor already writes its file.
func (c *call) openForWriting(fd int) bool {
	// The mode of the link in /proc is the descriptor's access mode.
	var st unix.Stat_t
	return fd >= 0 && c.atLink(fd, func(dir int, name string) error {
		return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}) == nil && st.Mode&unix.S_IWUSR != 0
}

// takeFD returns a copy of one of the caller's descriptors.
func (c *call) takeFD(fd int) (int, error) {
	pidfd, err := unix.PidfdOpen(int(c.tid), pidfdThread)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	if !c.listener.waiting(c.id) {
		return -1, unix.ESRCH
	}
	return unix.PidfdGetfd(pidfd, fd, 0)
}

func readMemory(tid int, address uint64, buf []byte) (int, error) {
	return unix.ProcessVMReadv(tid, []unix.Iovec{{Base: &buf[0], Len: uint64(len(buf))}}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}, 0)
}

// bytes copies size bytes from the caller.
func (c *call) bytes(address uint64, size int) ([]byte, bool) {
	buf := make([]byte, size)
	if size == 0 {
		return buf, true
	}
	n, err := readMemory(int(c.tid), address, buf)
	return buf, err == nil && n == size && c.listener.waiting(c.id)
}

// text copies a C string of less than PATH_MAX bytes from the caller.
func (c *call) text(address uint64) (string, bool) {
	// Most are short, and a read stops by itself at an unmapped page.
	for _, size := range [...]int{256, unix.PathMax} {
		n, err := readMemory(int(c.tid), address, c.buffer[:size])
		if err != nil {
			break
		}
		if end := bytes.IndexByte(c.buffer[:n], 0); end >= 0 {
			return string(c.buffer[:end]), true
		}
	}
	return "", false
}
