//go:build linux

package linux

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/project"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// isGitMarker reports whether p is one of the entries by which git knows a git
// directory, whatever the folder is called.
func isGitMarker(p string) bool {
	name := path.Base(p)
	return slices.ContainsFunc([]string{"HEAD", "objects", "refs", "commondir"}, func(marker string) bool { return strings.EqualFold(name, marker) })
}

// checkNew is check for an entry that may be new. If the entry makes a git
// directory of its folder, what the folder already holds becomes config and hooks.
func (c *call) checkNew(q policy.Query) *refusal {
	if r := c.check(q); r != nil || !isGitMarker(q.Target) {
		return r
	}
	dir, name := path.Dir(q.Target), path.Base(q.Target)
	// In a folder that is guarded already, or exempt, there is nothing to add.
	if !project.IsGitDir(dir, name) || c.check(write(dir+"/hooks/x", policy.File, policy.Modify)) != nil ||
		c.check(write(dir+"/.mcp.json", policy.File, policy.Modify)) == nil || project.IsGitDir(dir, "") {
		return nil
	}
	if strings.EqualFold(name, "commondir") {
		return shut(q, "it would point git at another folder's config and hooks")
	}
	r := c.checkGitDir(dir)
	if r == nil {
		c.rules.Repos().SetOwn(dir, true)
		c.hold.reshaped = true
	}
	return r
}

// checkGitDir makes sure that a folder holds no more than git init --bare writes.
func (c *call) checkGitDir(dir string) *refusal {
	const why = "this folder would become a git repository that runs it"
	// Only the user's grant of the very file gets past these.
	refused := func(file string) *refusal {
		q := write(file, policy.File, policy.Modify)
		q.Repos = []policy.Repo{{GitDir: dir}}
		if d := c.rules.Policy().Decide(q); d.Class != policy.Granted {
			return shut(q, why)
		}
		return nil
	}
	for _, name := range []string{"commondir", "config.worktree"} {
		if realpath.Exists(dir + "/" + name) {
			if r := refused(dir + "/" + name); r != nil {
				return r
			}
		}
	}
	var st unix.Stat_t
	if hooks := dir + "/hooks"; statExact(c.host, hooks, &st) == nil {
		entries, err := os.ReadDir(hooks)
		if !isDir(&st) || err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".sample") }) {
			if r := refused(hooks); r != nil {
				return r
			}
		}
	}
	if config := dir + "/config"; statExact(c.host, config, &st) == nil && !isDir(&st) {
		content, err := c.readFile(config)
		if err != nil || c.rules.Check(policy.GitConfig, nil, content) != nil || c.replace(config, content, st.Mode) != nil {
			return refused(config)
		}
	}
	return nil
}
