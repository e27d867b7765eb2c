package darwin

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/project"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// maxMade bounds the repositories that a session may remove again, since each is a rule in its profiles.
const maxMade = 100

// bareRepos finds those directly in the project. A profile knows any other git
// directory by its name, and a deeper search would slow each command.
func bareRepos(set *rules.Set) (repos []policy.Repo) {
	entries, _ := os.ReadDir(set.Root()) // there may be no project
	for _, e := range entries {
		if dir := set.Root() + "/" + e.Name(); e.IsDir() && e.Name() != ".git" && project.IsGitDir(dir, "") {
			around := set.Repos().Around(dir + "/config")
			repos = append(repos, slices.DeleteFunc(slices.Clone(around), func(r policy.Repo) bool { return r.GitDir != dir })...)
		}
	}
	return repos
}

// madeRepos are the git directories that the supervisor made for the session. A
// profile cannot tell mkdir from moving a full folder in, so it refuses both.
type madeRepos struct {
	changing sync.Mutex // held from the check of one of git's steps until it is taken

	mu      sync.Mutex // guards the rest
	dirs    map[string]fs.FileInfo
	written map[[sha256.Size]byte]bool // the names and contents of the files that passed a check
}

// maxWritten bounds those. One more is reported as if it had come in a moved folder.
const maxWritten = 10_000

func (m *madeRepos) wrote(name string, content []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.written == nil {
		m.written = map[[sha256.Size]byte]bool{}
	}
	if len(m.written) < maxWritten {
		m.written[sha256.Sum256(append([]byte(name+"/"), content...))] = true
	}
}

func (m *madeRepos) hasWritten(name string, content []byte) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.written[sha256.Sum256(append([]byte(name+"/"), content...))]
}

// add makes an empty git directory and its hooks folder, unless the first is there already.
func (m *madeRepos) add(set *rules.Set, gitDir string) error {
	for _, dir := range []string{gitDir, gitDir + "/hooks"} {
		err := error(unix.EPERM)
		if set.Decide(policy.Query{Kind: policy.Write, Target: dir, Object: policy.Dir, Change: policy.Create}).Allowed {
			err = makeDir(dir)
		}
		if errors.Is(err, fs.ErrExist) {
			return nil
		} else if err != nil {
			return &fs.PathError{Op: "mkdir", Path: dir, Err: err}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	info, err := os.Lstat(gitDir)
	if err == nil && len(m.dirs) < maxMade {
		if m.dirs == nil {
			m.dirs = map[string]fs.FileInfo{}
		}
		m.dirs[gitDir] = info
		set.Repos().SetOwn(gitDir, true)
	}
	return err
}

func makeDir(dir string) error {
	parent, err := realpath.OpenNoLinks(path.Dir(dir))
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return unix.Mkdirat(parent, path.Base(dir), 0o777)
}

// standing returns those that are still in place, and forgets the others.
func (m *madeRepos) standing(set *rules.Set) (repos []policy.Repo) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for gitDir, made := range m.dirs {
		if info, err := os.Lstat(gitDir); err == nil && os.SameFile(info, made) {
			repos = append(repos, policy.Repo{GitDir: gitDir, Own: true})
		} else {
			delete(m.dirs, gitDir)
			set.Repos().SetOwn(gitDir, false)
		}
	}
	return repos
}
