package gitshim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nd7/sandbox/internal/realpath"
)

// worktree serves the commands that write or remove a linked worktree's pointers.
// Whatever git would refuse is left to git, which then changes nothing and says why.
func (s *shim) worktree() (int, error) {
	if len(s.args) == 0 || !slices.Contains([]string{"add", "remove", "move", "prune"}, s.args[0]) {
		return 0, errPlain
	}
	flags, operands, options := s.args[1:].split("bB", "reason", "expire")
	common, found := s.ask("rev-parse", "--path-format=absolute", "--git-common-dir")
	switch verb := s.args[0]; {
	case !found || flags.has("h", "help") || writable(common):
	case verb == "add" && len(operands) > 0:
		return s.addWorktree(common, flags, operands, options)
	case verb == "remove" && len(operands) == 1:
		return 0, s.removeWorktree(common, flags, operands[0])
	case verb == "move" && len(operands) == 2:
		return 0, s.moveWorktree(common, flags, operands[0], s.locate(operands[1]))
	case verb == "prune" && len(operands) == 0 && !flags.has("n", "dry-run"):
		return 0, s.pruneWorktrees(common, flags, options)
	}
	return 0, errPlain
}

// addWorktree has git make an empty one in TMPDIR, under a shadow, and puts that in place.
func (s *shim) addWorktree(common string, flags arguments, operands, options []string) (int, error) {
	tree := s.locate(operands[0])
	if entries, err := os.ReadDir(tree); len(entries) > 0 || err != nil && realpath.Exists(tree) || linkedAt(common, tree) != "" {
		return 0, errPlain
	}
	// First, so that a refusal leaves no branch behind.
	isNew := !realpath.Exists(tree)
	if err := s.makeDirs(tree); err != nil {
		return 0, err
	}
	if !flags.has("", "orphan") {
		options = append(options, "--no-checkout")
	}
	status, err := s.shadowed(shadowing{
		prepare: func(d *shadow) error {
			s.args = slices.Concat([]string{"add"}, options, []string{"--", filepath.Join(d.root, "tree", filepath.Base(tree))}, operands[1:])
			_ = os.Remove(d.path("worktrees")) // the link, if there are any
			if !realpath.Exists(common + "/worktrees") {
				return nil
			}
			return d.linkEntries(common + "/worktrees")
		},
		finish: func(d *shadow) error {
			defer os.RemoveAll(d.path("worktrees"))
			entries, _ := os.ReadDir(d.path("worktrees"))
			for _, e := range entries {
				if e.IsDir() {
					return s.installWorktree(d.path("worktrees/"+e.Name()), common+"/worktrees/"+e.Name(), tree)
				}
			}
			return nil
		},
	})
	if status != 0 || err != nil {
		if isNew {
			_ = os.Remove(tree) // an empty folder that stays does no harm
		}
		return status, err
	}
	if flags.has("", "no-checkout", "orphan") {
		return 0, nil
	}
	if status, err = s.checkOut(tree); status == 0 && err == nil { // and git says where HEAD is
		status, err = s.again(append([]string{"-C", tree, "reset", "--hard", "--no-recurse-submodules"}, quietly(flags)...)...)
	}
	if status != 0 || err != nil {
		return status, err
	}
	return s.afterCheckOut(tree)
}

func quietly(flags arguments) []string {
	if flags.has("q", "quiet") {
		return []string{"--quiet"}
	}
	return nil
}

func (s *shim) installWorktree(built, gitDir, tree string) error {
	err := s.makeDirs(gitDir)
	for _, pointer := range [][2]string{{gitDir + "/gitdir", tree + "/.git"}, {tree + "/.git", "gitdir: " + gitDir}, {gitDir + "/commondir", "../.."}} {
		if err == nil {
			err = s.writeFile(pointer[0], pointer[1]+"\n", 0o666)
		}
	}
	if err == nil {
		err = s.moveEntries(built, gitDir, "gitdir", "commondir")
	}
	if err != nil {
		return errors.Join(err, s.removeTree(gitDir))
	}
	return nil
}

// linkedAt returns the git directory of the linked worktree at tree, or "".
func linkedAt(common, tree string) string {
	entries, _ := os.ReadDir(common + "/worktrees") // there may be none
	for _, e := range entries {
		if gitDir := common + "/worktrees/" + e.Name(); treeOf(gitDir) == tree {
			return gitDir
		}
	}
	return ""
}

func treeOf(gitDir string) string {
	pointer, err := os.ReadFile(gitDir + "/gitdir")
	if err != nil {
		return ""
	}
	return filepath.Dir(realpath.Of(under(gitDir, strings.TrimSuffix(string(pointer), "\n"))))
}

// findWorktree takes the end of a path if that fits one alone, as git does, and else the path. A locked one takes force twice.
func (s *shim) findWorktree(common string, flags arguments, name string) (gitDir, tree string) {
	entries, _ := os.ReadDir(common + "/worktrees")
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return !strings.HasSuffix(treeOf(common+"/worktrees/"+e.Name()), "/"+name)
	})
	if gitDir = linkedAt(common, s.locate(name)); len(entries) == 1 {
		gitDir = common + "/worktrees/" + entries[0].Name()
	}
	forces := strings.Count(strings.ReplaceAll(strings.Join(flags, ""), "--force", "f"), "f")
	if gitDir == "" || realpath.Exists(gitDir+"/locked") && forces < 2 {
		return "", ""
	}
	return gitDir, treeOf(gitDir)
}

func (s *shim) removeWorktree(common string, flags arguments, name string) error {
	gitDir, tree := s.findWorktree(common, flags, name)
	if gitDir == "" || realpath.Exists(tree) && !realpath.Exists(tree+"/.git") {
		return errPlain
	}
	if realpath.Exists(tree) && !flags.has("f", "force") {
		if changes, ok := s.ask("-C", tree, "status", "--porcelain", "--ignore-submodules=none"); !ok || changes != "" || realpath.Exists(gitDir+"/modules") {
			return errPlain
		}
	}
	if err := s.removeTree(tree); err != nil {
		return err
	}
	return s.forget(gitDir)
}

func (s *shim) forget(gitDir string) error {
	err := s.removeTree(gitDir)
	if left, _ := os.ReadDir(filepath.Dir(gitDir)); err == nil && len(left) == 0 {
		err = s.remove(filepath.Dir(gitDir))
	}
	return err
}

func (s *shim) moveWorktree(common string, flags arguments, name, to string) error {
	gitDir, tree := s.findWorktree(common, flags, name)
	if info, err := os.Stat(to); err == nil && info.IsDir() {
		to = filepath.Join(to, filepath.Base(tree))
	}
	if gitDir == "" || realpath.Exists(to) || !realpath.Exists(tree+"/.git") || realpath.Exists(gitDir+"/modules") || linkedAt(common, to) != "" {
		return errPlain
	}
	if err := os.Rename(tree, to); err != nil {
		return err
	}
	if err := s.writeFile(gitDir+"/gitdir", to+"/.git\n", 0o666); err != nil {
		return errors.Join(err, os.Rename(to, tree))
	}
	return s.writeFile(to+"/.git", "gitdir: "+gitDir+"\n", 0o666) // it may have been relative
}

func (s *shim) pruneWorktrees(common string, flags arguments, options []string) error {
	dryRun := s.command(slices.Concat(s.globals, []string{"worktree", "prune", "--dry-run"}, options))
	dryRun.Env, dryRun.Stdout, dryRun.Stderr = append(os.Environ(), "LC_ALL=C"), nil, nil
	said, err := dryRun.CombinedOutput()
	if err != nil {
		return errPlain
	}
	for line := range strings.Lines(string(said)) {
		rest, stale := strings.CutPrefix(line, "Removing worktrees/")
		if name, _, _ := strings.Cut(rest, ": "); stale && filepath.IsLocal(name) {
			if flags.has("v", "verbose") {
				fmt.Fprint(os.Stderr, line)
			}
			err = errors.Join(err, s.forget(common+"/worktrees/"+name))
		}
	}
	return err
}
