//go:build linux

package linux

import (
	"cmp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// A fileID tells files apart for as long as something holds them open.
type fileID struct{ dev, ino uint64 }

func idOf(st *unix.Stat_t) fileID    { return fileID{st.Dev, st.Ino} }
func isDir(st *unix.Stat_t) bool     { return st.Mode&unix.S_IFMT == unix.S_IFDIR }
func isLink(st *unix.Stat_t) bool    { return st.Mode&unix.S_IFMT == unix.S_IFLNK }
func isRegular(st *unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFREG }

// openExact opens the absolute path p under root, and fails with ELOOP rather
// than follow a link. With O_PATH|O_NOFOLLOW, the last part may be a link.
func openExact(root int, p string, flags int, mode uint32) (int, error) {
	return unix.Openat2(root, cmp.Or(strings.TrimLeft(p, "/"), "."), &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Mode: uint64(mode), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// statExact is lstat for a path with no link before its last part.
func statExact(root int, p string, st *unix.Stat_t) error {
	fd, err := openExact(root, p, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Fstat(fd, st)
}
