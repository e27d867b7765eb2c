//go:build linux

package linux

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/project"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// savesMixed reports whether only the content that target would get stands in the way.
func (r *refusal) savesMixed(target place) bool {
	return r.decision.Format != "" && r.query.Target == target.path && r.query.Change == policy.Create
}

// saveMixed serves the rename or the link with which git or an agent saves a file
// that mixes data with code. The target gets a copy if the change is harmless.
func (c *call) saveMixed(source, target place, r *refusal) verdict {
	var before []byte
	after, err := c.readFile(source.path)
	if err == nil && target.exists {
		before, err = c.readFile(target.path)
	}
	if err == nil {
		err = c.rules.Check(r.decision.Format, before, after)
	}
	if err != nil {
		r.decision.Why += "; " + err.Error()
		return c.refuse(r)
	}
	return result(c.replace(target.path, after, source.stat.Mode))
}

func (c *call) readFile(file string) ([]byte, error) {
	fd, err := openExact(c.host, file, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), file)
	defer f.Close()
	return realpath.ReadAll(f, backend.MaxMixed)
}

// replace puts checked content in a new file. The one that was checked will not
// do: the session may still have it open, or have another name for it.
func (c *call) replace(file string, content []byte, mode uint32) error {
	return c.inParent(place{path: file}, func(dir int, name string) error {
		temp := name + ".nd7-" + rand.Text()
		fd, err := unix.Openat(dir, temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		f := os.NewFile(uintptr(fd), temp)
		_, err = f.Write(content)
		if err = errors.Join(err, f.Chmod(fs.FileMode(mode&0o775|0o400)), f.Close()); err == nil {
			err = unix.Renameat(dir, temp, dir, name)
		}
		if err != nil {
			return errors.Join(err, unix.Unlinkat(dir, temp, 0))
		}
		return nil
	})
}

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
