//go:build linux

package linux

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/gitguard"
	"nd7/sandbox/internal/project"
	"nd7/sandbox/policy"
)

// crossesRules stands for a hard link that would have names under two rules, so
// that one could outlast the other's revoke. It fails as across file systems.
var crossesRules = &refusal{}

func (c *call) sameRule(a, b string) bool {
	return c.rules.Decide(write(a, policy.File, policy.Modify)).Rule == c.rules.Decide(write(b, policy.File, policy.Modify)).Rule
}

// checkMove decides a move as the removal of all that is moved and its making anew.
func (c *call) checkMove(source place, to string) *refusal {
	object := objectOf(source.stat.Mode)
	if r := c.check(write(source.path, object, policy.Remove)); r != nil {
		return r
	}
	switch r := c.checkNew(write(to, object, policy.Create)); {
	case r != nil:
		return r
	case object == policy.Dir:
		return c.checkTree(source.path, to, "")
	case source.stat.Nlink > 1 && !c.sameRule(source.path, to):
		return crossesRules
	}
	return nil
}

// checkTree goes through a moved folder, since its new name may make a protected
// path of a file that the agent wrote, or an open one of a file that is shut.
func (c *call) checkTree(from, to, rel string) *refusal {
	dir := from + rel
	entries, err := listFully(dir)
	if err != nil {
		return shut(write(dir, policy.Dir, policy.Remove), "nd7 cannot see what moving this folder would move")
	}
	isGitDir := project.IsGitDir(dir, "")
	c.hold.reshaped = c.hold.reshaped || isGitDir || project.GitDirOf(dir) != ""
	// A bare repository that was written where nothing is protected.
	if isGitDir && c.check(write(dir+"/hooks/x", policy.File, policy.Modify)) == nil &&
		c.check(write(to+rel+"/.mcp.json", policy.File, policy.Modify)) != nil {
		if r := c.checkGitDir(dir); r != nil {
			return r
		}
	}
	for _, e := range entries {
		rel, object := rel+"/"+e.Name(), objectOfEntry(e)
		if strings.EqualFold(e.Name(), ".git") && c.obeysOutside(dir, from) {
			return shut(write(dir, policy.Dir, policy.Remove), "this repository takes hooks or config from beside it, which would be other files there")
		}
		if strings.EqualFold(e.Name(), ".git") && gitguard.Strays(from+rel, to+rel, from) {
			return shut(write(to+rel, object, policy.Create), "this pointer would lead to another git directory there")
		}
		var st unix.Stat_t
		if object == policy.File && unix.Lstat(from+rel, &st) == nil && st.Nlink > 1 && !c.sameRule(from+rel, to+rel) {
			return crossesRules
		}
		r := c.check(write(from+rel, object, policy.Remove), write(to+rel, object, policy.Create))
		if r != nil && !c.staysProtected(from, to, rel, object) {
			return r
		}
		if e.IsDir() {
			if r := c.checkTree(from, to, rel); r != nil {
				return r
			}
		}
	}
	return nil
}

// listFully fails for a folder that can be listed and not entered, in which
// nothing could be looked at.
func listFully(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if err == nil && len(entries) > 0 {
		err = unix.Faccessat2(unix.AT_FDCWD, dir, unix.X_OK, unix.AT_EACCESS)
	}
	return entries, err
}

// obeysOutside reports whether the repository at workTree runs anything that does
// not move with the folder moved, and that not every repository runs.
func (c *call) obeysOutside(workTree, moved string) bool {
	around := c.rules.Repos().Around(workTree + "/.git")
	above := c.rules.Repos().Around(workTree)
	for _, repo := range around {
		if slices.ContainsFunc(above, func(r policy.Repo) bool { return r.GitDir == repo.GitDir }) {
			continue
		}
		if slices.ContainsFunc(repo.Runs, func(p string) bool { return !policy.Within(p, moved) && !slices.Contains(around[0].Runs, p) }) {
			return true
		}
	}
	return false
}

// checkClosing decides a change of a folder's mode that shuts its owner out, and
// so nd7: it could no longer see what there is to hide or protect in it.
func (c *call) checkClosing(dir string) *refusal {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, unix.EACCES) { // what is shut already stays as it is
		return shut(write(dir, policy.Dir, policy.Modify), "nd7 cannot see what shutting this folder would shut")
	}
	for _, e := range entries {
		if r := c.check(write(dir+"/"+e.Name(), objectOfEntry(e), policy.Create)); r != nil {
			return shut(write(dir, policy.Dir, policy.Modify), "nd7 must be able to see into it, since it holds "+r.query.Target)
		}
		if e.IsDir() {
			if r := c.checkClosing(dir + "/" + e.Name()); r != nil {
				return r
			}
		}
	}
	return nil
}

func objectOfEntry(e fs.DirEntry) policy.Object {
	switch {
	case e.IsDir():
		return policy.Dir
	case e.Type() == fs.ModeSymlink:
		return policy.Link
	}
	return policy.File
}

// staysProtected reports whether a file is protected before and after a move by
// a name that moves with it, as a nested repository's hooks are.
func (c *call) staysProtected(from, to, rel string, object policy.Object) bool {
	before, after := c.rules.Decide(write(from+rel, object, policy.Modify)), c.rules.Decide(write(to+rel, object, policy.Modify))
	name, inside := strings.CutPrefix(before.Rule.Target, from)
	return before.Class == policy.Protected && after.Class == policy.Protected && before.Why == after.Why &&
		inside && strings.Contains(name, "/.") && after.Rule.Target == path.Join(to, name)
}

// shut is a refusal of the broker's own, of something that Decide cannot see.
func shut(q policy.Query, why string) *refusal {
	rule := policy.Rule{Effect: policy.Deny, Kind: q.Kind, Target: q.Target}
	return &refusal{q, policy.Decision{Class: policy.Protected, Entry: policy.Entry{Rule: rule, From: policy.FromDefault, Why: why}}}
}
