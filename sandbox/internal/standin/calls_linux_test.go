package standin

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/internal/sbeval"
)

// cwd stands for the argument of a call that takes no folder.
const cwd = -1

func watchedCalls() map[uint32]func(call) error {
	// flags is the argument that may hold AT_SYMLINK_NOFOLLOW.
	at := func(op string, flags int) func(call) error {
		return func(c call) error { return c.use(op, c.file(0, 1, c.args[flags]&unix.AT_SYMLINK_NOFOLLOW == 0)) }
	}
	opened := func(op string) func(call) error {
		return func(c call) error { return c.use(op, c.resolve(0, ".", true)) }
	}
	calls := map[uint32]func(call) error{
		unix.SYS_OPENAT:    func(c call) error { return c.open(0, 1, c.args[2]) },
		unix.SYS_MKDIRAT:   func(c call) error { return c.create(c.file(0, 1, false), sbeval.Directory) },
		unix.SYS_MKNODAT:   func(c call) error { return c.create(c.file(0, 1, false), sbeval.FIFO) },
		unix.SYS_SYMLINKAT: func(c call) error { return c.create(c.file(1, 2, false), sbeval.SymbolicLink) },
		unix.SYS_UNLINKAT:  func(c call) error { return c.use("file-write-unlink", c.file(0, 1, false)) },
		unix.SYS_RENAMEAT:  func(c call) error { return c.rename(c.file(0, 1, false), c.file(2, 3, false)) },
		unix.SYS_RENAMEAT2: func(c call) error { return c.rename(c.file(0, 1, false), c.file(2, 3, false)) },
		unix.SYS_LINKAT: func(c call) error {
			return c.link(c.file(0, 1, c.args[4]&unix.AT_SYMLINK_FOLLOW != 0), c.file(2, 3, false))
		},
		unix.SYS_TRUNCATE:   func(c call) error { return c.use("file-write-data", c.file(cwd, 0, true)) },
		unix.SYS_EXECVE:     func(c call) error { return c.use("process-exec", c.file(cwd, 0, true)) },
		unix.SYS_READLINKAT: func(c call) error { return c.use("file-read-metadata", c.file(0, 1, false)) },
		unix.SYS_FCHMODAT:   func(c call) error { return c.use("file-write-mode", c.file(0, 1, true)) },
		unix.SYS_FCHMODAT2:  at("file-write-mode", 3),
		unix.SYS_FCHOWNAT:   at("file-write-owner", 4),
		unix.SYS_UTIMENSAT:  at("file-write-times", 3),
		unix.SYS_NEWFSTATAT: at("file-read-metadata", 3),
		unix.SYS_STATX:      at("file-read-metadata", 2),
		unix.SYS_FACCESSAT:  func(c call) error { return c.access(c.file(0, 1, true), c.args[2]) },
		unix.SYS_FACCESSAT2: func(c call) error { return c.access(c.file(0, 1, true), c.args[2]) },
		unix.SYS_SETXATTR:   func(c call) error { return c.use("file-write-xattr", c.file(cwd, 0, true)) },
		unix.SYS_FSETXATTR:  opened("file-write-xattr"),
		unix.SYS_FCHMOD:     opened("file-write-mode"),
		unix.SYS_FCHOWN:     opened("file-write-owner"),
		unix.SYS_CONNECT:    func(c call) error { return c.network("network-outbound") },
		unix.SYS_BIND:       func(c call) error { return c.network("network-bind") },
		unix.SYS_KILL:       call.kill,
	}
	maps.Copy(calls, olderCalls())
	return calls
}

// A file is a resolved path. macOS reports what is missing, or in the way, before it asks the profile.
type file struct {
	path  string
	kind  sbeval.Vnode // "" if it is missing
	links []string     // those on the way, each of which is read
}

func (c call) file(dir, name int, follow bool) file {
	return c.resolve(dir, cString(c.bytes(name, unix.PathMax)), follow)
}

func (c call) resolve(dir int, name string, follow bool) file {
	self := fmt.Sprint("/proc/", c.tid)
	switch base := self + "/cwd"; {
	case name == "": // a call on a descriptor
		return file{}
	case name == "/dev/stdin" || name == "/dev/stdout" || name == "/dev/stderr":
		return file{path: "/dev/fd/1", kind: sbeval.CharacterDevice}
	case path.Dir(name) == "/dev/fd":
		return file{path: path.Clean(name), kind: sbeval.CharacterDevice}
	case strings.HasPrefix(name, "/proc/self/"):
		name = self + strings.TrimPrefix(name, "/proc/self")
	case !path.IsAbs(name):
		if dir != cwd && int32(c.args[dir]) != unix.AT_FDCWD {
			base = fmt.Sprint(self, "/fd/", int32(c.args[dir]))
		}
		name = base + "/" + name
	}
	folder, last := path.Split(name)
	if follow {
		folder, last = name, ""
	}
	folder, links := realpath.Resolve(folder)
	f := file{path: path.Join(folder, last), links: links}
	if info, err := os.Lstat(f.path); err == nil {
		f.kind = map[fs.FileMode]sbeval.Vnode{
			0: sbeval.Regular, fs.ModeDir: sbeval.Directory, fs.ModeSymlink: sbeval.SymbolicLink, fs.ModeSocket: sbeval.Socket,
			fs.ModeNamedPipe: sbeval.FIFO, fs.ModeDevice: sbeval.BlockDevice, fs.ModeDevice | fs.ModeCharDevice: sbeval.CharacterDevice,
		}[info.Mode().Type()]
	}
	return f
}

func (f file) free() bool { return f.path != "" && f.kind == "" && realpath.Exists(path.Dir(f.path)) }

func (c call) use(op string, f file) error {
	for _, link := range f.links {
		if err := c.check(sbeval.Request{Op: "file-read-metadata", Path: link, Vnode: sbeval.SymbolicLink}); err != nil {
			return err
		}
	}
	if f.kind == "" {
		return nil
	}
	return c.check(sbeval.Request{Op: op, Path: f.path, Vnode: f.kind})
}

func (c call) create(f file, kind sbeval.Vnode) error {
	if !f.free() {
		return nil
	}
	return c.use("file-write-create", file{f.path, kind, f.links})
}

func (c call) open(dir, name int, flags uint64) error {
	f := c.file(dir, name, flags&(unix.O_NOFOLLOW|unix.O_EXCL) == 0)
	switch {
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		return unix.EOPNOTSUPP
	case flags&unix.O_PATH != 0:
		return c.use("file-read-metadata", f)
	case flags&unix.O_CREAT != 0 && (f.kind == "" || flags&unix.O_EXCL != 0):
		return c.create(f, sbeval.Regular)
	case flags&unix.O_ACCMODE != unix.O_WRONLY:
		if err := c.use("file-read-data", f); err != nil || flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY {
			return err
		}
	}
	return c.use("file-write-data", f)
}

func (c call) access(f file, mode uint64) error {
	switch {
	case mode&unix.W_OK != 0:
		return c.use("file-write-data", f)
	case mode&unix.R_OK != 0:
		return c.use("file-read-data", f)
	}
	return c.use("file-read-metadata", f)
}

func (c call) rename(from, to file) error {
	if from.kind == "" || to.kind == "" && !to.free() {
		return nil
	}
	if err := c.use("file-write-unlink", to); err != nil {
		return err
	}
	return c.check(sbeval.Rename(from.path, to.path, from.kind)...)
}

func (c call) link(from, to file) error {
	if from.kind == "" || !to.free() {
		return nil
	}
	checks := sbeval.Link(from.path, to.path)
	for i := range checks {
		checks[i].Vnode = from.kind
	}
	return c.check(checks...)
}

// network takes every Internet socket for TCP, since no profile tells them apart.
func (c call) network(op string) error {
	raw := append(c.bytes(1, int(c.args[2]&0xff)), make([]byte, unix.SizeofSockaddrInet6)...)
	var host netip.Addr
	switch binary.NativeEndian.Uint16(raw) {
	case unix.AF_INET:
		host = netip.AddrFrom4([4]byte(raw[4:]))
	case unix.AF_INET6:
		host = netip.AddrFrom16([16]byte(raw[8:]))
	case unix.AF_UNIX:
		f := c.resolve(cwd, cString(raw[2:]), true)
		if f.path == "" { // macOS has no abstract names
			return unix.ENOENT
		}
		if op == "network-bind" && f.free() {
			return c.check(sbeval.Request{Op: "file-write-create", Path: f.path, Vnode: sbeval.Socket}, sbeval.Request{Op: op, Path: f.path})
		}
		if f.kind != sbeval.Socket {
			return nil
		}
		return c.use(op, f)
	default:
		return nil
	}
	r, address := sbeval.Request{Op: op, Protocol: "tcp"}, netip.AddrPortFrom(host, binary.BigEndian.Uint16(raw[2:]))
	if r.Local = address; op != "network-bind" {
		r.Local, r.Remote = netip.AddrPort{}, address
	}
	return c.check(r)
}
