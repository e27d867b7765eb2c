package standin

import (
	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/sbeval"
)

// olderCalls are those that take no folder.
func olderCalls() map[uint32]func(call) error {
	on := func(op string, follow bool) func(call) error {
		return func(c call) error { return c.use(op, c.file(cwd, 0, follow)) }
	}
	return map[uint32]func(call) error{
		unix.SYS_OPEN:     func(c call) error { return c.open(cwd, 0, c.args[1]) },
		unix.SYS_CREAT:    func(c call) error { return c.open(cwd, 0, unix.O_WRONLY|unix.O_CREAT) },
		unix.SYS_MKDIR:    func(c call) error { return c.create(c.file(cwd, 0, false), sbeval.Directory) },
		unix.SYS_SYMLINK:  func(c call) error { return c.create(c.file(cwd, 1, false), sbeval.SymbolicLink) },
		unix.SYS_RENAME:   func(c call) error { return c.rename(c.file(cwd, 0, false), c.file(cwd, 1, false)) },
		unix.SYS_LINK:     func(c call) error { return c.link(c.file(cwd, 0, false), c.file(cwd, 1, false)) },
		unix.SYS_ACCESS:   func(c call) error { return c.access(c.file(cwd, 0, true), c.args[1]) },
		unix.SYS_UNLINK:   on("file-write-unlink", false),
		unix.SYS_RMDIR:    on("file-write-unlink", false),
		unix.SYS_CHMOD:    on("file-write-mode", true),
		unix.SYS_CHOWN:    on("file-write-owner", true),
		unix.SYS_LCHOWN:   on("file-write-owner", false),
		unix.SYS_STAT:     on("file-read-metadata", true),
		unix.SYS_LSTAT:    on("file-read-metadata", false),
		unix.SYS_READLINK: on("file-read-metadata", false),
	}
}
