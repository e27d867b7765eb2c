//go:build linux

package linux

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"nd7/sandbox/policy"
)

// An edit is a change to a file's attributes or length.
type edit struct {
	// do makes it. The path names the very file that was decided on.
	do func(file int, path string) error
	// harmless, if set, says whether it may be made to a file that mixes data with code.
	harmless func(*unix.Stat_t) bool
	// owner, if set, gives the rights that the file's owner has afterwards.
	owner func() (rwx uint32, ok bool)
	probe bool
}

func always(*unix.Stat_t) bool { return true }

// alter serves the calls that change a file that exists.
func (c *call) alter(r ref, flags int, e edit) verdict {
	if r.byFD && c.openForWriting(r.dirFD) {
		return proceed // it came from the broker, and belongs to a writable mount
	}
	how := follow
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how = noFollow
	}
	p, ok := c.locate(r, how, flags&unix.AT_EMPTY_PATH != 0)
	if !ok || !p.exists || p.slash && !isDir(&p.stat) || c.openForWriting(p.fd) {
		return proceed
	}
	c.lock(e.owner != nil && isDir(&p.stat), p.path)
	defer c.unlock()
	file, err := openExact(c.host, p.path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return proceed
	}
	defer unix.Close(file)
	if err := unix.Fstat(file, &p.stat); err != nil {
		return proceed
	}
	q := write(p.path, objectOf(p.stat.Mode), policy.Modify)
	if r := c.check(q); r != nil && (r.decision.Format == "" || e.harmless == nil || !e.harmless(&p.stat)) {
		if e.probe {
			return c.decline(r, unix.EACCES)
		}
		return c.refuse(r)
	}
	if e.owner != nil && isDir(&p.stat) {
		if r := c.checkSight(p, e.owner); r != nil {
			return c.refuse(r)
		}
	}
	return result(e.do(file, fdPath(file)))
}

// checkSight decides a change to whether a folder's owner, and so nd7, can see into it.
func (c *call) checkSight(dir place, owner func() (uint32, bool)) *refusal {
	const sight = unix.R_OK | unix.X_OK
	rwx, ok := owner()
	switch {
	case !ok || rwx&sight == dir.stat.Mode>>6&sight:
		return nil
	case c.view.hidesIn(dir.path): // opening it would show what could not be covered
		return shut(write(dir.path, policy.Dir, policy.Modify), "nd7 must be able to see into it, since something in it is hidden")
	case rwx&sight == sight:
		return nil
	}
	return c.checkClosing(dir.path)
}

func (c *call) access(r ref, flags int, mode uint32) verdict {
	return c.alter(r, flags, edit{harmless: always, probe: true, do: func(file int, _ string) error {
		return unix.Faccessat2(file, "", mode, unix.AT_EMPTY_PATH|unix.AT_EACCESS)
	}})
}

func (c *call) truncate(r ref, length int64) verdict {
	return c.alter(r, 0, edit{do: func(_ int, path string) error { return unix.Truncate(path, length) }})
}

func (c *call) chmod(r ref, flags int, mode uint32) verdict {
	if mode&0o111 != 0 {
		c.order.Lock()   // waits for the worker that opened the file to close its copy: see handOver
		c.order.Unlock() //nolint:staticcheck // the wait is all that is wanted
	}
	return c.alter(r, flags, edit{
		owner: func() (uint32, bool) { return mode >> 6, true },
		// git init flips its config's x bit to see whether the file system keeps it.
		harmless: func(st *unix.Stat_t) bool { return mode&0o400 != 0 && mode&^st.Mode&0o7022 == 0 },
		do: func(file int, path string) error {
			var st unix.Stat_t
			if unix.Fstat(file, &st) == nil && isLink(&st) {
				return unix.EOPNOTSUPP
			}
			return unix.Chmod(path, mode)
		},
	})
}

// chown takes its ids from argument n on.
func (c *call) chown(r ref, flags, n int) verdict {
	uid, gid := c.int(n), c.int(n+1)
	return c.alter(r, flags, edit{
		harmless: func(st *unix.Stat_t) bool { return gid == -1 || gid == int(st.Gid) },
		do:       func(file int, _ string) error { return unix.Fchownat(file, "", uid, gid, unix.AT_EMPTY_PATH) },
	})
}

// touch serves the utime family. unit is the length in nanoseconds of the
// smallest unit that the call's two times are given in.
func (c *call) touch(r ref, flags int, address uint64, unit int64) verdict {
	return c.alter(r, flags, edit{harmless: always, do: func(file int, _ string) error {
		times, err := c.times(address, unit)
		if err != nil {
			return err
		}
		return unix.UtimesNanoAt(file, "", times, unix.AT_EMPTY_PATH)
	}})
}

func (c *call) times(address uint64, unit int64) ([]unix.Timespec, error) {
	if address == 0 {
		return nil, nil // now
	}
	size := 16
	if unit == 1e9 {
		size = 8
	}
	raw, ok := c.bytes(address, 2*size)
	if !ok {
		return nil, unix.EFAULT
	}
	times := make([]unix.Timespec, 2)
	for i := range times {
		times[i].Sec = int64(binary.NativeEndian.Uint64(raw[i*size:]))
		if size == 16 {
			times[i].Nsec = int64(binary.NativeEndian.Uint64(raw[i*size+8:])) * unit
		}
	}
	return times, nil
}

func (c *call) setxattr(r ref, flags int) verdict {
	const maxValue = 65536
	name, ok := c.text(c.args[1])
	value, valueOK := c.bytes(c.args[2], int(min(c.args[3], maxValue)))
	if !ok || !valueOK || c.args[3] > maxValue {
		return proceed
	}
	return c.alter(r, flags, edit{
		// An access ACL sets the mode too. Its first entry, after the version, is the owner's.
		owner: func() (uint32, bool) {
			if name != "system.posix_acl_access" || len(value) < 8 {
				return 0, false
			}
			return uint32(value[6]), true
		},
		do: func(_ int, path string) error { return unix.Setxattr(path, name, value, c.int(4)) },
	})
}

func (c *call) removexattr(r ref, flags int) verdict {
	return c.alter(r, flags, edit{do: func(_ int, path string) error {
		name, ok := c.text(c.args[1])
		if !ok || !c.listener.waiting(c.id) {
			return unix.EFAULT
		}
		return unix.Removexattr(path, name)
	}})
}
