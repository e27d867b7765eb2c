//go:build linux

package linux

import (
	"cmp"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// A cover is a mount over one of the host's paths.
type cover struct {
	mount
	id   fileID // of its source
	node *node  // if it is a mirror or a veil
}

// update changes or lifts a cover whose rules may have changed.
func (v *view) update(target string, c *cover) error {
	readable := v.readable(target)
	switch {
	case !v.inPlace(c):
		return nil
	case c.node != nil && (!readable || target == v.rules.Home() || anyBeneath(v.hidden, target)):
		if c.node.kind = veil; readable {
			c.node.kind = mirror
		}
		return v.syncTree(c.node)
	case readable:
		v.uncover(target)
		_, err := v.calls.call([]string{callUnmount, target})
		return err
	}
	return nil
}

func (v *view) uncover(target string) {
	if c := v.covers[target]; c != nil && c.node != nil {
		v.forget(c.node)
	}
	delete(v.covers, target)
}

func (v *view) inPlace(c *cover) bool {
	fd, err := openExact(v.root, c.target, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	var fs unix.Statfs_t
	return unix.Fstat(fd, &st) == nil && idOf(&st) == c.id && (c.how != writable || unix.Fstatfs(fd, &fs) == nil && fs.Flags&unix.ST_RDONLY == 0)
}

// coverAll mounts each cover that is missing. It tries again when the host
// changes a path under its hands.
func (v *view) coverAll() (err error) {
	for range 10 {
		var mounts []mount
		if mounts, err = v.missingCovers(); err == nil && len(mounts) > 0 {
			_, err = v.calls.call(mountCall(mounts))
		}
		if err == nil {
			break
		}
	}
	return err
}

func (v *view) missingCovers() (mounts []mount, err error) {
	for target, c := range v.covers {
		if !v.inPlace(c) {
			v.uncover(target)
		}
	}
	targets := slices.SortedFunc(slices.Values(slices.Concat(v.hidden, v.aroundSealed())), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	if home := v.rules.Home(); home != "/" {
		targets = slices.Insert(targets, 0, home)
	}
	watched := map[string]bool{}
	for _, target := range targets {
		if n := v.nearest(target); v.covers[target] != nil || n != nil && n.kind != bound || v.direct(target) {
			continue
		}
		var st unix.Stat_t
		if exists, err := v.watchFor(target, &st, watched); err != nil {
			return nil, err
		} else if !exists {
			continue
		}
		if v.covers[target], err = v.newCover(target, &st, &mounts); err != nil {
			delete(v.covers, target)
			return nil, err
		}
	}
	remounted := len(mounts) > 0
	for _, c := range v.fixed {
		var st unix.Stat_t
		if exists, err := v.watchFor(c.target, &st, watched); err != nil {
			return nil, err
		} else if exists && v.readable(c.target) && (!v.inPlace(c) || remounted && slices.ContainsFunc(mounts, c.under)) {
			mounts = append(mounts, c.mount)
		}
	}
	return mounts, nil
}

// aroundSealed returns the folders to mirror so that nd7's own are never seen, even
// if they are made anew. Those in the home folder, as is usual, are mirrored already.
func (v *view) aroundSealed() (dirs []string) {
	for _, sealed := range v.rules.Policy().Sealed {
		dir, root := path.Dir(sealed), v.rules.Root()
		// One that holds more of the session's may be too large and too busy.
		if !policy.Within(dir, v.rules.Home()) && !policy.Within(dir, root) && !anyBeneath([]string{v.rules.Home(), root, v.tempRoot}, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (c *cover) under(m mount) bool { return policy.Within(c.target, m.target) }

// watchFor looks at a path that wants a cover, and sees to it that the view
// hears when the path, or any folder above it, comes, goes or is opened up.
func (v *view) watchFor(target string, st *unix.Stat_t, watched map[string]bool) (exists bool, err error) {
	for end := range len(target) {
		if dir := target[:max(end, 1)]; target[end] == '/' && !watched[dir] {
			watched[dir] = true
			if err := v.watcher.watchHost(dir); err != nil {
				return false, err
			}
		}
	}
	return unix.Lstat(target, st) == nil && !isLink(st) && realpath.Of(target) == target, nil
}

func (v *view) newCover(target string, st *unix.Stat_t, mounts *[]mount) (*cover, error) {
	if !isDir(st) {
		// Only a file can be mounted on a file, and only one that opens can be
		// watched. An empty one would pass for the real thing, so this one does not open.
		c, err := v.stageFile(target, "", 0)
		if err == nil {
			*mounts = append(*mounts, c.mount)
		}
		return c, err
	}
	n := &node{kind: veil, path: target, staged: v.stageName()}
	if v.readable(target) {
		n.kind = mirror
	}
	at := len(*mounts)
	if err := v.build(n, st, n.staged, target, mounts); err != nil {
		v.forget(n)
		return nil, err
	}
	c, err := v.staging(n.staged, target)
	c.node, *mounts = n, slices.Insert(*mounts, at, c.mount)
	return c, err
}
