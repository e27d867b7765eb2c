package gitshim

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

const (
	statusFatal     = 128 // as git's own
	statusCannotRun = 127
)

// errPlain says that git needs no help, or can best explain what is wrong.
var errPlain = errors.New("run git as it is")

// A Supervisor does for the shim what the profile refuses and the rules allow.
type Supervisor struct {
	// Save must write after to file, an absolute path with no links in its folder,
	// if the change is harmless and the file still holds before (nil if absent).
	Save   func(file string, before, after []byte) error
	Change func(api.EntryChange) error
}

type shim struct {
	git        string
	supervisor Supervisor

	// The command line, with aliases expanded.
	globals []string
	name    string
	args    arguments

	signals chan os.Signal
	killed  syscall.Signal // what ended git, if a signal did
}

// Main runs realGit with args, which leave out the program's name, and returns
// the status to exit with. It may instead replace the process with git, or end
// it by the signal that ended git.
func Main(realGit string, args []string, supervisor Supervisor) (status int) {
	s := &shim{git: realGit, supervisor: supervisor}
	args = s.resolve(args)
	status, err := s.dispatch()
	s.releaseSignals()
	if errors.Is(err, errPlain) {
		err = syscall.Exec(realGit, append([]string{realGit}, args...), os.Environ())
		status, err = statusCannotRun, fmt.Errorf("run %s: %w", realGit, err)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "nd7:", safetext.Line(err.Error()))
		if errors.Is(err, errNotSaved) {
			fmt.Fprintln(os.Stderr, "hint: a session may set only harmless keys, such as remotes, upstream branches and user.name; "+
				"pass another setting for one command with git -c, or set it outside the session")
		}
		if status == 0 {
			status = statusFatal
		}
	}
	s.dieAsGitDid()
	return status
}

func (s *shim) dispatch() (int, error) {
	switch {
	case s.name == "init":
		return s.initialize()
	case s.name == "clone":
		return s.clone()
	case s.name == "worktree":
		return s.worktree()
	case s.name == "submodule":
		return s.submodule()
	case s.isHuskyAgain():
		return 1, errors.New("husky's hooks are installed already, and a session cannot write them again")
	case s.inWritableRepository() || !s.mayWriteConfig():
		return 0, errPlain
	}
	return s.inShadow()
}

// again runs another command as the shim would, with the same global options.
func (s *shim) again(args ...string) (int, error) {
	s.holdSignals()
	inner := &shim{git: s.git, supervisor: s.supervisor, signals: s.signals}
	inner.split(slices.Concat(s.globals, args))
	status, err := inner.dispatch()
	if errors.Is(err, errPlain) {
		status, err = inner.run(inner.command(inner.commandLine()))
	}
	s.killed = cmp.Or(s.killed, inner.killed)
	return status, err
}

// isHuskyAgain reports whether npm install's prepare step is about to write husky's
// stubs anew. If this first step fails, husky leaves them and lets the install go on.
func (s *shim) isHuskyAgain() bool {
	if s.name != "config" || len(s.args) != 2 || s.args[0] != "core.hooksPath" || os.Getenv("npm_lifecycle_event") == "" || s.inWritableRepository() {
		return false
	}
	present, _ := s.ask("config", "core.hooksPath")
	return present == s.args[1] && strings.HasSuffix(present, "/_") && realpath.Exists(s.locate(present+"/h"))
}

// inWritableRepository settles the common case without starting a process.
func (s *shim) inWritableRepository() bool {
	if s.namesGitDir() {
		return false
	}
	for dir := s.locate("."); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if info, err := os.Lstat(gitDir); err == nil {
			return info.IsDir() && writable(gitDir)
		}
	}
	return false
}

// writable reports whether git can write the config in gitDir by itself. It goes
// by the path first, since a trial that failed could show up as a denial.
func writable(gitDir string) bool {
	parts := strings.Split(gitDir, "/")
	dotGit := slices.IndexFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") })
	folders := policy.DependencyFolders()
	exempt := dotGit < 0 || slices.ContainsFunc(parts[:dotGit], func(part string) bool { return slices.Contains(folders, part) })
	if tmp := os.Getenv("TMPDIR"); !exempt && (tmp == "" || !policy.Within(gitDir, realpath.Of(tmp))) {
		return false
	}
	const mayWrite = 2 // W_OK
	err := syscall.Access(filepath.Join(gitDir, "config"), mayWrite)
	return err == nil || errors.Is(err, os.ErrNotExist)
}

// locate returns the real path that git would mean by path, after each -C.
func (s *shim) locate(path string) string {
	dir, _ := syscall.Getwd() // if it is gone, git says so
	for i := 0; i < len(s.globals); i += globalLength(s.globals[i]) {
		if s.globals[i] == "-C" {
			dir = realpath.Of(under(dir, s.globals[i+1]))
		}
	}
	return realpath.Of(under(dir, path))
}

// under does not clean the path, since .. after a link is not lexical.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// scratch makes a folder in TMPDIR. From here on a signal must not stop the
// shim before it has put things where they belong.
func (s *shim) scratch() (string, error) {
	s.holdSignals()
	tmp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(realpath.Of(tmp), "nd7-git-")
}
