package gitshim

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nd7/helper/api"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// orAsk has the supervisor make a change that the profile has refused.
func (s *shim) orAsk(err error, c api.EntryChange) error {
	if errors.Is(err, os.ErrPermission) {
		return s.supervisor.Change(c)
	}
	return err
}

func (s *shim) makeDirs(dir string) error {
	if realpath.Exists(dir) {
		return nil
	}
	if err := s.makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	// Another command may have made it meanwhile.
	if err := s.orAsk(os.Mkdir(dir, 0o777), api.EntryChange{Op: api.MakeDir, Path: dir}); err != nil && !realpath.Exists(dir) {
		return err
	}
	return nil
}

func (s *shim) writeFile(file, content string, mode fs.FileMode) error {
	c := api.EntryChange{Op: api.WriteFile, Path: file, Content: []byte(content), Executable: mode&0o100 != 0}
	return s.orAsk(os.WriteFile(file, c.Content, mode), c)
}

func (s *shim) remove(p string) error {
	return s.orAsk(os.Remove(p), api.EntryChange{Op: api.RemoveEntry, Path: p})
}

// removeTree goes on past a refusal, so that one request names all that is in the way.
func (s *shim) removeTree(p string) error {
	var failed error
	if info, err := os.Lstat(p); err != nil {
		return nil
	} else if info.IsDir() {
		entries, _ := os.ReadDir(p) // removing it then fails
		// Until the last, the folder is a work tree.
		slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return lastness(a) - lastness(b) })
		for _, e := range entries {
			if failed == nil || lastness(e) == 0 {
				failed = errors.Join(failed, s.removeTree(filepath.Join(p, e.Name())))
			}
		}
	}
	if failed != nil {
		return failed
	}
	return s.remove(p)
}

func lastness(e fs.DirEntry) int {
	if e.Name() == ".git" {
		return 1
	}
	return 0
}

// checkOut fills a new work tree from its HEAD. Git would stop at the first folder
// that holds protected names, so those and what they hold are put there first.
func (s *shim) checkOut(tree string) (int, error) {
	there := []string{"-C", tree}
	if s.namesGitDir() { // otherwise these would reach a hook for nothing
		there = append(there, "--git-dir=.git", "--work-tree=.")
	}
	listing, born := s.ask(append(there, "ls-tree", "-r", "-z", "HEAD")...)
	if !born {
		return 0, nil
	}
	sparse, _ := s.ask(append(there, "config", "--type=bool", "core.sparseCheckout")...)
	var refused error
	var placed bool
	guards := policy.ProtectedNames()
	for line := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		inHolder, protected := guardedBy(guards, name)
		if !inHolder && !protected || !filepath.IsLocal(name) || sparse == "true" && strings.Contains(name, "/") {
			continue
		}
		file, fields := filepath.Join(tree, name), strings.Fields(about)
		err := s.makeDirs(filepath.Dir(file))
		if mode := map[string]fs.FileMode{"100644": 0o666, "100755": 0o777}[fields[0]]; err == nil && protected && mode != 0 {
			content, _ := s.output(append(there, "cat-file", "--filters", "--path="+name, fields[2])...)
			err, placed = s.writeFile(file, content, mode), true
		}
		refused = errors.Join(refused, err)
	}
	if placed { // git leaves alone a file that the index knows to be as it should be
		s.ask(append(there, "read-tree", "HEAD")...)
		s.ask(append(there, "update-index", "-q", "--refresh")...)
	}
	status, err := s.run(s.command(slices.Concat(s.globals, there, []string{"read-tree", "-u", "--reset", "--no-recurse-submodules", "HEAD"})))
	return status, errors.Join(refused, err)
}

// guardedBy reports whether a tracked path lies in a folder that holds protected names, and whether it has one.
func guardedBy(guards []policy.Guard, name string) (inHolder, protected bool) {
	name = "/" + strings.ToLower(name) + "/"
	for _, g := range guards {
		holder, _, _ := strings.Cut(g.Path, "/")
		if strings.Contains(name, holder) { // which spares most paths the rest
			inHolder = inHolder || strings.Contains(name, "/"+holder+"/")
			protected = protected || strings.Contains(name, "/"+strings.ToLower(g.Path)+"/")
		}
	}
	return inHolder, protected
}

// afterCheckOut runs the hook that git runs in a new clone or worktree.
func (s *shim) afterCheckOut(tree string) (int, error) {
	head, born := s.ask("-C", tree, "rev-parse", "--quiet", "--verify", "HEAD")
	hook, _ := s.ask("-C", tree, "rev-parse", "--path-format=absolute", "--git-path", "hooks/post-checkout")
	if !born || !realpath.Exists(hook) {
		return 0, nil
	}
	return s.run(s.command(slices.Concat(s.globals,
		[]string{"-C", tree, "hook", "run", "--ignore-missing", "post-checkout", "--", strings.Repeat("0", len(head)), head, "1"})))
}
