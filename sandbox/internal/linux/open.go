//go:build linux

package linux

import (
	"encoding/binary"
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"nd7/sandbox/policy"
)

// openFlags are those that open heeds. It passes over any other, and openat2 would not.
const openFlags = writeFlags | unix.O_EXCL | unix.O_APPEND | unix.O_NONBLOCK | unix.O_SYNC | unix.O_DIRECT |
	unix.O_NOATIME | unix.O_NOFOLLOW | unix.O_TMPFILE

func lookupFor(flags int) lookup {
	if flags&unix.O_NOFOLLOW != 0 || flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL {
		return noFollow
	}
	return follow
}

func (c *call) open(r ref, flags int, mode uint32) verdict {
	s, ok := c.spell(r, false)
	if !ok {
		return proceed
	}
	if v, done := c.createPlain(s, flags, mode); done {
		return v
	}
	p, ok := c.brokered(c.resolve(s, lookupFor(flags)))
	if !ok {
		return proceed
	}
	return c.openPlace(p, flags, mode)
}

func (c *call) openPlace(p place, flags int, mode uint32) verdict {
	creates := flags&unix.O_CREAT != 0
	switch {
	case flags&unix.O_PATH != 0:
		return proceed
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		return c.openUnnamed(p, flags, mode)
	case p.slash, flags&unix.O_DIRECTORY != 0, !p.exists && !creates, c.openForWriting(p.fd):
		return proceed
	case p.exists && creates && flags&unix.O_EXCL != 0:
		return result(unix.EEXIST)
	case p.exists && (isDir(&p.stat) || isLink(&p.stat) || flags&writeFlags == unix.O_CREAT):
		return proceed // an error, or a read
	}
	c.lock(isGitMarker(p.path), p.path)
	defer c.unlock()
	if r := c.checkNew(write(p.path, policy.File, policy.Modify)); r != nil {
		if v, ok := c.openDraft(p, flags, r); ok {
			return v
		}
		return c.refuseNew(r)
	}
	if p.exists && !isRegular(&p.stat) {
		return proceed // a read-only mount does not stop a pipe, and opening one here could block
	}
	return c.give(p.path, flags, mode)
}

// openUnnamed serves O_TMPFILE. In a shared folder for temporary files, the file
// is made in the session's own, since nothing can tell the two apart.
func (c *call) openUnnamed(p place, flags int, mode uint32) verdict {
	if !p.exists || !isDir(&p.stat) {
		return proceed
	}
	c.lock(false, p.path)
	defer c.unlock()
	r := c.check(write(path.Join(p.path, "#"), policy.File, policy.Modify))
	switch {
	case r == nil:
		return c.give(p.path, flags, mode)
	case p.path == "/tmp" || p.path == "/var/tmp":
		return c.give(c.tempDir, flags, mode)
	}
	r.query = write(p.path, policy.Dir, policy.Modify)
	return c.refuse(r)
}

// give opens a file on the host and hands it to the caller. It must never hand
// over a folder, which would be a way into the host's writable mounts.
func (c *call) give(file string, flags int, mode uint32) verdict {
	if flags&(unix.O_CREAT|unix.O_TMPFILE&^unix.O_DIRECTORY) == 0 {
		mode = 0
	} else {
		c.takeUmask()
	}
	isNew := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	open := flags&openFlags | unix.O_NOCTTY
	if !isNew {
		open |= unix.O_NONBLOCK // in case it has just become a pipe
	}
	fd, err := openExact(c.host, file, open, mode&0o7777)
	if err != nil {
		return result(err)
	}
	st := unix.Stat_t{Mode: unix.S_IFREG | mode&0o777}
	if !isNew {
		err = errors.Join(unix.Fstat(fd, &st), unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0))
	}
	if err != nil || !isRegular(&st) {
		unix.Close(fd)
		return proceed
	}
	return c.handOver(fd, file, flags, st.Mode)
}

// handOver moves fd, a regular file with that mode, to the caller.
func (c *call) handOver(fd int, file string, flags int, mode uint32) verdict {
	c.view.changed(file)
	// While the broker's copy is open, running the file fails with ETXTBSY. So the
	// caller of a program's file waits until it is closed, and others need not.
	how := uint32(unix.SECCOMP_ADDFD_FLAG_SEND)
	if mode&0o111 != 0 {
		how = 0
	}
	theirs, err := c.listener.give(c.id, fd, flags&unix.O_CLOEXEC != 0, how)
	if unix.Close(fd); err != nil {
		return result(err)
	}
	return verdict{value: int64(theirs), answered: how != 0}
}

// openat2 has the kernel resolve the path under the caller's own restrictions.
func (c *call) openat2() verdict {
	how, ok := c.bytes(c.args[2], unix.SizeofOpenHow)
	if !ok {
		return proceed
	}
	flags, mode, resolve := int(binary.NativeEndian.Uint64(how)), binary.NativeEndian.Uint32(how[8:]), binary.NativeEndian.Uint64(how[16:])
	if flags&writeFlags == 0 {
		return proceed
	}
	if resolve == 0 {
		return c.open(c.at(0), flags, mode)
	}
	text, ok := c.text(c.args[1])
	base := "/"
	if ok && (!path.IsAbs(text) || resolve&(unix.RESOLVE_IN_ROOT|unix.RESOLVE_BENEATH) != 0) {
		base, ok = c.pathOf(c.int(0))
	} else {
		resolve |= unix.RESOLVE_IN_ROOT
	}
	if !ok {
		return proceed
	}
	found, err := c.resolveUnder(base, text, resolve, lookupFor(flags))
	if dir, name := path.Split(text); errors.Is(err, unix.ENOENT) && name != "" {
		found, err = c.resolveUnder(base, dir+".", resolve, follow)
		found += "/" + name
	}
	if err != nil {
		return proceed
	}
	p, ok := c.brokered(c.findText(found, noFollow))
	if !ok {
		return proceed
	}
	return c.openPlace(p, flags, mode)
}

func (c *call) resolveUnder(base, text string, resolve uint64, last lookup) (string, error) {
	dir, err := openExact(c.view.root, base, unix.O_PATH, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(dir)
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve | unix.RESOLVE_NO_MAGICLINKS}
	if last == noFollow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Openat2(dir, text, how)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	return os.Readlink(fdPath(fd))
}
