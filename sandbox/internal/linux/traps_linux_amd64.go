package linux

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// addOlderTraps adds the calls from before the *at family.
func addOlderTraps(t map[uint32]trap) {
	const creat = unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
	t[unix.SYS_OPEN] = trap{"open", ifAny(1, writeFlags), func(c *call) verdict { return c.open(c.path(0), c.int(1), c.mode(2)) }}
	t[unix.SYS_CREAT] = trap{"open", nil, func(c *call) verdict { return c.open(c.path(0), creat, c.mode(1)) }}
	t[unix.SYS_MKDIR] = trap{"mkdir", nil, func(c *call) verdict { return c.mkdir(c.path(0), c.mode(1)) }}
	t[unix.SYS_MKNOD] = trap{"mknod", nil, func(c *call) verdict { return c.mknod(c.path(0), c.mode(1)) }}
	t[unix.SYS_SYMLINK] = trap{"symlink", nil, func(c *call) verdict { return c.symlink(c.args[0], c.path(1)) }}
	t[unix.SYS_UNLINK] = trap{"remove", nil, func(c *call) verdict { return c.remove(c.path(0), 0) }}
	t[unix.SYS_RMDIR] = trap{"remove", nil, func(c *call) verdict { return c.remove(c.path(0), unix.AT_REMOVEDIR) }}
	t[unix.SYS_LINK] = trap{"link", nil, func(c *call) verdict { return c.link(c.path(0), c.path(1), 0) }}
	t[unix.SYS_RENAME] = trap{"rename", nil, func(c *call) verdict { return c.rename(c.path(0), c.path(1), 0) }}
	t[unix.SYS_CHMOD] = trap{"chmod", nil, func(c *call) verdict { return c.chmod(c.path(0), 0, c.mode(1)) }}
	t[unix.SYS_CHOWN] = trap{"chown", nil, func(c *call) verdict { return c.chown(c.path(0), 0, 1) }}
	t[unix.SYS_LCHOWN] = trap{"chown", nil, func(c *call) verdict { return c.chown(c.path(0), unix.AT_SYMLINK_NOFOLLOW, 1) }}
	t[unix.SYS_UTIME] = trap{"touch", nil, func(c *call) verdict { return c.touch(c.path(0), 0, c.args[1], 1e9) }}
	t[unix.SYS_UTIMES] = trap{"touch", nil, func(c *call) verdict { return c.touch(c.path(0), 0, c.args[1], 1e3) }}
	t[unix.SYS_FUTIMESAT] = trap{"touch", nil, func(c *call) verdict { return c.touch(c.atOrFD(0), 0, c.args[2], 1e3) }}
	t[unix.SYS_ACCESS] = trap{"access", ifAny(1, unix.W_OK), func(c *call) verdict { return c.access(c.path(0), 0, c.mode(1)) }}
}
