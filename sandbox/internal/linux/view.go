//go:build linux

package linux

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// A view is what the session sees of the file system: the host's, read-only,
// with covers mounted over parts of it.
//
// A mount needs something to sit on, and goes when the host replaces that. So
// the home folder, where secrets come and go, is covered by a mirror: a tmpfs
// folder with one mount for each entry that may be seen. What appears in it on
// the host is unseen until it has been decided on. Elsewhere a hidden path gets
// a cover of its own, which is put back when the host replaces the path.
type view struct {
	calls    *channel
	root     int // the session's root folder
	stage    int // the tmpfs that covers are built in, writable
	rules    *rules.Set
	observer backend.Observer
	broken   func(error) // ends the session
	tempRoot string
	fixed    []*cover // those that no rule changes
	scratch  []string // what the session writes with no broker
	mirrored sync.Map // the paths of the mirrors and veils

	mu      sync.Mutex // guards the rest
	watcher *watcher
	hidden  []string         // the roots of what is hidden
	shown   []string         // what is readable although it lies under one of those
	nodes   map[string]*node // by path
	covers  map[string]*cover
	staged  int // how many names the stage has given out
}

// A cover is a mount over one of the host's paths.
type cover struct {
	mount
	id   fileID // of its source
	node *node  // if it is a mirror or a veil
}

func newView(s *Sandbox, root, stage int, spec backend.Spec) (*view, error) {
	v := &view{
		calls: s.calls, root: root, stage: stage, rules: spec.Rules, observer: spec.Observer, broken: s.abort, tempRoot: path.Dir(spec.SessionDir),
		scratch: []string{"/dev", "/proc"}, nodes: map[string]*node{}, covers: map[string]*cover{},
	}
	for _, dir := range []string{spec.Rules.Root(), spec.Rules.Home()} {
		if v.direct(dir) {
			return nil, api.Failf("move it elsewhere; /tmp will do", "%s lies under /dev or /proc, of which a session has its own", dir)
		}
	}
	setup := spec.Rules.Setup()
	err := errors.Join(v.addScratch(spec.SessionDir+"/tmp", spec.SessionDir+"/tmp"), v.addScratch(setup.CacheDir, setup.CacheDir))
	for i, dir := range setup.Private {
		own := spec.SessionDir + "/private" + strconv.Itoa(i)
		err = errors.Join(err, os.MkdirAll(own, 0o700), v.addScratch(own, dir))
	}
	for file, content := range replacedFiles() {
		c, fileErr := v.stageFile(realpath.Of(file), content, 0o444)
		v.fixed, err = append(v.fixed, c), errors.Join(err, fileErr)
	}
	if err != nil {
		return nil, err
	}
	if v.watcher, err = newWatcher(); err != nil {
		return nil, err
	}
	if err := v.refresh(); err != nil {
		return nil, err
	}
	go v.follow()
	return v, nil
}

func (v *view) addScratch(source, target string) error {
	var st unix.Stat_t
	err := unix.Lstat(source, &st)
	v.fixed, v.scratch = append(v.fixed, &cover{mount: mount{writable, source, target}, id: idOf(&st)}), append(v.scratch, target)
	return err
}

func (v *view) stageName() string {
	v.staged++
	return "/" + strconv.Itoa(v.staged)
}

func (v *view) stageFile(target, content string, mode os.FileMode) (*cover, error) {
	name := v.stageName()
	if err := os.WriteFile(fdPath(v.stage)+name, []byte(content), mode); err != nil {
		return nil, err
	}
	return v.staging(name, target)
}

func (v *view) staging(name, target string) (*cover, error) {
	var st unix.Stat_t
	err := statExact(v.stage, name, &st)
	return &cover{mount: mount{readOnly, stageRoot + name, target}, id: idOf(&st)}, err
}

// direct reports whether the session writes p itself, so that the broker must not.
func (v *view) direct(p string) bool { return anyHolds(v.scratch, p) }

func anyHolds(roots []string, p string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return policy.Within(p, root) })
}

func anyBeneath(paths []string, dir string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return p != dir && policy.Within(p, dir) })
}

func (v *view) readable(p string) bool {
	return v.rules.Decide(policy.Query{Kind: policy.Read, Target: p}).Allowed
}

// hidesIn reports whether anything beneath dir is hidden, or would be if it were made.
func (v *view) hidesIn(dir string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return anyBeneath(v.hidden, dir)
}

// mirrors reports whether the view's entries in dir are copies of the host's.
func (v *view) mirrors(dir string) bool {
	_, ok := v.mirrored.Load(dir)
	return ok
}

// changed has the view show what the broker did at p before the caller looks.
func (v *view) changed(p string) {
	if v.mirrors(path.Dir(p)) {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.settle(v.hostChanged(p))
	}
}

// settle ends the session if the view could not be kept true to the rules.
func (v *view) settle(err error) {
	if err != nil {
		v.broken(fmt.Errorf("keeping hidden files hidden: %w", err))
	}
}

// refresh brings the whole view in line with the rules.
func (v *view) refresh() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.refreshLocked()
}

func (v *view) refreshLocked() error {
	p := v.rules.Policy()
	v.hidden, v.shown = slices.Clone(p.Sealed), nil
	for _, g := range p.Guards {
		if g.Class == policy.Hidden {
			v.hidden = append(v.hidden, g.Path)
		}
	}
	for _, e := range p.Entries {
		if e.Rule.Effect == policy.Deny && e.Rule.Kind == policy.Read {
			v.hidden = append(v.hidden, e.Rule.Target)
		}
	}
	for _, e := range p.Entries {
		if t := e.Rule.Target; e.Rule.Effect == policy.Allow && e.Rule.Kind.IsPath() && anyHolds(v.hidden, t) && v.readable(t) {
			v.shown = append(v.shown, t)
		}
	}
	v.hidden = slices.DeleteFunc(v.hidden, v.readable)
	for target, c := range v.covers {
		if err := v.update(target, c); err != nil {
			return err
		}
	}
	return v.coverAll()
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
	targets := slices.SortedFunc(slices.Values(v.hidden), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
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

// hostChanged catches up with a change of the host's entry at p.
func (v *view) hostChanged(p string) error {
	if _, err := os.Readlink(p); err == nil && v.leadsToGuard(p) {
		// A guarded path has become a link: guard where it leads before showing it.
		if err := v.rules.Refresh(); err != nil {
			v.observer.Notice(err.Error())
		}
		return v.refreshLocked()
	}
	if dir := v.nodes[path.Dir(p)]; dir != nil && dir.children != nil {
		if err := v.syncEntry(dir, path.Base(p)); err != nil {
			return err
		}
	}
	if slices.Contains(v.hidden, p) || anyBeneath(v.hidden, p) || slices.ContainsFunc(v.fixed, func(c *cover) bool { return policy.Within(c.target, p) }) {
		return v.coverAll()
	}
	return nil
}

func (v *view) leadsToGuard(link string) bool {
	p := v.rules.Policy()
	return slices.Contains(p.Links, link) || slices.ContainsFunc(p.Guards, func(g policy.Guard) bool { return policy.Within(g.Path, link) })
}
