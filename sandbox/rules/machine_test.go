package rules

import (
	"os"
	"path"
	"strings"
	"testing"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/store"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// A machine is a scratch home with a project in it, which is the current folder.
type machine struct {
	testing.TB
	home, root string
	dirs       paths.Dirs
}

func newMachine(t testing.TB) *machine {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "" && name != "TMPDIR" {
			t.Setenv(name, "")
		}
	}
	m := &machine{TB: t, home: realpath.Of(t.TempDir()) + "/home"}
	m.root, m.dirs = m.home+"/code/app", paths.Under(m.home)
	t.Setenv("HOME", m.home)
	t.Setenv("GIT_CONFIG_SYSTEM", os.DevNull)
	m.must(os.MkdirAll(m.root, 0o755))
	t.Chdir(m.root)
	return m
}

func (m *machine) must(err error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

// path takes ~ for the home and . for the project.
func (m *machine) path(p string) string {
	switch first, rest, _ := strings.Cut(p, "/"); first {
	case "~":
		return path.Join(m.home, rest)
	case ".":
		return path.Join(m.root, rest)
	}
	return p
}

func (m *machine) put(file, content string) {
	m.must(os.MkdirAll(path.Dir(m.path(file)), 0o755))
	m.must(os.WriteFile(m.path(file), []byte(content), 0o644))
}

func (m *machine) write(files ...string) {
	for _, file := range files {
		m.put(file, "")
	}
}

func (m *machine) link(name, target string) {
	m.must(os.MkdirAll(path.Dir(m.path(name)), 0o755))
	m.must(os.Symlink(m.path(target), m.path(name)))
}

func (m *machine) store(stored store.Rules) {
	m.must(m.dirs.MakeState())
	m.must(store.Save(m.dirs, stored))
}

func (m *machine) load(o Options) *Set {
	o.Dirs = m.dirs
	s, err := Load(o)
	m.must(err)
	return s
}

// rule reads "write ~/a" or "deny host example.com".
func (m *machine) rule(text string) policy.Rule {
	r := policy.Rule{Effect: policy.Allow}
	if rest, ok := strings.CutPrefix(text, "deny "); ok {
		r.Effect, text = policy.Deny, rest
	}
	kind, target, _ := strings.Cut(text, " ")
	r.Kind, r.Target = policy.Kind(kind), m.path(target)
	return r
}

func (m *machine) rules(texts ...string) (all []policy.Rule) {
	for _, text := range texts {
		all = append(all, m.rule(text))
	}
	return all
}

func (m *machine) change(s *Set, text string) (api.Changed, error) {
	return s.Apply(api.RuleChange{Rule: m.rule(text), Scope: api.ThisSession})
}

// expect checks that each query is "allowed", or is denied in the given class.
func (m *machine) expect(s *Set, want policy.Class, queries ...string) {
	m.Helper()
	for _, text := range queries {
		if d := s.Decide(m.rule(text).Query()); d.Allowed != (want == allowed) || !d.Allowed && d.Class != want {
			m.Errorf("%s: want %s, got %+v", text, want, d)
		}
	}
}

const allowed policy.Class = "allowed"
