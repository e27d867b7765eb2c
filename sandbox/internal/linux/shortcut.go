//go:build linux

package linux

import (
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/policy"
)

// Most calls make or remove a plain file by a path that is what it reads as. For
// those, the call itself shows that no link is in the way, so the broker decides
// first and does not look first. At any surprise a shortcut has done nothing, and
// the call is served the long way, which is the one that refuses.

// literal returns the path that s names if no link is in it.
func (c *call) literal(s spelling) (file string, ok bool) {
	if s.text == "." || namesFolder(s.text) || strings.Contains(s.text, "..") || c.nested.Load() {
		return "", false
	}
	file = path.Join(s.base, s.text)
	return file, !c.view.direct(file) && !isGitMarker(file)
}

// createPlain serves an open that makes a new file.
func (c *call) createPlain(s spelling, flags int, mode uint32) (v verdict, done bool) {
	file, ok := c.literal(s)
	if !ok || flags&unix.O_CREAT == 0 || flags&(unix.O_PATH|unix.O_TMPFILE|unix.O_DIRECT) != 0 {
		return v, false
	}
	c.share(file)
	defer c.unlock()
	if !c.rules.Decide(write(file, policy.File, policy.Modify)).Allowed {
		return v, false
	}
	c.takeUmask()
	fd, err := openExact(c.host, file, flags&openFlags|unix.O_EXCL|unix.O_NOCTTY, mode&0o7777)
	if err != nil {
		return v, false
	}
	if v = c.handOver(fd, file, flags, mode); v.errno == unix.EMFILE {
		_ = c.unlink(place{path: file}) // the kernel would have made none, and a second try may want it new
	}
	return v, true
}

// removePlain serves the removal of anything but a folder. Where a link may go, so may a file.
func (c *call) removePlain(s spelling) (done bool) {
	file, ok := c.literal(s)
	if !ok {
		return false
	}
	c.share(file)
	defer c.unlock()
	if !c.rules.Decide(write(file, policy.Link, policy.Remove)).Allowed {
		return false
	}
	removed := c.git.Removing(file, false)
	err := c.unlink(place{path: file})
	if err == nil {
		removed()
	}
	return err == nil
}
