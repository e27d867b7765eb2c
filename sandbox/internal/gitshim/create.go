package gitshim

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"nd7/helper/safetext"
	"nd7/sandbox/internal/realpath"
)

func (s *shim) initialize() (int, error) {
	flags, operands, options := s.args.split("b", "template", "separate-git-dir", "object-format", "ref-format", "initial-branch")
	if len(operands) > 1 || flags.has("h", "help", "separate-git-dir") {
		return 0, errPlain
	}
	if s.namesGitDir() {
		return s.inShadow()
	}
	gitDir := gitDirIn(s.locate(append(operands, ".")[0]), flags)
	if info, err := os.Stat(gitDir); err == nil && !info.IsDir() || realpath.Exists(gitDir+"/HEAD") || realpath.Exists(gitDir+"/config") {
		return s.inShadow("--git-dir", gitDir)
	}
	if writable(gitDir) {
		return 0, errPlain
	}
	var message bytes.Buffer
	built, status, err := s.stage(gitDir, flags, func(dir string) (int, error) {
		cmd := s.command(slices.Concat(s.globals, []string{"init"}, options, []string{"--", dir}))
		cmd.Stdout = &message
		return s.run(cmd)
	})
	if status == 0 && err == nil {
		fmt.Print(strings.Replace(message.String(), built, gitDir, 1))
	}
	return status, err
}

func (s *shim) clone() (int, error) {
	flags, operands, options := s.args.split("objuc", "origin", "branch", "revision", "upload-pack", "template", "reference-if-able",
		"separate-git-dir", "depth", "shallow-since", "shallow-exclude", "config", "server-option", "filter", "jobs", "bundle-uri", "ref-format")
	if len(operands) == 0 || len(operands) > 2 || flags.has("h", "help", "separate-git-dir") {
		return 0, errPlain
	}
	bare := isBare(flags)
	if len(operands) == 1 {
		operands = append(operands, cloneName(operands[0], bare))
	}
	top := s.locate(operands[1])
	gitDir := gitDirIn(top, flags)
	if entries, err := os.ReadDir(top); len(entries) > 0 || err != nil && realpath.Exists(top) || operands[1] == "" || writable(gitDir) {
		return 0, errPlain
	}
	own := []string{"clone", "--no-checkout"}
	if !flags.has("q", "quiet") && term.IsTerminal(int(os.Stderr.Fd())) {
		own = append(own, "--progress") // git sees a pipe
	}
	_, status, err := s.stage(gitDir, flags, func(dir string) (int, error) {
		cmd := s.command(slices.Concat(s.globals, own, options, []string{"--", operands[0], dir}))
		cmd.Stderr = renamer{from: dir, to: safetext.Line(operands[1])}
		return s.run(cmd)
	})
	if status != 0 || err != nil || bare || flags.has("n", "no-checkout") {
		return status, err
	}
	if status, err = s.checkOut(top); status == 0 && err == nil {
		status, err = s.afterCheckOut(top)
	}
	if status != 0 || err != nil || !flags.has("", "recurse-submodules", "recursive") {
		return status, err
	}
	return s.again(slices.Concat([]string{"-C", top, "submodule", "update", "--init", "--recursive"}, quietly(flags))...)
}

func isBare(flags arguments) bool { return flags.has("", "bare", "mirror") }

func gitDirIn(top string, flags arguments) string {
	if isBare(flags) {
		return top
	}
	return realpath.Of(filepath.Join(top, ".git"))
}

// cloneName is the folder that git clones source into when it is given none.
func cloneName(source string, bare bool) string {
	name := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(source, "/ "), "/.git"), "/")
	name = name[strings.LastIndexAny(name, "/:")+1:]
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		name = strings.TrimSuffix(name, ".bundle")
	}
	if name = strings.TrimSuffix(name, ".git"); bare {
		return name + ".git"
	}
	return name
}

// stage has build make a repository in a folder in TMPDIR, and moves its git
// directory, whose path it returns, to gitDir.
func (s *shim) stage(gitDir string, flags arguments, build func(dir string) (int, error)) (built string, status int, err error) {
	dir, err := s.scratch()
	if err != nil {
		return "", 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// Git makes the folder, so that it has the mode that git would give it.
	top := filepath.Join(dir, "repository")
	if status, err = build(top); status != 0 || err != nil {
		return "", status, err
	}
	built = gitDirIn(top, flags)
	return built, 0, s.install(built, gitDir)
}

// install saves config first, so that a refusal leaves nothing behind, and moves
// HEAD last, since that is what makes the folder a repository.
func (s *shim) install(built, gitDir string) error {
	config, err := os.ReadFile(filepath.Join(built, "config"))
	if err != nil {
		return err
	}
	var made []string
	for dir := gitDir; !realpath.Exists(dir); dir = filepath.Dir(dir) {
		made = append(made, dir)
	}
	// Where the sandbox refuses a folder called .git, saving config makes it.
	if filepath.Base(gitDir) != ".git" {
		err = s.makeDirs(gitDir)
	} else if err = s.makeDirs(filepath.Dir(gitDir)); err == nil {
		_ = os.Mkdir(gitDir, 0o777)
	}
	if err != nil {
		return err
	}
	if err := s.saveConfig(filepath.Join(gitDir, "config"), nil, config, filepath.Join(built, "config")); err != nil {
		for _, dir := range made {
			_ = os.Remove(dir) // an empty folder that stays does no harm
		}
		return err
	}
	return s.moveEntries(built, gitDir, "config")
}

// moveEntries fills a git directory from one in TMPDIR.
func (s *shim) moveEntries(built, gitDir string, except ...string) error {
	entries, err := os.ReadDir(built)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		var failed error
		switch name, from, to := entry.Name(), filepath.Join(built, entry.Name()), filepath.Join(gitDir, entry.Name()); {
		case name == "HEAD" || slices.Contains(except, name):
		case name == "hooks": // one from a template is refused, and the repository is whole without it
			err = errors.Join(s.makeDirs(to), move(from, to))
		case name == "config.worktree":
			failed = s.saveCopy(from, to, nil)
		default:
			failed = move(from, to)
		}
		if failed != nil {
			return failed
		}
	}
	return errors.Join(err, move(filepath.Join(built, "HEAD"), filepath.Join(gitDir, "HEAD")))
}
