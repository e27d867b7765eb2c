package darwin

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/gitguard"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// changeGitEntry takes for the git shim a step that Linux's broker would take for
// git itself. All of the call is the agent's choice.
func changeGitEntry(spec backend.Spec, made *madeRepos, c api.EntryChange) error {
	if !path.IsAbs(c.Path) || c.Path != path.Clean(c.Path) || c.Path == "/" || len(c.Content) > gitguard.MaxFile {
		return errors.New("an entry is named by its clean, absolute path, and holds at most 4 MiB")
	}
	made.changing.Lock()
	defer made.changing.Unlock()
	spec.Rules.Repos().Forget()
	e := entry{spec, gitguard.Guard{Rules: spec.Rules}, path.Join(realpath.Of(path.Dir(c.Path)), path.Base(c.Path))}
	dir, err := realpath.OpenNoLinks(path.Dir(e.path))
	if err != nil {
		return &fs.PathError{Op: "open", Path: path.Dir(e.path), Err: err}
	}
	defer unix.Close(dir)
	switch c.Op {
	case api.MakeDir:
		return e.makeDir(dir)
	case api.RemoveEntry:
		return e.remove(dir)
	case api.WriteFile:
		return e.write(dir, made, c)
	}
	return errors.New("an entry is made, written or removed")
}

type entry struct {
	spec backend.Spec
	git  gitguard.Guard
	path string
}

func (e entry) decide(object policy.Object, change policy.Change) (policy.Query, policy.Decision) {
	q := policy.Query{Kind: policy.Write, Target: e.path, Object: object, Change: change}
	d := e.spec.Rules.Decide(q)
	// A profile shuts more than the rules do, such as another run's shell snapshots. None of that is git's.
	for _, private := range e.spec.Rules.Setup().Private {
		d.Allowed = d.Allowed && !policy.Within(policy.FoldPath(e.path), policy.FoldPath(private))
	}
	d.Allowed = d.Allowed || e.git.Waives(q, d, func() bool { return true })
	return q, d
}

func (e entry) makeDir(dir int) error {
	q, d := e.decide(policy.Dir, policy.Create)
	if !d.Allowed {
		return refuse(e.spec, q, d, errCannotWrite)
	}
	if err := unix.Mkdirat(dir, path.Base(e.path), 0o777); err != nil {
		return &fs.PathError{Op: "mkdir", Path: e.path, Err: err}
	}
	e.git.MadeDir(e.path)
	return nil
}

func (e entry) remove(dir int) error {
	info, err := os.Lstat(e.path)
	if err != nil {
		return err
	}
	object, flags := policy.File, 0
	if info.IsDir() {
		object, flags = policy.Dir, unix.AT_REMOVEDIR
	} else if !info.Mode().IsRegular() {
		return errors.New("only a folder or a regular file is removed")
	}
	q, d := e.decide(object, policy.Remove)
	if !d.Allowed {
		return refuse(e.spec, q, d, errCannotWrite)
	}
	removed := e.git.Removing(e.path, info.IsDir())
	if err := unix.Unlinkat(dir, path.Base(e.path), flags); err != nil {
		return &fs.PathError{Op: "remove", Path: e.path, Err: err}
	}
	removed()
	return nil
}

// write makes a new file, since the session may have another name for the old one.
func (e entry) write(dir int, made *madeRepos, c api.EntryChange) error {
	q, d := e.decide(policy.File, policy.Modify)
	content, isNew, name := c.Content, !realpath.Exists(e.path), path.Base(e.path)
	if !d.Allowed {
		err := errCannotWrite
		if d.Format != policy.GitConfig && e.git.Weighs(e.path, d) { // config has a call of its own
			content, err = e.git.Check(e.path, d, nil, content)
		}
		if err != nil {
			return refuse(e.spec, q, d, err)
		}
	}
	mode := uint32(0o666)
	if c.Executable {
		mode = 0o777
	}
	if info, err := os.Lstat(e.git.Original(e.path, d)); err == nil {
		mode = uint32(info.Mode().Perm())
	}
	if info, err := os.Lstat(e.path); err == nil && info.Mode().IsRegular() {
		_ = unix.Unlinkat(dir, name, 0) // if it stays, the open fails
	}
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return &fs.PathError{Op: "open", Path: e.path, Err: err}
	}
	f := os.NewFile(uintptr(fd), e.path)
	_, err = f.Write(content)
	made.wrote(name, content)
	e.git.Saved(e.path, d, isNew && !d.Allowed)
	return errors.Join(err, f.Close())
}

var errCannotWrite = errors.New("it cannot be written")

// refuse reports a step of git that needs a grant, and returns the error for the shim.
func refuse(spec backend.Spec, q policy.Query, d policy.Decision, problem error) error {
	if !errors.Is(problem, errCannotWrite) {
		d.Why += "; " + problem.Error()
	}
	spec.Observer.Denied(backend.Denial{Query: q, Decision: d, Op: "save", Source: api.SourceBroker, Via: "git", Also: gitguard.Also(problem)})
	return api.Failf("only the user can allow it: nd7 ask "+api.Words(q.Rule()), "nd7 refused the change to %s: %v", q.Target, problem)
}
