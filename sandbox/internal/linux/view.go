//go:build linux

package linux

import (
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
