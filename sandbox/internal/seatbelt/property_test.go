package seatbelt

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"nd7/sandbox/internal/sbeval"
	"nd7/sandbox/internal/seeded"
	"nd7/sandbox/policy"
)

var steps = []string{
	"a", "b", `q"x\`, "line\nbreak", "r.*(x|[", "caf\u00e9", "U\u0308ber x", ") (allow default", "node_modules", "Pods",
	".git", ".git/hooks", ".git/modules/m", ".git/worktrees/w", ".git/config", "hooks", "hooks/x.sample", "x.sample", "config",
	"config.worktree", "commondir", "modules", "refs", "logs", "ref", "objects2", "tAb12Cd", ".git/info", ".envrc", ".envrc2", ".mcp.json",
	".vscode", ".vscode/tasks.json", ".claude", ".claude/skills", "skills", "tasks.json",
}

// A world draws paths that lie near each other, so that rules meet.
type world struct {
	*rapid.T
	known []string
	files []string // nothing lies beneath these
}

func (w *world) near() string {
	p := rapid.SampledFrom(w.known).Draw(w.T, "near")
	if w.upTo(4) == 0 {
		p = path.Dir(p)
	}
	for range w.upTo(2) {
		p = path.Join(p, steps[w.upTo(len(steps)-1)])
	}
	var names []string
	for name := range strings.SplitSeq(p, "/") {
		respell := []func(string) string{strings.ToUpper, norm.NFC.String, norm.NFD.String}
		if i := w.upTo(15); i < len(respell) {
			name = respell[i](name)
		}
		names = append(names, name)
	}
	return strings.Join(names, "/")
}

// upTo draws evenly, where rapid's own ranges favour their ends.
func (w *world) upTo(n int) int {
	return int((rapid.Uint64().Draw(w.T, "n")+1)*0x9e3779b97f4a7c15>>33) % (n + 1)
}

func (w *world) path() string {
	w.known = append(w.known, w.near())
	return w.known[len(w.known)-1]
}

func (w *world) paths(most int) (all []string) {
	for range w.upTo(most) {
		all = append(all, w.path())
	}
	return all
}

// leaf draws a path that swallows none of the others, most of the time.
func (w *world) leaf() string {
	w.known = append(w.known, path.Join(w.near(), steps[w.upTo(7)]))
	return w.known[len(w.known)-1]
}

func (w *world) spec() Spec {
	p := &policy.Policy{Fold: policy.FoldPath}
	s := Spec{Policy: p, Exec: exec, Tag: "t", Files: map[string]bool{}}
	p.Entries = append(p.Entries, entry(policy.Allow, policy.Write, w.path(), policy.FromProject))
	for _, target := range w.paths(7) {
		from := []policy.Origin{policy.FromSession, policy.FromSession, policy.FromAgent, policy.FromProject}[w.upTo(3)]
		kind := []policy.Kind{policy.Write, policy.Write, policy.Write, policy.Read, policy.Socket}[w.upTo(4)]
		p.Entries = append(p.Entries, entry(policy.Allow, kind, target, from))
	}
	for _, target := range w.paths(3) {
		p.Guards = append(p.Guards, policy.Guard{Path: target, Class: []policy.Class{policy.Protected, policy.Hidden}[w.upTo(1)]})
	}
	for _, name := range []string{".state.json", "notes"} {
		file := path.Join(w.near(), name)
		w.files, s.Files[file] = append(w.files, file), w.upTo(1) == 0
		p.Entries = append(p.Entries, entry(policy.Allow, policy.Write, file, []policy.Origin{policy.FromAgent, policy.FromSession}[w.upTo(1)]))
		if w.upTo(1) == 0 {
			p.Guards = append(p.Guards, policy.Guard{Path: file, Class: policy.Protected, Format: policy.AgentState})
		}
	}
	for range w.upTo(2) {
		p.Entries = append(p.Entries, refuse([]policy.Kind{policy.Write, policy.Read, policy.Socket}[w.upTo(2)], w.leaf()))
	}
	for range w.upTo(2) {
		s.Repos = append(s.Repos, policy.Repo{GitDir: path.Join(w.near(), []string{".git", "bare", ".git/modules/logs"}[w.upTo(2)]), Own: w.upTo(2) == 0})
		repo := &s.Repos[len(s.Repos)-1]
		repo.Runs, w.known = []string{w.leaf()}, append(w.known, repo.GitDir)
	}
	p.Sealed, p.Binaries, p.Links = []string{w.leaf()}, []string{w.leaf()}, w.paths(1)
	p.Linkless = w.paths(1)
	for range w.upTo(2) {
		dir := w.leaf()
		p.Scratch, p.Entries = append(p.Scratch, dir), append(p.Entries, entry(policy.Allow, policy.Write, dir, policy.FromDefault))
	}
	return s
}

func same(a, b string) bool { return policy.FoldPath(a) == policy.FoldPath(b) }

// within is policy.Within in any spelling.
func within(p, root string) bool { return policy.Within(policy.FoldPath(p), policy.FoldPath(root)) }

// watched is the policy that the agent's profile holds to: its mixed file is guarded like any other.
func watched(p policy.Policy) *policy.Policy {
	p.Guards = slices.Clone(p.Guards)
	for i := range p.Guards {
		p.Guards[i].Format = ""
	}
	return &p
}

var writeOperations = slices.DeleteFunc(sbeval.Operations(), func(op string) bool { return !strings.HasPrefix(op, "file-write-") })

// besideFile draws a granted file or a name near it, and says of what that is a temporary copy.
func (w *world) besideFile(s Spec) (target, savedAs string) {
	file := w.files[w.upTo(len(w.files)-1)]
	dir, name := path.Split(file)
	copies := []string{name + ".tmp", name + ".tmp.12.ab", name + ".tmp-x", "." + name + ".swp"}
	others := []string{name, name + ".tmpl", name + ".tmp.1/x", name + ".tmp.1.tmp", name + ".bak", name + ".lock/x"}
	if s.Files[file] || name[0] == '.' {
		copies = append(copies, name+".lock")
	} else {
		others = append(others, name+".lock")
	}
	if w.upTo(1) == 0 {
		return dir + copies[w.upTo(len(copies)-1)], file
	}
	return dir + others[w.upTo(len(others)-1)], ""
}

// decide tries a temporary copy as its file only if it fails as itself, as the supervisor does.
func decide(p *policy.Policy, q policy.Query) policy.Decision {
	itself := q
	itself.SavedAs = ""
	if d := p.Decide(itself); d.Allowed || q.Object == policy.Link {
		return d
	}
	return p.Decide(q)
}

// question draws one check of the kernel's, and the same as a query.
func (w *world) question(s Spec) (sbeval.Request, policy.Query) {
	q := policy.Query{Kind: policy.Write, Target: w.near(), Repos: s.Repos}
	if w.upTo(7) == 0 {
		q.Target, q.SavedAs = w.besideFile(s)
	}
	r := sbeval.Request{Path: q.Target}
	switch w.upTo(7) {
	case 0:
		q.Kind, r.Op = policy.Socket, outbound
	case 1, 2:
		q.Kind, r.Op = policy.Read, []string{"file-read-data", "file-read-metadata", "file-read-xattr", "file-clone", "process-exec"}[w.upTo(4)]
	default:
		q.Object = []policy.Object{policy.File, policy.File, policy.Dir, policy.Link}[w.upTo(3)]
		r.Vnode = map[policy.Object]sbeval.Vnode{policy.File: sbeval.Regular, policy.Dir: sbeval.Directory, policy.Link: sbeval.SymbolicLink}[q.Object]
		switch q.Change = policy.Change(w.upTo(2)); {
		case q.Change == policy.Create:
			r.Op = "file-write-create"
		case q.Change == policy.Remove:
			r.Op = "file-write-unlink"
		case q.Object == policy.File && w.upTo(3) == 0:
			r.Op = "file-link"
		default:
			r.Op = writeOperations[w.upTo(len(writeOperations)-1)]
			q.Change = map[string]policy.Change{"file-write-create": policy.Create, "file-write-unlink": policy.Remove}[r.Op]
		}
	}
	return r, q
}

func TestProfilesHoldToDecide(t *testing.T) {
	seen := map[string]int{}
	seeded.Check(t, func(t *rapid.T) {
		w := &world{T: t, known: []string{"/u/p"}}
		s := w.spec()
		agent := w.upTo(1) == 0
		k, p := under(t, s, agent), s.Policy
		if agent {
			p = watched(*p)
		}
		for range 250 {
			r, q := w.question(s)
			v, d := k.decide(call{r}), decide(p, q)
			if q.Object == policy.Link && q.Change == policy.Modify && strings.HasPrefix(d.Why, "a link in a ") {
				continue // its mode and times are not held
			}
			outcome := fmt.Sprint(q.Kind, " ", d.Class, " ", d.Allowed)
			if d.Allowed && !v.Allowed {
				outcome = stricter(s, p, q)
			}
			if v.Allowed && !d.Allowed || outcome == "" || !v.Allowed && v.Message != s.Tag {
				t.Fatalf("%s of %s %q: the profile gives %+v, Decide %q\n%q", r.Op, r.Vnode, r.Path, v, fmt.Sprint(d), fmt.Sprintf("%+v %+v", *p, s.Repos))
			}
			seen[outcome]++
		}
	})
	for _, outcome := range []string{
		"write granted true", "write default true", "write default false", "write protected false", "write hidden false", "write refused false",
		"write sealed false", "read granted true", "read hidden false", "read refused false", "socket granted true", "socket refused false",
	} {
		if seen[outcome] == 0 && !t.Failed() {
			t.Errorf("no query came out as %s", outcome)
		}
	}
	t.Log(seen)
}
