//go:build linux

package linux

import (
	"crypto/rand"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/policy"
)

// How a mirror or a veil shows one of the host's entries.
type nodeKind int

const (
	bound  nodeKind = iota // a read-only mount of the entry itself
	linked                 // a copy of the link
	mirror                 // a folder with something hidden beneath it: a node for each entry
	// A veil stands in for what is hidden. It is a folder even for a file, since
	// that is the one thing that opens, so that inotify tells of it, and then
	// cannot be read. For a folder it holds veils for the first entries.
	veil
)

// A veiled folder has stand-ins for this many entries, this deep. A read of
// anything further in finds nothing there, and is not seen.
const (
	veilWidth = 64
	veilDepth = 2
)

// A node is one entry of a mirror or a veil, or the root of one.
type node struct {
	kind     nodeKind
	path     string // on the host, and so in the view
	staged   string // in the stage
	id       fileID
	target   string           // of a link
	depth    int              // of a veil, under the topmost
	children map[string]*node // nil unless the host's entry is a folder shown by nodes
}

// nearest returns the node at p or the closest above it.
func (v *view) nearest(p string) *node {
	for ; p != "/"; p = path.Dir(p) {
		if n := v.nodes[p]; n != nil {
			return n
		}
	}
	return nil
}

// describe says how the host's entry in dir should be shown now, or gives nil.
func (v *view) describe(dir *node, name string, st *unix.Stat_t) *node {
	n := &node{path: dir.path + "/" + name, staged: dir.staged + "/" + name}
	if unix.Fstatat(unix.AT_FDCWD, n.path, st, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT) != nil {
		return nil
	}
	n.id = idOf(st)
	old := dir.children[name]
	switch root := v.rules.Root(); {
	case isLink(st):
		n.kind = linked
		n.target, _ = os.Readlink(n.path)
	case !v.readable(n.path):
		if v.rules.Absent(n.path) {
			return nil
		}
		if n.kind = veil; dir.kind == veil {
			n.depth = dir.depth + 1
		}
	case !isDir(st) || !anyBeneath(v.hidden, n.path):
	// A folder in use is not mirrored, which would cut off the processes in it.
	// Nor is the project at the start, or git would see it as another file
	// system. What is hidden in those gets a cover of its own.
	case old != nil && old.kind == bound && old.id == n.id:
	case policy.Within(n.path, root) && !policy.Within(v.rules.Home(), root) && old == nil:
	default:
		n.kind = mirror
	}
	return n
}

// entries lists the names that a folder's node shows.
func (v *view) entries(n *node) []string {
	limit := -1
	if n.kind == veil {
		limit = veilWidth >> (2 * n.depth)
	}
	var names []string
	// What nd7 keeps for other sessions is none of this one's business.
	if n.kind == mirror || n.depth < veilDepth && n.path != v.tempRoot && (n.depth == 0 || !anyHolds(v.rules.Policy().Sealed, n.path)) {
		if dir, err := os.OpenFile(n.path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err == nil {
			names, _ = dir.Readdirnames(limit) // what cannot be listed is not shown
			dir.Close()
		}
	}
	for _, p := range v.shown {
		if rest, ok := strings.CutPrefix(p, n.path+"/"); ok {
			if name, _, _ := strings.Cut(rest, "/"); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// build makes a node in the stage at staged, which the session sees at seen. It
// adds the mounts that the node needs.
func (v *view) build(n *node, st *unix.Stat_t, staged, seen string, mounts *[]mount) error {
	v.nodes[n.path] = n
	switch n.kind {
	case linked:
		return unix.Symlinkat(n.target, v.stage, "."+staged)
	case bound:
		*mounts = append(*mounts, mount{ifThere, n.path, seen})
		if !isDir(st) {
			return unix.Mknodat(v.stage, "."+staged, unix.S_IFREG, 0)
		}
	}
	if err := unix.Mkdirat(v.stage, "."+staged, st.Mode&0o755|0o700); err != nil || n.kind == bound {
		return err
	}
	if n.kind == veil {
		if err := v.watcher.watchVeil(fdPath(v.stage)+staged, n); err != nil {
			return err
		}
	}
	if !isDir(st) {
		return nil
	}
	n.children = map[string]*node{}
	v.mirrored.Store(n.path, true)
	if err := v.watchEntries(n); err != nil {
		return err
	}
	for _, name := range v.entries(n) {
		var st unix.Stat_t
		if child := v.describe(n, name, &st); child != nil {
			n.children[name] = child
			if err := v.build(child, &st, staged+"/"+name, seen+"/"+name, mounts); err != nil {
				return err
			}
		}
	}
	return nil
}

// watchEntries follows a folder on the host, unless only stand-ins of little use would change.
func (v *view) watchEntries(n *node) error {
	own := n.path == v.tempRoot || anyHolds(v.rules.Policy().Sealed, n.path)
	if n.kind == mirror || !own && (n.depth == 0 || anyBeneath(v.shown, n.path)) {
		return v.watcher.watchHost(n.path)
	}
	return nil
}

// syncTree brings all that is beneath a folder's node up to date.
func (v *view) syncTree(dir *node) error {
	if err := v.watchEntries(dir); err != nil {
		return err
	}
	for _, name := range slices.AppendSeq(v.entries(dir), maps.Keys(dir.children)) {
		if err := v.syncEntry(dir, name); err != nil {
			return err
		}
	}
	for _, child := range dir.children {
		if child.children != nil {
			if err := v.syncTree(child); err != nil {
				return err
			}
		}
	}
	return nil
}

// syncEntry brings one entry up to date. The new one is built under another name
// and renamed into place, so that no one sees it empty. The kernel allows that
// because the supervisor is not in the namespace where they are mount points.
func (v *view) syncEntry(dir *node, name string) error {
	var st unix.Stat_t
	old, n := dir.children[name], v.describe(dir, name, &st)
	full := len(dir.children) >= 2*veilWidth || dir.path == v.tempRoot // where other sessions come and go
	switch {
	case old == nil && (n == nil || n.kind == veil && dir.kind == veil && full && !anyBeneath(v.shown, n.path)):
		return nil
	case old != nil && n != nil && old.kind == n.kind && old.id == n.id && old.target == n.target:
		return nil
	case old != nil:
		delete(dir.children, name)
		v.forget(old)
	}
	if n == nil {
		return os.RemoveAll(fdPath(v.stage) + old.staged)
	}
	aside := "/.nd7-" + rand.Text()
	var mounts []mount
	dir.children[name] = n
	err := v.build(n, &st, dir.staged+aside, dir.path+aside, &mounts)
	if err == nil && len(mounts) > 0 {
		_, err = v.calls.call(mountCall(mounts))
	}
	if err != nil {
		return err
	}
	if old == nil {
		return unix.Renameat(v.stage, "."+dir.staged+aside, v.stage, "."+n.staged)
	}
	if err := unix.Renameat2(v.stage, "."+dir.staged+aside, v.stage, "."+n.staged, unix.RENAME_EXCHANGE); err != nil {
		return err
	}
	return os.RemoveAll(fdPath(v.stage) + dir.staged + aside)
}

func (v *view) forget(n *node) {
	if v.nodes[n.path] == n {
		delete(v.nodes, n.path)
		v.mirrored.Delete(n.path)
	}
	v.watcher.forgetVeil(n)
	for _, child := range n.children {
		v.forget(child)
	}
}
