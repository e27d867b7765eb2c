//go:build linux

package linux

import (
	"bytes"
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/gitguard"
	"nd7/sandbox/policy"
)

// program is what the caller calls itself.
func (c *call) program() string {
	name, _ := os.ReadFile(procPath(int(c.tid), "comm"))
	return strings.TrimSuffix(string(name), "\n")
}

func (c *call) byGit() bool { return c.program() == "git" }

// isDrafted reports whether the caller gets a draft of a file that it may not
// write. Git does, since it closes each file and heeds the result. So does
// cargo new, whose git library begins a repository with an empty config.
func (c *call) isDrafted(p place, r *refusal) bool {
	if r.decision.Format == policy.GitConfig && !p.exists && c.program() == "cargo" {
		return r.decision.Class == policy.Protected
	}
	stub := isHuskyStub(p)
	return r.decision.Class == policy.Protected && (stub && p.exists || (stub || c.byGit()) && c.git.Weighs(p.path, r.decision))
}

// isHuskyStub reports whether p is one of the files that husky writes anew, with
// the same content, at each npm install.
func isHuskyStub(p place) bool { return path.Base(path.Dir(p.path)) == "_" }

// keepsHuskyStub reports whether to pass over a refused removal, as that of the one stub that husky removes first.
func (c *call) keepsHuskyStub(p place, r *refusal) bool {
	return r.decision.Class == policy.Protected && isHuskyStub(p) && path.Base(p.path) == "husky.sh" && c.program() != "rm" && !c.byGit()
}

// saveDraft decides afresh, since the rules and the files may have changed while the draft was open.
func (c *call) saveDraft(file string, content []byte) verdict {
	c.lock(true, file)
	defer c.unlock()
	c.op = "open"
	if present, err := c.readFile(file); err == nil && bytes.Equal(present, content) && c.check(policy.Query{Kind: policy.Read, Target: file}) == nil {
		return verdict{}
	}
	var st unix.Stat_t
	mode := 0o666 &^ uint32(c.threads.umask(int(c.tid)))
	if statExact(c.host, file, &st) == nil && isRegular(&st) {
		mode = st.Mode
	}
	r := c.checkNew(write(file, policy.File, policy.Modify))
	switch {
	case r == nil:
		return result(c.replace(file, content, mode))
	case r.query.Target != file || !c.git.Weighs(file, r.decision):
		return c.refuse(r)
	}
	if original := c.git.Original(file, r.decision); original != "" && statExact(c.host, original, &st) == nil {
		mode = st.Mode
	}
	return c.saveGit(file, content, mode, r)
}

// saveChecked serves the rename or the link by which a file is saved whose content decides.
func (c *call) saveChecked(source, target place, r *refusal) verdict {
	if r.decision.Format != policy.GitConfig && r.decision.Format != policy.GitPointer {
		return c.saveMixed(source, target, r)
	}
	content, err := c.readFile(source.path)
	if err != nil {
		return c.refuse(r)
	}
	return c.saveGit(target.path, content, source.stat.Mode, r)
}

// saveGit writes a file that r refuses, if its new content is harmless. The caller holds the lock alone.
func (c *call) saveGit(file string, content []byte, mode uint32, r *refusal) verdict {
	c.rules.Repos().Forget()
	before, err := c.readFile(file)
	isNew := errors.Is(err, unix.ENOENT)
	if err == nil || isNew {
		content, err = c.git.Check(file, r.decision, before, content)
	}
	if err != nil {
		r.decision.Why += "; " + err.Error()
		d := c.denial(r)
		d.Also = gitguard.Also(err)
		c.observer.Denied(d)
		return result(unix.EACCES)
	}
	if err = c.replace(file, content, mode); err == nil {
		c.git.Saved(file, r.decision, isNew)
		c.hold.reshaped = r.decision.Format == policy.GitPointer
	}
	return result(err)
}
