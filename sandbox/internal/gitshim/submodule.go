package gitshim

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nd7/helper/safetext"
	"nd7/sandbox/internal/realpath"
)

// A module is a submodule. Its paths are absolute.
type module struct{ name, tree, gitDir, commit string }

func (s *shim) submodule() (int, error) {
	flags, operands, options := s.args.split("bj", "branch", "name", "reference", "depth", "jobs", "filter", "ref-format")
	if len(operands) == 0 || flags.has("h", "help") || s.inWritableRepository() {
		return 0, errPlain
	}
	switch verb, paths := operands[0], operands[1:]; {
	case verb == "init":
		return s.inShadow()
	case verb == "add" && len(paths) > 0:
		return s.addModule(flags, options, paths)
	case verb == "update":
		return s.updateModules(flags, options, paths)
	case verb == "deinit" && (len(paths) > 0) != flags.has("", "all"):
		return s.deinitModules(flags, paths)
	}
	return 0, errPlain
}

func (s *shim) moduleAt(name, tree string) module {
	gitDir, _ := s.ask("rev-parse", "--path-format=absolute", "--git-path", "modules/"+name)
	return module{name: name, tree: tree, gitDir: gitDir}
}

// modules lists the submodules that the paths take in.
func (s *shim) modules(paths []string) (all []module) {
	top, _ := s.ask("rev-parse", "--show-toplevel")
	declared, _ := s.ask("config", "-z", "--file", top+"/.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	names := map[string]string{}
	for setting := range strings.SplitSeq(declared, "\x00") {
		key, path, _ := strings.Cut(setting, "\n")
		names[path] = strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
	}
	if len(paths) == 0 {
		paths = []string{":/"}
	}
	index, _ := s.ask(append([]string{"ls-files", "-z", "--stage", "--full-name", "--"}, paths...)...)
	for line := range strings.SplitSeq(index, "\x00") {
		about, path, _ := strings.Cut(line, "\t")
		if commit, ok := strings.CutPrefix(about, "160000 "); ok && filepath.IsLocal(names[path]) && strings.HasSuffix(commit, " 0") {
			m := s.moduleAt(names[path], filepath.Join(top, path))
			m.commit = strings.TrimSuffix(commit, " 0")
			all = append(all, m)
		}
	}
	return all
}

// valueOf returns what the last of the options with one of the names was given.
func valueOf(options []string, names ...string) (value string) {
	for i, option := range options {
		if name, joined, ok := strings.Cut(option, "="); ok && slices.Contains(names, name) {
			value = joined
		} else if slices.Contains(names, option) && i+1 < len(options) {
			value = options[i+1]
		}
	}
	return value
}

// connect clones a submodule unless its git directory is there already, and fills its work tree.
func (s *shim) connect(m module, url string, flags arguments, options []string) (int, error) {
	if !realpath.Exists(m.gitDir + "/HEAD") {
		clone := slices.Concat(s.globals, []string{"clone", "--no-checkout", "--no-single-branch"}, quietly(flags))
		for _, names := range [][]string{{"--depth"}, {"--filter"}, {"--reference"}, {"--branch", "-b"}} {
			if value := valueOf(options, names...); value != "" {
				clone = append(clone, names[0]+"="+value)
			}
		}
		_, status, err := s.stage(m.gitDir, nil, func(dir string) (int, error) {
			cmd := s.command(append(clone, "--", url, dir))
			// The URL may be a stranger's, so it has no more trust than git gives it.
			cmd.Env, cmd.Stderr = append(os.Environ(), "GIT_PROTOCOL_FROM_USER=0"), renamer{from: dir, to: safetext.Line(m.tree)}
			return s.run(cmd)
		})
		if status != 0 || err != nil {
			return status, err
		}
	}
	way, _ := filepath.Rel(m.tree, m.gitDir) // both are absolute
	if err := s.makeDirs(m.tree); err != nil {
		return 0, err
	}
	if err := s.writeFile(m.tree+"/.git", "gitdir: "+way+"\n", 0o666); err != nil {
		return 0, err
	}
	if m.commit != "" { // if it is yet to be fetched, git submodule update sees to that
		s.ask("-C", m.tree, "update-ref", "--no-deref", "HEAD", m.commit)
	}
	return s.checkOut(m.tree)
}

// setWorkTree sets or unsets core.worktree, which git writes anew at each update if it is there.
func (s *shim) setWorkTree(m module, set bool) error {
	file := m.gitDir + "/config"
	if _, isSet := s.ask("config", "--file", file, "core.worktree"); isSet == set || !realpath.Exists(file) || realpath.Exists(m.tree+"/.git/HEAD") {
		return nil
	}
	change := []string{"--unset", "core.worktree"}
	if way, err := filepath.Rel(m.gitDir, m.tree); set && err == nil {
		change = []string{"core.worktree", way}
	}
	return s.editConfig(file, change...)
}

func (s *shim) addModule(flags arguments, options, operands []string) (int, error) {
	top, _ := s.ask("rev-parse", "--show-toplevel")
	tree := s.locate(append(operands, cloneName(operands[0], false))[1])
	path, inside := strings.CutPrefix(tree, top+"/")
	m := s.moduleAt(cmp.Or(valueOf(options, "--name"), path), tree)
	if realpath.Exists(tree) || !inside || !filepath.IsLocal(m.name) || realpath.Exists(m.gitDir) && !flags.has("f", "force") {
		return s.inShadow()
	}
	if status, err := s.connect(m, s.moduleURL(operands[0], top), flags, options); status != 0 || err != nil {
		return status, err
	}
	if err := s.setWorkTree(m, true); err != nil {
		return 0, err
	}
	return s.inShadow() // in which git adds what it finds there
}

// moduleURL resolves one that is relative to the superproject's.
func (s *shim) moduleURL(url, top string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	branch, _ := s.ask("symbolic-ref", "--quiet", "--short", "HEAD")
	remote, _ := s.ask("config", "branch."+branch+".remote")
	base, _ := s.ask("config", "remote."+cmp.Or(remote, "origin")+".url")
	if !strings.Contains(base, ":") {
		return filepath.Join(under(top, base), url)
	}
	base = strings.TrimSuffix(base, "/") + "/"
	for url = filepath.Clean(url); strings.HasPrefix(url, "../"); url = url[len("../"):] {
		base = base[:strings.LastIndexAny(strings.TrimSuffix(base, "/"), "/:")+1]
	}
	return base + url
}

func (s *shim) updateModules(flags arguments, options, paths []string) (status int, err error) {
	if flags.has("", "init") {
		if status, err = s.again(slices.Concat([]string{"submodule"}, quietly(flags), []string{"init", "--"}, paths)...); status != 0 || err != nil {
			return status, err
		}
	}
	var connected []module
	for _, m := range s.modules(paths) {
		url, registered := s.ask("config", "submodule."+m.name+".url")
		how, _ := s.ask("config", "submodule."+m.name+".update")
		if entries, _ := os.ReadDir(m.tree); registered && how != "none" && len(entries) == 0 && status == 0 && err == nil {
			status, err = s.connect(m, url, flags, options)
		}
		if realpath.Exists(m.tree + "/.git") {
			connected, err = append(connected, m), errors.Join(err, s.setWorkTree(m, false))
		}
	}
	if status == 0 && err == nil {
		own := slices.DeleteFunc(slices.Clone(options), func(o string) bool { return o == "--init" || o == "--recursive" })
		s.holdSignals()
		status, err = s.run(s.command(slices.Concat(s.globals, []string{"submodule", "update"}, own, []string{"--"}, paths)))
	}
	for _, m := range connected {
		err = errors.Join(err, s.setWorkTree(m, true))
	}
	for _, m := range connected {
		if flags.has("", "recursive") && realpath.Exists(m.tree+"/.gitmodules") && status == 0 && err == nil {
			status, err = s.again(slices.Concat([]string{"-C", m.tree, "submodule", "update"}, options)...)
		}
	}
	return status, err
}

func (s *shim) deinitModules(flags arguments, paths []string) (int, error) {
	for _, m := range s.modules(paths) {
		if !realpath.Exists(m.tree+"/.git") || realpath.Exists(m.tree+"/.git/HEAD") {
			continue
		}
		if _, clean := s.ask("rm", "--quiet", "--dry-run", "--", m.tree); !clean && !flags.has("f", "force") {
			break // git stops there too, and says why
		}
		if err := s.removeTree(m.tree); err != nil {
			return 0, err
		}
		if err := s.setWorkTree(m, false); err != nil {
			return 0, err
		}
		if shown, err := filepath.Rel(s.locate("."), m.tree); err == nil && !flags.has("q", "quiet") {
			fmt.Printf("Cleared directory '%s'\n", safetext.Line(shown))
		}
	}
	return s.inShadow()
}
