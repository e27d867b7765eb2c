//go:build linux

package linux

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/project"
	"nd7/sandbox/policy"
)

// Nothing may change what a decision rests on until its write is made. Within a
// session, broker.order sees to that. Between sessions it is a lock on a span of
// bytes in one file that they all have open. A folder's span holds the span of each
// path beneath it, so sessions wait for each other only where both write.

// orderFile is in the folder that holds every session's own, which none of them can see.
const orderFile = "order.lock"

// Each of a path's first spanDepth names picks one of 1<<spanBits parts of its
// folder's span. Two that pick the same part only wait for each other needlessly.
const (
	spanBits  = 7
	spanDepth = 8
)

type span struct{ start, length int64 }

func spanOf(p string) span {
	s := span{0, 1 << (spanBits * spanDepth)}
	for name := range strings.SplitSeq(p[1:], "/") {
		if name == "" || s.length == 1 {
			break
		}
		var hash uint32
		for i := range len(name) {
			hash = (hash + uint32(name[i]|0x20)) * 0x9e3779b1 // in either letter case, since the file system may be
		}
		s.length >>= spanBits
		s.start += s.length * int64(hash>>(32-spanBits))
	}
	return s
}

// openOrder opens the file, and keeps those who clean /tmp from taking it for an unused one.
func openOrder(tempRoot string) (int, error) {
	fd, err := unix.Open(tempRoot+"/"+orderFile, unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err == nil {
		_ = unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB)
	}
	return fd, err
}

// A hold is what a worker has locked.
type hold struct {
	spans int // the worker's own opening of orderFile, to which its locks belong
	alone bool
	// reshaped is set by a write after which other paths are protected than before.
	reshaped bool
}

func (h *hold) set(kind int16, s span) {
	for unix.FcntlFlock(uintptr(h.spans), unix.F_OFD_SETLKW, &unix.Flock_t{Type: kind, Start: s.start, Len: s.length}) != nil {
		time.Sleep(time.Millisecond) // the kernel is short of memory, and no write may go without
	}
}

// share is for a write whose decision rests on its path alone.
func (c *call) share(file string) {
	c.order.RLock()
	c.hold.set(unix.F_RDLCK, spanOf(file))
}

// lock is for any write of the files. It is alone if its decision rests on more
// than their paths: on what a moved folder holds, say.
func (c *call) lock(alone bool, files ...string) {
	kind := int16(unix.F_RDLCK)
	if c.hold.alone = alone; alone {
		c.order.Lock()
		c.moves.share()
		kind = unix.F_WRLCK
	} else {
		c.order.RLock()
	}
	var spans []span
	for _, file := range files {
		// A session must not hold up others where it cannot write.
		if d := c.rules.Decide(write(file, policy.File, policy.Modify)); !d.Allowed && d.Class != policy.Protected {
			continue
		}
		if isGitMarker(file) || strings.EqualFold(path.Base(file), ".git") { // which change what their folder is
			file = path.Dir(file)
		}
		spans = append(spans, spanOf(file))
	}
	// Taken in one order, they cannot deadlock.
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.length, a.length)) })
	for _, s := range spans {
		c.hold.set(kind, s)
	}
}

func (c *call) unlock() {
	if c.hold.reshaped {
		time.Sleep(project.Fresh) // for other sessions to forget what they have read
	}
	c.hold.set(unix.F_UNLCK, span{})
	if c.hold.alone {
		c.moves.leave()
		c.order.Unlock()
	} else {
		c.order.RUnlock()
	}
	c.hold.alone, c.hold.reshaped = false, false
}
