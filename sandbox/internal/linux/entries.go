//go:build linux

package linux

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/policy"
)

// create serves the calls that add an entry to a folder.
func (c *call) create(r ref, object policy.Object, do func(dir int, name string) error) verdict {
	p, ok := c.locate(r, entry, false)
	if !ok {
		return proceed
	}
	return c.createAt(p, object, do)
}

func (c *call) createAt(p place, object policy.Object, do func(dir int, name string) error) verdict {
	if p.exists {
		return result(unix.EEXIST)
	}
	c.lock(isGitMarker(p.path), p.path)
	defer c.unlock()
	if r := c.checkNew(write(p.path, object, policy.Create)); r != nil {
		return c.refuseNew(r)
	}
	c.takeUmask()
	err := c.inParent(p, do)
	if err == nil && object == policy.Dir {
		c.git.MadeDir(p.path)
	}
	return result(err)
}

func (c *call) mkdir(r ref, mode uint32) verdict {
	return c.create(r, policy.Dir, func(dir int, name string) error { return unix.Mkdirat(dir, name, mode) })
}

func (c *call) mknod(r ref, mode uint32) verdict {
	if kind := mode & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return proceed
	}
	return c.create(r, policy.File, func(dir int, name string) error { return unix.Mknodat(dir, name, mode, 0) })
}

func (c *call) symlink(address uint64, r ref) verdict {
	target, ok := c.text(address)
	if !ok {
		return proceed
	}
	p, ok := c.locate(r, entry, false)
	if !ok {
		return proceed
	}
	object := policy.Link
	if c.git.IsLinkProbe(p.path, target) {
		object = policy.File
	}
	return c.createAt(p, object, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
}

func (c *call) remove(r ref, flags int) verdict {
	s, ok := c.spell(r, false)
	if !ok {
		return proceed
	}
	if flags == 0 && c.removePlain(s) {
		return verdict{}
	}
	p, ok := c.brokered(c.resolve(s, entry))
	switch {
	case !ok:
		return proceed
	case !p.exists:
		return result(unix.ENOENT)
	}
	// What was seen may be swapped before it is removed, but only for something
	// that the session was allowed to put there.
	c.lock(false, p.path)
	defer c.unlock()
	if r := c.check(write(p.path, objectOf(p.stat.Mode), policy.Remove)); r != nil {
		if c.keepsHuskyStub(p, r) {
			return verdict{}
		}
		return c.refuse(r)
	}
	if isDir(&p.stat) != (flags == unix.AT_REMOVEDIR) {
		return result(wrongKind(isDir(&p.stat)))
	}
	removed := c.git.Removing(p.path, isDir(&p.stat))
	err := c.inParent(p, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
	if err == nil {
		removed()
	}
	return result(err)
}

func wrongKind(isDir bool) error {
	if isDir {
		return unix.EISDIR
	}
	return unix.ENOTDIR
}

// link needs the right to write the file, since the new name would write it too.
func (c *call) link(from, to ref, flags int) verdict {
	how := noFollow
	if flags&unix.AT_SYMLINK_FOLLOW != 0 {
		how = follow
	}
	source, ok := c.find(from, how, flags&unix.AT_EMPTY_PATH != 0)
	target, targetOK := c.locate(to, entry, false)
	if !ok || !targetOK || !source.exists && source.fd < 0 {
		return proceed
	}
	c.lock(true, source.path, target.path)
	defer c.unlock()
	switch target.exists = statExact(c.host, target.path, &target.stat) == nil; {
	case source.slash && !isDir(&source.stat):
		return result(unix.ENOTDIR)
	case target.exists:
		return result(unix.EEXIST)
	case c.view.direct(source.path): // the kernel would say EROFS, on which Bun does not fall back to a copy
		return result(unix.EXDEV)
	}
	file, unnamed, err := c.openLinkSource(&source)
	if err != nil {
		return result(err)
	}
	defer unix.Close(file)
	object := objectOf(source.stat.Mode)
	if r := c.check(write(source.path, object, policy.Modify)); r != nil && !unnamed {
		// Programs fall back to a copy on EXDEV, as git clone does for each object.
		return c.decline(r, unix.EXDEV)
	}
	if r := c.checkNew(write(target.path, object, policy.Create)); r != nil {
		if r.savesMixed(target) && !unnamed {
			return c.saveChecked(source, target, r)
		}
		return c.refuseNew(r)
	}
	if !unnamed && object == policy.File && !c.sameRule(source.path, target.path) { // see crossesRules
		return result(unix.EXDEV)
	}
	return result(c.inParent(target, linkTo(file)))
}

// linkTo returns what gives an open file another name.
func linkTo(file int) func(dir int, name string) error {
	return func(dir int, name string) error {
		return unix.Linkat(unix.AT_FDCWD, fdPath(file), dir, name, unix.AT_SYMLINK_FOLLOW)
	}
}

// openLinkSource opens the file to link, which may be one that O_TMPFILE made.
func (c *call) openLinkSource(p *place) (file int, unnamed bool, err error) {
	if unnamed = p.fd >= 0 && !p.exists && strings.HasSuffix(p.path, " (deleted)"); unnamed {
		file, err = c.takeFD(p.fd)
	} else {
		file, err = openExact(c.host, p.path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	}
	if err != nil {
		return -1, false, err
	}
	if err = unix.Fstat(file, &p.stat); err == nil && unnamed && p.stat.Nlink > 0 {
		err = unix.EXDEV // it still has a name elsewhere, which was not decided on
	}
	if err != nil {
		return -1, false, errors.Join(err, unix.Close(file))
	}
	return file, unnamed, nil
}
