package gitshim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/realpath"
)

// A shadow stands in for a repository's common directory during one command.
type shadow struct {
	gitDir, common, hooks string // the repository's own
	bare                  bool

	root   string // in TMPDIR; beneath it the shadow has the same path as common
	before []byte // the config
	// own is the main work tree's config.worktree, which has a copy too.
	own []byte
}

func (d *shadow) path(name string) string { return filepath.Join(d.root, d.common, name) }

// inShadow runs the command on a copy of config, and saves the copy. The options
// say where the repository is, if git would not find it.
func (s *shim) inShadow(options ...string) (int, error) {
	return s.shadowed(shadowing{options: options})
}

// A shadowing is how a command runs under a shadow.
type shadowing struct {
	options []string
	// If set, these are called before git starts, and when it has ended.
	prepare, finish func(*shadow) error
}

func (s *shim) shadowed(how shadowing) (int, error) {
	out, found := s.ask(append(how.options, "rev-parse", "--path-format=absolute",
		"--git-dir", "--git-common-dir", "--git-path", "hooks", "--is-bare-repository")...)
	lines := strings.Split(out, "\n")
	if !found || len(lines) != 4 || writable(lines[1]) {
		return 0, errPlain
	}
	d := &shadow{gitDir: lines[0], common: lines[1], hooks: lines[2], bare: lines[3] == "true"}
	var err error
	if d.root, err = s.scratch(); err != nil {
		return 0, err
	}
	status, err := s.runIn(d, how.prepare)
	if err == nil && how.finish != nil {
		err = how.finish(d)
	}
	if err != nil {
		return status, errors.Join(err, os.RemoveAll(d.root))
	}
	after, err := readConfig(d.path("config"))
	if err != nil || after == nil {
		return status, errors.Join(fmt.Errorf("%s is lost, so config is as it was", d.path("config")), err)
	}
	unmoved := d.moveBack()
	err = s.saveConfig(filepath.Join(d.common, "config"), d.before, after, d.path("config"))
	if err == nil {
		err = s.saveCopy(d.path("config.worktree"), filepath.Join(d.common, "config.worktree"), d.own)
	}
	if unmoved != nil {
		return status, errors.Join(fmt.Errorf("%w; what git wrote is kept in %s", unmoved, d.path("")), err)
	}
	return status, errors.Join(err, os.RemoveAll(d.root))
}

func (s *shim) runIn(d *shadow, prepare func(*shadow) error) (int, error) {
	settings, err := d.build()
	if err == nil && prepare != nil {
		err = prepare(d)
	}
	if err != nil {
		return 0, err
	}
	// With a common directory of its own, git ignores core.bare and core.worktree.
	env := []string{"GIT_COMMON_DIR=" + d.path("")}
	// It looks for config.worktree in the git directory itself.
	whole := s.name == "sparse-checkout" && d.gitDir == d.common
	if whole {
		env = append(env, "GIT_DIR="+d.path(""))
		// Git takes no link for a git directory's HEAD.
		defer os.Remove(d.path("HEAD"))
		if err := copyFile(d.common+"/HEAD", d.path("HEAD"), 0o600); err != nil {
			return 0, err
		}
	}
	if d.bare {
		env = append(env, "GIT_IMPLICIT_WORK_TREE=0")
	} else if whole || s.name != "init" && slices.ContainsFunc(settings, func(c gitconfig.Setting) bool { return c.Key() == "core.worktree" }) {
		if top, found := s.ask("rev-parse", "--show-toplevel"); found {
			env = append(env, "GIT_WORK_TREE="+top)
		}
	}
	var options []string
	if s.name != "config" && s.name != "init" { // neither runs a hook
		if options, err = d.override(env); err != nil {
			return 0, err
		}
	}
	cmd := s.command(s.commandLine(options...))
	cmd.Env = append(os.Environ(), env...)
	if s.name == "branch" || s.name == "worktree" {
		// It names the main work tree after the common directory, and needs no terminal.
		cmd.Stderr = renamer{from: d.root}
	}
	return s.run(cmd)
}

// build makes the shadow, and returns the settings in its config.
func (d *shadow) build() (settings []gitconfig.Setting, err error) {
	if d.before, err = readConfig(filepath.Join(d.common, "config")); err != nil {
		return nil, err
	}
	if err := d.linkEntries(d.common, "config", "config.lock", "config.worktree", "config.worktree.lock"); err != nil {
		return nil, err
	}
	if d.own, err = readConfig(filepath.Join(d.common, "config.worktree")); d.own != nil {
		err = os.WriteFile(d.path("config.worktree"), d.own, 0o600)
	}
	if err != nil {
		return nil, err
	}
	// Git locks the file that a link leads to, even one that is not there yet.
	for _, name := range []string{"packed-refs", "shallow"} {
		if err := os.Symlink(filepath.Join(d.common, name), d.path(name)); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	settings, _ = gitconfig.Parse(d.before) // git has read it, and save has the last word
	// An include such as ../.gitconfig is relative to the copy.
	up := 0
	for _, c := range settings {
		if c.Name == "path" && (c.Section == "include" || c.Section == "includeif") {
			up = max(up, strings.Count(filepath.Clean(c.Value), "../"))
		}
	}
	for dir := d.common; up > 0 && dir != "/"; dir, up = filepath.Dir(dir), up-1 {
		if err := d.linkEntries(filepath.Dir(dir), filepath.Base(dir)); err != nil {
			return nil, err
		}
	}
	return settings, os.WriteFile(d.path("config"), d.before, 0o600)
}

func (d *shadow) linkEntries(dir string, except ...string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(d.root, dir), 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !slices.Contains(except, entry.Name()) {
			if err := os.Symlink(path, filepath.Join(d.root, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveBack carries over what git did to the shadow itself and not through a
// link: a new folder, a HEAD replaced by a rename of the branch, shallow removed.
func (d *shadow) moveBack() error {
	entries, err := os.ReadDir(d.path(""))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.Type() != os.ModeSymlink && name != "config" && name != "config.worktree" && !strings.HasSuffix(name, ".lock") {
			err = errors.Join(err, move(d.path(name), filepath.Join(d.common, name)))
		}
	}
	if shallow := filepath.Join(d.common, "shallow"); !realpath.Exists(d.path("shallow")) && realpath.Exists(shallow) {
		err = errors.Join(err, os.Remove(shallow))
	}
	return err
}
