//go:build linux

package linux

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
)

// A stream is a standard descriptor that was opened again through a read-only mount.
type stream struct{ fd, original int }

// reopenStreams keeps the standard descriptors from being a way out. Each
// belongs to a writable mount outside, so through /proc/self/fd a file that was
// given for reading could be opened for writing, and a folder would lead anywhere.
func reopenStreams() ([]stream, error) {
	var streams []stream
	for fd := range 3 {
		var st unix.Stat_t
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || unix.Fstat(fd, &st) != nil {
			continue
		}
		if isDir(&st) {
			return nil, api.Failf("redirect from a file or a pipe", "descriptor %d is a folder, which would lead out of the sandbox", fd)
		}
		if kind := option(fd, unix.SO_TYPE); kind != -1 && kind != unix.SOCK_STREAM && kind != unix.SOCK_SEQPACKET {
			return nil, api.Failf("redirect through a pipe", "descriptor %d is a datagram socket, which could send anywhere", fd)
		}
		if !isRegular(&st) || st.Nlink == 0 || flags&unix.O_ACCMODE != unix.O_RDONLY {
			continue
		}
		original, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		again, seekable, err := readOnlyCopy(original, &st)
		if err == nil {
			err = unix.Dup3(again, fd, 0)
			unix.Close(again)
		}
		if err != nil {
			return nil, fmt.Errorf("passing on descriptor %d: %w", fd, err)
		}
		if seekable {
			streams = append(streams, stream{fd, original})
		}
	}
	return streams, nil
}

// readOnlyCopy opens the same file by its name, or else gives a pipe of its content.
func readOnlyCopy(original int, want *unix.Stat_t) (fd int, seekable bool, err error) {
	name, _ := os.Readlink(fdPath(original))
	if fd, err = unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err == nil {
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil && idOf(&st) == idOf(want) && unix.SetNonblock(fd, false) == nil {
			copyOffset(fd, original)
			return fd, true, nil
		}
		unix.Close(fd)
	}
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return -1, false, err
	}
	go func() {
		w := os.NewFile(uintptr(pipe[1]), "pipe")
		defer w.Close()
		offset, _ := unix.Seek(original, 0, io.SeekCurrent)
		_, _ = io.Copy(w, io.NewSectionReader(os.NewFile(uintptr(original), name), offset, 1<<62)) // the reader may stop early
	}()
	return pipe[0], false, nil
}

// restore leaves the caller's descriptor where the program stopped reading.
func (s stream) restore() { copyOffset(s.original, s.fd) }

func copyOffset(to, from int) {
	if offset, err := unix.Seek(from, 0, io.SeekCurrent); err == nil {
		_, _ = unix.Seek(to, offset, io.SeekStart) // it is the same file, so it can seek too
	}
}
