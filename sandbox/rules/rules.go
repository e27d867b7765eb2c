// Package rules gathers the policy of one session from the defaults, the
// user's config, stored grants, flags and live changes, and gives Decide the
// facts of the file system that it cannot read for itself.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/store"
	"nd7/sandbox/agents"
	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/project"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// Options say whose rules to load.
type Options struct {
	Dirs paths.Dirs
	// Project is the folder that the user named, or "" to find it from the current one.
	Project string
	// Anywhere gives the rules with no project where there is none to be found.
	Anywhere bool
	Agent    string // an adapter's name, or ""
	Flags    []policy.Rule
	// SessionDir is the running session's folder under TempRoot, if there is a session.
	SessionDir string
	// Fold matches paths without regard to letter case or Unicode form. On macOS that is always so.
	Fold bool
}

// A Set is the rules of one session. It is safe for concurrent use.
type Set struct {
	opts    Options
	home    string
	project project.Project
	repos   *project.Repos
	config  []policy.Entry
	pinned  []string // the paths that the config names, for any project

	current atomic.Pointer[snapshot]

	mu       sync.Mutex // guards the rest, and orders the stores to current
	defaults defaults
	stored   []policy.Entry
	session  []policy.Rule // from flags and live changes
}

// A snapshot is the policy as it stands until the first of its rules lapses.
type snapshot struct {
	defaults
	policy policy.Policy
	until  int64
}

// Load reads the rules for the current folder.
func Load(o Options) (*Set, error) {
	if o.Agent != "" && agents.Named(o.Agent) == nil {
		return nil, api.Failf("nd7 has an adapter for claude; any other program runs with the default policy", "there is no agent called %q", o.Agent)
	}
	s := &Set{opts: o, home: realpath.Of(o.Dirs.Home)}
	err := s.findProject()
	if err != nil && (!o.Anywhere || o.Project != "") {
		return nil, err
	}
	s.repos = project.NewRepos(s.project.Root, s.home, []string{
		cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"), cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), "~/.gitconfig"),
		path.Join(path.Dir(o.Dirs.Config), "git/config"),
	})
	if err := s.loadConfig(); err != nil {
		return nil, err
	}
	if s.stored, err = s.loadStored(); err != nil {
		return nil, err
	}
	if s.defaults, err = s.buildDefaults(); err != nil {
		return nil, err
	}
	for _, r := range o.Flags {
		s.session = policy.Put(s.session, r)
	}
	s.publish()
	return s, nil
}

func (s *Set) findProject() error {
	cwd, err := os.Getwd()
	if err != nil {
		return api.Failf("cd into a folder that exists", "cannot tell the current folder: %v", err)
	}
	if s.opts.Project == "" {
		s.project, err = project.Find(cwd, s.home)
		return err
	}
	r, err := Parse(s.opts.Dirs, policy.Write, s.opts.Project)
	if err != nil {
		return err
	}
	if info, err := os.Stat(r.Target); err != nil || !info.IsDir() {
		return api.Failf("--project takes a folder that exists", "%s is not a folder", r.Target)
	}
	s.project = project.At(r.Target)
	return nil
}

func (s *Set) loadConfig() error {
	file := s.opts.Dirs.ConfigFile()
	items, err := readConfig(file, s.home)
	applies := map[string]bool{"": true}
	for _, item := range items {
		if _, known := applies[item.project]; !known {
			applies[item.project] = project.At(realpath.Of(item.project)).Key == s.project.Key
		}
		if item.rule.Kind.IsPath() {
			resolved, links := realpath.Resolve(item.rule.Target)
			item.rule.Target, s.pinned = resolved, append(append(s.pinned, links...), resolved)
		}
		if applies[item.project] {
			s.config = append(s.config, policy.Entry{Rule: item.rule, From: policy.FromConfig, Why: fmt.Sprintf("%s:%d", file, item.line)})
		}
	}
	return err
}

// loadStored does not resolve paths again: a stored rule means what it meant when it was made.
func (s *Set) loadStored() ([]policy.Entry, error) {
	stored, err := store.Load(s.opts.Dirs)
	return append(entries(stored.Everywhere, policy.FromEverywhere), entries(stored.Projects[s.project.Key], policy.FromAlways)...), err
}

func entries(rules []policy.Rule, from policy.Origin) []policy.Entry {
	all := make([]policy.Entry, len(rules))
	for i, r := range rules {
		all[i] = policy.Entry{Rule: r, From: from}
	}
	return all
}

// publish makes the present rules the ones in force. The caller holds mu.
func (s *Set) publish() { s.current.Store(s.assemble(s.stored, s.session)) }

func (s *Set) assemble(stored []policy.Entry, session []policy.Rule) *snapshot {
	snap := &snapshot{defaults: s.defaults, policy: s.defaults.base}
	own := entries(session, policy.FromSession)
	for i, e := range own {
		if slices.Contains(s.opts.Flags, e.Rule) {
			own[i].From = policy.FromFlag
		}
	}
	now := time.Now().UnixNano()
	snap.policy.Links = slices.Concat(snap.policy.Links, s.pinned)
	snap.policy.Entries = slices.DeleteFunc(slices.Concat(snap.policy.Entries, s.config, stored, own), func(e policy.Entry) bool {
		return e.Rule.Lapsed(now)
	})
	for _, e := range snap.policy.Entries {
		if e.Rule.Expires != 0 && (snap.until == 0 || e.Rule.Expires < snap.until) {
			snap.until = e.Rule.Expires
		}
	}
	return snap
}

// now returns the rules in force. It checks the clock itself, since timers
// stand still while a laptop sleeps.
func (s *Set) now() *snapshot {
	if snap := s.current.Load(); snap.until == 0 || time.Now().UnixNano() < snap.until {
		return snap
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publish()
	return s.current.Load()
}

// Policy returns the rules in force. The caller must not change it.
func (s *Set) Policy() *policy.Policy { return &s.now().policy }

// Root is the project's folder.
func (s *Set) Root() string { return s.project.Root }

// Key names the project in stored grants. It is "" if there is no project.
func (s *Set) Key() string { return s.project.Key }

// Home is the user's home folder, with no links.
func (s *Set) Home() string { return s.home }

// Decide is policy.Decide with the facts that a write needs filled in.
func (s *Set) Decide(q policy.Query) policy.Decision {
	p := s.Policy()
	if q.Kind != policy.Write {
		return p.Decide(q)
	}
	q.Repos = s.repos.Around(q.Target)
	d := p.Decide(q)
	if q.SavedAs = savedAs(q.Target); !d.Allowed && q.SavedAs != "" && q.Object != policy.Link {
		return p.Decide(q)
	}
	return d
}

// Check says whether a file of a format that mixes data with code may go from
// before to after.
func (s *Set) Check(format policy.Format, before, after []byte) error {
	switch check := s.now().agent.Check; {
	case format == policy.GitConfig:
		return gitconfig.Check(before, after)
	case format == policy.AgentState && check != nil:
		return check(before, after)
	}
	return fmt.Errorf("this session has no file of the format %q", format)
}

// TakeBack returns after, a new content of Setup.Mixed, with only the keys that
// run code put back as they were before. If Check passes it, that is after
// itself. Content that cannot be read is an error.
func (s *Set) TakeBack(before, after []byte) ([]byte, error) {
	takeBack := s.now().agent.TakeBack
	if takeBack == nil {
		return nil, errors.New("this session's program has no file that mixes data with code")
	}
	return takeBack(before, after)
}

// KnownRepos returns the repositories that can be found without searching the
// project: its own, any around it, and their submodules. The first, whose GitDir
// is /.git, stands for the user's and the machine's git config.
func (s *Set) KnownRepos() []policy.Repo { return s.repos.Known() }

// Repos is where the session notes the repositories that it makes and moves.
func (s *Set) Repos() *project.Repos { return s.repos }

// Setup is what a session must prepare before its program starts.
type Setup struct {
	CacheDir string            // for the project's toolchains
	Env      map[string]string // what they need set
	// Dirs must exist, and Private are those that the session gets empty copies of.
	Dirs, Private []string
	// Mixed is the agent's file of the format policy.AgentState, with no links, or "".
	Mixed string
	// Keychain is set if the agent keeps its login there on macOS.
	Keychain bool
}

// Setup returns what the toolchains and the agent need.
func (s *Set) Setup() Setup { return s.now().Setup }
