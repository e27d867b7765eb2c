package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// Fresh is how long what was read of a folder is believed. It bounds how late a
// repository or a core.hooksPath that the user adds comes to be protected, and
// spares a burst of writes from reading the same config for each.
const Fresh = 10 * time.Millisecond

// Repos finds repositories as writes come near them, so that a session need
// not search its project first.
type Repos struct {
	home, root  string
	globalFiles []string // the user's and the machine's git config
	bare        bool     // root was a git directory at the start, and is guarded as one whatever is taken out of it

	mu     sync.Mutex // guards the rest
	since  time.Time
	global config                   // what globalFiles held when known was begun
	known  map[string][]policy.Repo // by folder: the repositories at and above it
	trees  map[string][]string      // by git directory: its submodules' work trees, for as long as known holds
	own    map[string]bool          // what the session made: true for a git directory, false for another guarded entry

	configs memo[[]gitconfig.Setting]
	links   memo[[]string] // the names of those in a folder of hooks
}

// config is what a set of git config files makes git run or read.
type config struct {
	hooksPaths []string // as written: a relative one is from the work tree
	files      []string
	unread     bool // one of the files is there, and could not be read
	starved    bool // a file or a folder of hooks was not read, for want of a descriptor or of memory
}

func isShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// NewRepos returns a finder. globalFiles are the git config files outside any repository.
func NewRepos(root, home string, globalFiles []string) *Repos {
	return &Repos{
		home: home, root: root, globalFiles: globalFiles, bare: root != "" && IsGitDir(root, ""), own: map[string]bool{},
		configs: memo[[]gitconfig.Setting]{}, links: memo[[]string]{},
	}
}

// Around returns the repositories that bear on a write to target: those above
// it, and the project's own, whose hooks may be kept anywhere.
func (r *Repos) Around(target string) []policy.Repo {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.around(target)
}

func (r *Repos) around(target string) []policy.Repo {
	if now := time.Now(); r.known == nil || now.Sub(r.since) > Fresh {
		r.known, r.trees, r.since = map[string][]policy.Repo{}, nil, now
	}
	repos := r.at(path.Dir(target))
	if r.root != "" && !policy.Within(target, r.root) {
		repos = slices.Concat(repos, r.at(r.root))
	}
	return repos
}

func (r *Repos) at(dir string) []policy.Repo {
	repos, ok := r.known[dir]
	if ok {
		return repos
	}
	if dir != "/" {
		repos = slices.Clip(r.at(path.Dir(dir)))
	} else {
		r.global = config{}
		for _, file := range r.globalFiles {
			r.read(&r.global, "/", file)
		}
		// Every repository obeys these, one that is not made yet too.
		repos = []policy.Repo{{GitDir: "/.git", Runs: r.runs(&r.global, "")}}
	}
	if gitDir := GitDirOf(dir); gitDir != "" {
		repos = append(repos, r.describe(gitDir, dir)...)
	}
	if path.Base(dir) != ".git" && (r.own[dir] || r.bare && dir == r.root || IsGitDir(dir, "")) {
		repos = append(repos, r.describe(dir, dir)...)
	}
	r.known[dir] = repos
	return repos
}

// IsGitDir reports whether git would take dir for a git directory, were the
// entry called adding in it too.
func IsGitDir(dir, adding string) bool {
	has := func(name string) bool { return strings.EqualFold(name, adding) || realpath.Exists(dir+"/"+name) }
	return has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

// RunsIn returns what the git directory would make git run, were workTree its work tree.
func (r *Repos) RunsIn(gitDir, workTree string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.around(workTree) // which reads the user's own config
	return r.describe(gitDir, workTree)[0].Runs
}

func (r *Repos) describe(gitDir, workTree string) []policy.Repo {
	common := commonDirOf(gitDir)
	c := config{hooksPaths: append(slices.Clone(r.global.hooksPaths), common+"/hooks"), starved: r.global.starved}
	r.read(&c, common, "config")
	r.read(&c, gitDir, "config.worktree")
	if owner := OwnerOf(gitDir); owner != "" && common == gitDir { // its commondir is yet to be written
		r.read(&c, owner, "config")
	}
	// What lies in the git directory has finer rules, which let git init work.
	runs := slices.DeleteFunc(r.runs(&c, workTree), func(p string) bool {
		return p == common+"/hooks" || p == common+"/config" || p == gitDir+"/config.worktree"
	})
	// It may name anything, and its owner can open it again. A stranger's is not the session's to shut.
	var st syscall.Stat_t
	if c.starved || c.unread && (syscall.Lstat(common, &st) != nil || int(st.Uid) == os.Geteuid()) {
		runs = append(runs, workTree)
	}
	repos := []policy.Repo{{GitDir: gitDir, Runs: runs, Own: r.own[gitDir]}}
	if common != gitDir {
		repos = append(repos, policy.Repo{GitDir: common, Own: r.own[common]})
	}
	return repos
}

// read adds a config file and all that it includes, under whatever condition.
func (r *Repos) read(c *config, dir, name string) {
	file, links := r.resolve(dir, name)
	if slices.Contains(c.files, file) {
		return
	}
	c.files = append(append(c.files, links...), file)
	settings, err := r.configs.of(file, os.O_RDONLY, time.Now(), settingsIn)
	errno, failed := errors.AsType[syscall.Errno](err)
	c.unread = c.unread || failed && errno != syscall.ENOENT && errno != syscall.ENOTDIR
	c.starved = c.starved || isShortage(err)
	for _, s := range settings {
		switch {
		case s.Value == "":
		case s.Key() == "core.hookspath":
			c.hooksPaths = append(c.hooksPaths, r.expand(s.Value))
		case s.Name == "path" && (s.Section == "include" || s.Section == "includeif"):
			// It is relative to where the file was named, wherever a link there leads.
			named, _ := path.Split(name)
			beside, _ := r.resolve(dir, named)
			r.read(c, beside, s.Value)
		}
	}
}

func (r *Repos) resolve(dir, p string) (resolved string, links []string) {
	if rest, ok := strings.CutPrefix(r.expand(p), r.home+"/"); ok { // which has no links
		return realpath.From(r.home, strings.TrimLeft(rest, "/"))
	}
	return realpath.From(dir, p)
}

func (r *Repos) expand(p string) string {
	if rest, ok := strings.CutPrefix(p, "~/"); ok {
		return r.home + "/" + rest
	}
	return p
}

// runs lists c's files, its hook folders, and whatever links in those lead to.
func (r *Repos) runs(c *config, workTree string) []string {
	all := slices.Clone(c.files)
	for _, hooks := range c.hooksPaths {
		if workTree == "" && !path.IsAbs(hooks) {
			continue
		}
		dir, links := realpath.From(workTree, hooks)
		all = append(append(all, links...), dir)
		if path.Base(dir) == "_" { // husky's stubs run the scripts in the folder above
			all = append(all, path.Dir(dir))
		}
		names, err := r.links.of(dir, syscall.O_DIRECTORY, time.Now(), linksIn)
		c.starved = c.starved || isShortage(err)
		for _, name := range names {
			target, links := realpath.From(dir, name)
			all = append(append(all, links[min(1, len(links)):]...), target)
		}
	}
	return slices.DeleteFunc(all, func(p string) bool { return p == os.DevNull })
}

// settingsIn is readConfig for a file that is open.
func settingsIn(file *os.File) ([]gitconfig.Setting, error) {
	data, err := realpath.ReadAll(file, gitconfig.MaxSize)
	settings, _ := gitconfig.Parse(data)
	return settings, err
}

func linksIn(dir *os.File) (names []string, err error) {
	entries, err := dir.ReadDir(-1)
	for _, e := range entries {
		if e.Type()&fs.ModeSymlink != 0 {
			names = append(names, e.Name())
		}
	}
	slices.Sort(names)
	return names, err
}
