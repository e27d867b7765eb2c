// Package rules gathers the policy of one session from the defaults, the
// user's config, stored grants, flags and live changes, and gives Decide the
// facts of the file system that it cannot read for itself.
package rules

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nd7/helper/store"
	"nd7/sandbox/agents"
	"nd7/sandbox/internal/project"
	"nd7/sandbox/policy"
	"nd7/sandbox/undo"
)

// A Set is the rules of one session. It is safe for concurrent use.
type Set struct {
	opts       Options
	home       string
	project    project.Project
	repos      *project.Repos
	config     []policy.Entry       // the user's, and the project's once it is trusted
	pinned     []string             // the paths that those files name, for any project
	described  []agents.Description // the config's [agent.NAME] tables
	undo       undo.Settings
	team       *teamFile      // nil if the project has none
	fixed      []policy.Entry // the refusals of the ceiling, and then the project's
	bounds     []policy.Bound
	unwritable []string // the way to the ceiling
	notices    []string
	clock      func() moment

	secrets atomic.Pointer[store.Secrets]

	current atomic.Pointer[snapshot]

	mu       sync.Mutex // guards the rest, and orders the stores to current
	defaults defaults
	stored   []policy.Entry
	session  []policy.Rule           // from flags and live changes
	ends     map[int64]time.Duration // of timed grants by the steady clock, keyed by their Expires
}

// A snapshot is the policy as it stands until the first of its rules lapses.
type snapshot struct {
	defaults
	policy policy.Policy
	until  moment // zero if none will
	// inProject is the policy less all that cannot bear on a path beneath the project.
	inProject func() *policy.Policy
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
	now := s.clock()
	snap.policy.Links = slices.Concat(snap.policy.Links, s.pinned)
	inForce := slices.DeleteFunc(slices.Concat(s.fixed, snap.policy.Entries, s.config, stored, own), func(e policy.Entry) bool {
		return e.Rule.Expires != 0 && s.left(e.Rule, now) <= 0
	})
	// The ceiling bounds a preset or a secret, and then each rule that it stands for.
	snap.policy.Entries = snap.base.Clip(s.expand(snap.base.Clip(inForce)))
	snap.policy.Links = append(snap.policy.Links, s.presetLinks(snap.policy.Entries)...)
	for _, e := range snap.policy.Entries {
		if e.Rule.Expires == 0 {
			continue
		}
		if left := s.left(e.Rule, now); snap.until == (moment{}) || left < now.until(snap.until) {
			snap.until = moment{now.wall + int64(left), now.steady + left}
		}
	}
	snap.inProject = sync.OnceValue(func() *policy.Policy { return beneath(snap.policy, s.project.Root) })
	return snap
}

func beneath(p policy.Policy, dir string) *policy.Policy {
	apart := func(other string) bool { return !policy.Within(other, dir) && !policy.Within(dir, other) }
	p.Links = slices.DeleteFunc(slices.Clone(p.Links), apart)
	p.Guards = slices.DeleteFunc(slices.Clone(p.Guards), func(g policy.Guard) bool { return apart(g.Path) })
	p.Entries = slices.DeleteFunc(slices.Clone(p.Entries), func(e policy.Entry) bool { return apart(e.Rule.Target) })
	return &p
}

// expand adds the rules that presets and secrets stand for.
func (s *Set) expand(entries []policy.Entry) []policy.Entry {
	return s.expandSecrets(s.expandPresets(entries))
}

// now returns the rules in force. It checks the clock itself, since timers
// stand still while a laptop sleeps.
func (s *Set) now() *snapshot {
	if snap := s.current.Load(); snap.until == (moment{}) || s.clock().until(snap.until) > 0 {
		return snap
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publish()
	return s.current.Load()
}

// Policy returns the rules in force. The caller must not change it.
func (s *Set) Policy() *policy.Policy { return &s.now().policy }

// Notices are what the user should be told as a session starts.
func (s *Set) Notices() []string { return s.notices }

// Root is the project's folder.
func (s *Set) Root() string { return s.project.Root }

// Key names the project in stored grants. It is "" if there is no project.
func (s *Set) Key() string { return s.project.Key }

// Home is the user's home folder, with no links.
func (s *Set) Home() string { return s.home }

// Decide is policy.Decide with the facts that a write needs filled in.
func (s *Set) Decide(q policy.Query) policy.Decision {
	snap, root := s.now(), s.project.Root
	// Most writes are there, and most rules are not.
	if q.Kind == policy.Write && snap.policy.Fold == nil && root != "" && q.Target != root && policy.Within(q.Target, root) {
		return s.decide(snap.inProject(), q)
	}
	return s.decide(&snap.policy, q)
}

func (s *Set) decide(p *policy.Policy, q policy.Query) policy.Decision {
	switch {
	case q.Kind == policy.Host:
		return decideHost(p, q)
	case q.Kind == policy.Env:
		return s.decideEnv(p, q)
	case q.Kind != policy.Write, slices.ContainsFunc(p.Scratch, func(dir string) bool { return policy.Within(q.Target, dir) }): // where no name is protected
		return p.Decide(q)
	}
	q.Repos = s.repos.Around(q.Target)
	d := p.Decide(q)
	if d.Allowed || q.Object == policy.Link {
		return d
	}
	if q.SavedAs = s.savedAs(q.Target); q.SavedAs != "" {
		return p.Decide(q)
	}
	return d
}

// decideHost says so if a host is denied only because its grants are narrowed.
func decideHost(p *policy.Policy, q policy.Query) policy.Decision {
	d := p.Decide(q)
	if q.Method, q.Path, q.Opening = "", "", true; !d.Allowed && d.Class == policy.Default && p.Decide(q).Allowed {
		d.Why = "the host is open only to some methods or paths"
	}
	return d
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
