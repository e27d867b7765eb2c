//go:build linux

package linux

import (
	"crypto/rand"

	"golang.org/x/sys/unix"

	"nd7/sandbox/policy"
)

func (c *call) rename(from, to ref, flags int) verdict {
	source, ok := c.find(from, entry, false)
	target, targetOK := c.find(to, entry, false)
	fromScratch, toScratch := c.view.direct(source.path), c.view.direct(target.path)
	if !ok || !targetOK || fromScratch && toScratch || flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return proceed
	}
	c.lock(true, source.path, target.path)
	defer c.unlock()
	if fromScratch || toScratch {
		return c.renameAcross(source, target, flags)
	}
	if err := statExact(c.host, source.path, &source.stat); err != nil {
		return result(err)
	}
	target.exists = statExact(c.host, target.path, &target.stat) == nil
	switch {
	case target.exists && flags&unix.RENAME_NOREPLACE != 0:
		return result(unix.EEXIST)
	case source.path == target.path && (isDir(&source.stat) || !source.slash && !target.slash):
		return verdict{}
	}
	r := c.checkMove(source, target.path)
	switch {
	case r != nil && r.savesMixed(target) && isRegular(&source.stat) && flags&unix.RENAME_EXCHANGE == 0:
		if v := c.saveChecked(source, target, r); v.errno != 0 {
			return v
		}
		return result(c.unlink(source))
	case r != nil || !target.exists:
	case flags&unix.RENAME_EXCHANGE != 0:
		r = c.checkMove(target, source.path)
	default:
		r = c.check(write(target.path, objectOf(target.stat.Mode), policy.Remove))
	}
	if r == crossesRules {
		return result(unix.EXDEV)
	} else if r != nil {
		return c.refuseNew(r)
	}
	err := c.move(source, target, flags)
	if err == nil && flags&unix.RENAME_EXCHANGE != 0 {
		c.rules.Repos().Disown(source.path)
		c.rules.Repos().Disown(target.path)
	} else if err == nil && isDir(&source.stat) {
		c.rules.Repos().Moved(source.path, target.path)
	}
	return result(err)
}

func (c *call) move(source, target place, flags int) error {
	return c.inParent(source, func(fromDir int, fromName string) error {
		return c.inParent(target, func(toDir int, toName string) error {
			return unix.Renameat2(fromDir, fromName, toDir, toName, uint(flags))
		})
	})
}

func (c *call) unlink(p place) error {
	return c.inParent(p, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
}

// putInPlace has create make an entry beside file, and renames that onto it.
func (c *call) putInPlace(file string, create func(dir int, temp string) error) error {
	return c.inParent(place{path: file}, func(dir int, name string) error {
		temp := ".nd7-" + rand.Text()
		err := create(dir, temp)
		if err == nil {
			err = unix.Renameat(dir, temp, dir, name)
		}
		if err != nil {
			_ = unix.Unlinkat(dir, temp, 0) // it may never have been made
		}
		return err
	})
}

// renameAcross moves a plain file between TMPDIR and the project, which are
// different mounts inside and often the same outside. The session changes TMPDIR
// with no broker, so a file from there is linked by its descriptor, and nothing
// can take its place. All else gets the kernel's EXDEV, on which mv copies.
func (c *call) renameAcross(source, target place, flags int) verdict {
	leaving := policy.Within(target.path, c.tempDir)
	if flags != 0 || source.slash || target.slash || !leaving && !policy.Within(source.path, c.tempDir) {
		return proceed
	}
	file, err := openExact(c.host, source.path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return proceed
	}
	defer unix.Close(file)
	q := write(target.path, policy.File, policy.Create)
	if leaving {
		q = write(source.path, policy.File, policy.Remove)
	}
	if unix.Fstat(file, &source.stat) != nil || !isRegular(&source.stat) || source.stat.Nlink != 1 ||
		c.rules.Decide(q).From != policy.FromProject || c.checkNew(q) != nil {
		return proceed
	}
	if leaving {
		return result(c.move(source, target, 0))
	}
	if statExact(c.host, target.path, &target.stat) == nil && !isRegular(&target.stat) {
		return proceed
	}
	if err := c.putInPlace(target.path, linkTo(file)); err != nil {
		return result(err)
	}
	return result(c.unlink(source))
}
