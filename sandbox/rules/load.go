package rules

import (
	"cmp"
	"fmt"
	"os"
	"path"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/store"
	"nd7/sandbox/agents"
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
	// SessionDir is the running session's folder under paths.TempRoot, if there is a session.
	SessionDir string
	// Fold matches paths without regard to letter case or Unicode form. On macOS that is always so.
	Fold bool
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
			applies[item.project] = project.At(s.pin(item.project)).Key == s.project.Key
		}
		if item.rule.Kind.IsPath() {
			item.rule.Target = s.pin(item.rule.Target)
		}
		if applies[item.project] {
			s.config = append(s.config, policy.Entry{Rule: item.rule, From: policy.FromConfig, Why: fmt.Sprintf("%s:%d", file, item.line)})
		}
	}
	return err
}

// pin resolves a path of the config, and keeps the session from changing where it leads next time.
func (s *Set) pin(p string) string {
	resolved, links := realpath.Resolve(p)
	s.pinned = append(append(s.pinned, links...), resolved)
	return resolved
}

// loadStored does not resolve paths again: a stored rule means what it meant when it was made.
func (s *Set) loadStored() ([]policy.Entry, error) {
	stored, err := store.Load(s.opts.Dirs)
	return append(entries(stored.Everywhere, policy.FromEverywhere), entries(stored.Projects[s.project.Key], policy.FromAlways)...), err
}
