//go:build linux

package linux

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/project"
	"nd7/sandbox/policy"
)

func (c *call) rename(from, to ref, flags int) verdict {
	// Most renames in a build are within its cache, and need not stop the other workers.
	source, ok := c.locate(from, entry, false)
	target, targetOK := c.locate(to, entry, false)
	if !ok || !targetOK || flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return proceed
	}
	defer c.lock(true)()
	if err := statExact(c.host, source.path, &source.stat); err != nil {
		return result(err)
	}
	target.exists = statExact(c.host, target.path, &target.stat) == nil
	if target.exists && flags&unix.RENAME_NOREPLACE != 0 {
		return result(unix.EEXIST)
	}
	r := c.checkMove(source, target.path)
	switch {
	case r != nil && r.query.Target == target.path && r.decision.Format != "" && isRegular(&source.stat) && flags&unix.RENAME_EXCHANGE == 0:
		if v := c.saveMixed(source, target, r); v.errno != 0 {
			return v
		}
		return result(c.inParent(source, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) }))
	case r != nil || !target.exists:
	case flags&unix.RENAME_EXCHANGE != 0:
		r = c.checkMove(target, source.path)
	default:
		r = c.check(write(target.path, objectOf(target.stat.Mode), policy.Remove))
	}
	if r != nil {
		return c.refuseNew(r)
	}
	err := c.inParent(source, func(fromDir int, fromName string) error {
		return c.inParent(target, func(toDir int, toName string) error {
			return unix.Renameat2(fromDir, fromName, toDir, toName, uint(flags))
		})
	})
	if err == nil && flags&unix.RENAME_EXCHANGE != 0 {
		c.rules.Repos().Moved(target.path, "") // neither is known to be the session's any more
		c.rules.Repos().Moved(source.path, "")
	} else if err == nil && isDir(&source.stat) {
		c.rules.Repos().Moved(source.path, target.path)
	}
	return result(err)
}

// checkMove decides a move as the removal of all that is moved and its making anew.
func (c *call) checkMove(source place, to string) *refusal {
	object := objectOf(source.stat.Mode)
	if r := c.check(write(source.path, object, policy.Remove)); r != nil {
		return r
	}
	if r := c.checkNew(write(to, object, policy.Create)); r != nil || object != policy.Dir {
		return r
	}
	return c.checkTree(source.path, to, "")
}

// checkTree goes through a moved folder, since its new name may make a protected
// path of a file that the agent wrote, or an open one of a file that is shut.
func (c *call) checkTree(from, to, rel string) *refusal {
	dir := from + rel
	entries, err := os.ReadDir(dir)
	if err != nil {
		return shut(write(dir, policy.Dir, policy.Remove), "nd7 cannot see what moving this folder would move")
	}
	// A bare repository that was written where nothing is protected.
	if project.IsGitDir(dir, "") && c.check(write(dir+"/hooks/x", policy.File, policy.Modify)) == nil &&
		c.check(write(to+rel+"/.mcp.json", policy.File, policy.Modify)) != nil {
		if r := c.checkGitDir(dir); r != nil {
			return r
		}
	}
	for _, e := range entries {
		rel, object := rel+"/"+e.Name(), policy.File
		if e.IsDir() {
			object = policy.Dir
		} else if e.Type() == fs.ModeSymlink {
			object = policy.Link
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

// staysProtected reports whether a file is protected before and after a move by
// a name that moves with it, as a nested repository's hooks are.
func (c *call) staysProtected(from, to, rel string, object policy.Object) bool {
	before, after := c.rules.Decide(write(from+rel, object, policy.Create)), c.rules.Decide(write(to+rel, object, policy.Create))
	name, inside := strings.CutPrefix(before.Rule.Target, from)
	return before.Class == policy.Protected && after.Class == policy.Protected && before.Why == after.Why &&
		inside && strings.Contains(name, "/.") && after.Rule.Target == path.Join(to, name)
}

// shut is a refusal of the broker's own, of something that Decide cannot see.
func shut(q policy.Query, why string) *refusal {
	rule := policy.Rule{Effect: policy.Deny, Kind: q.Kind, Target: q.Target}
	return &refusal{q, policy.Decision{Class: policy.Protected, Entry: policy.Entry{Rule: rule, From: policy.FromDefault, Why: why}}}
}
