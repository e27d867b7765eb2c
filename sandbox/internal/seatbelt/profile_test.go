package seatbelt

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nd7/helper/paths"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

var update = flag.Bool("update", false, "rewrite testdata/agent.sb")

func TestGolden(t *testing.T) {
	p, err := Agent(session(grant(policy.Write, project+"/.envrc"), refuse(policy.Read, home+"/caf\u00e9")))
	if err == nil && *update {
		err = os.WriteFile("testdata/agent.sb", []byte(p.String()), 0o644)
	}
	want, readErr := os.ReadFile("testdata/agent.sb")
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	if p.String() != string(want) {
		t.Error("the profile is not testdata/agent.sb; run go test -update and read the difference")
	}
}

func TestPathsAreOnlyParameters(t *testing.T) {
	const odd = "/zq\"\n) (allow default)\x1b[2J\u202e"
	p, err := Command(session(grant(policy.Write, odd), grant(policy.Write, odd+"/.envrc"), refuse(policy.Read, odd+"/x"), grant(policy.Socket, odd)))
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(p.Text, "zq") || strings.Contains(p.Text, home) {
		t.Errorf("a path is in the text:\n%s", p.Text)
	}
	shown, _ := strings.CutPrefix(p.String(), p.Text)
	if strings.Count(shown, "\n") != len(p.Params) || strings.ContainsAny(shown, "\x1b\u202e") {
		t.Errorf("the parameters are not escaped: %q", shown)
	}
	args := p.Args()
	i := slices.IndexFunc(p.Params, func(param Param) bool { return param.Value == odd })
	if args[0] != "-p" || args[1] != p.Text || args[2+i] != "-D"+p.Params[i].Name+"="+odd || len(args) != len(p.Params)+3 || args[len(args)-1] != "--" {
		t.Errorf("arguments: %q", args[2:])
	}
}

// Whether a wildcard or a later rule wins must make no difference.
func TestWildcardsNameWhatIsAllowedAlone(t *testing.T) {
	p, err := Agent(session(wide...))
	if err != nil {
		t.Fatal(err)
	}
	heads := regexp.MustCompile(`(?m)^\((allow|deny) ([^()\n]*)`).FindAllStringSubmatch(p.Text, -1)
	for _, allow := range heads {
		for op := range strings.FieldsSeq(allow[2]) {
			for _, other := range heads {
				ops := strings.Fields(other[2])
				wider := slices.ContainsFunc(ops, func(w string) bool { return strings.HasSuffix(w, "*") && strings.HasPrefix(op, w[:len(w)-1]) })
				if allow[1] == "allow" && other[1] == "deny" && wider && !slices.Contains(ops, op) {
					t.Fatalf("%s does not name %s", other[0], op)
				}
			}
		}
	}
}

// The evaluator ignores case, as the kernel is said to. The names must hold without that.
func TestNamesMatchInAnySpelling(t *testing.T) {
	v := words()
	re := regexp.MustCompile("^(" + strings.Join(append([]string{v.leaves, v.git + v.config, v.git + v.hooks}, v.held...), "|") + ")$")
	for _, g := range append(policy.ProtectedNames(), policy.Guard{Path: ".git/config.worktree"}, policy.Guard{Path: ".git/hooks"}) {
		forms := []string{g.Path, strings.ToUpper(g.Path)}
		for _, twin := range twins {
			forms = append(forms, strings.ReplaceAll(g.Path, twin.letters, twin.char))
		}
		for _, form := range forms {
			if policy.FoldPath(form) != policy.FoldPath(g.Path) || !re.MatchString("/"+form) {
				t.Errorf("%q does not count as %q", form, g.Path)
			}
		}
	}
}

func manyRules(n int, format string) (all []policy.Entry) {
	for i := range n {
		target := fmt.Sprintf(format, i%37, i)
		all = append(all, []policy.Entry{grant(policy.Write, target), grant(policy.Write, target), grant(policy.Read, target), refuse(policy.Read, target)}[i%4])
	}
	return all
}

func TestRefusals(t *testing.T) {
	badTag := session()
	badTag.Tag = `x") (allow default`
	for want, s := range map[string]Spec{
		"tag":               badTag,
		"absolute":          session(refuse(policy.Read, "/a/../b")),
		"NUL":               session(grant(policy.Write, "/a\x00b")),
		"UTF-8":             session(grant(policy.Write, "/a\xff")),
		"variable":          session(refuse(policy.Write, "/a/${HOME}")),
		"longer than":       session(grant(policy.Write, "/"+strings.Repeat("a", 1023))),
		"Unicode form":      session(grant(policy.Write, strings.Repeat("/\u00e9", 7))),
		"folders deep":      session(grant(policy.Write, strings.Repeat("/a", 100)+"/.envrc")),
		"no port":           session(refuse(policy.Port, "x")),
		"more than a macOS": session(manyRules(9000, "/%d/%d")...),
		"profile can hold":  session(manyRules(800, "/"+strings.Repeat("a", 900)+"/%d/%d")...),
	} {
		_, err := Command(s)
		var hinted interface{ Hint() string }
		if !errors.As(err, &hinted) || hinted.Hint() == "" || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
}

// defaults is a session of Claude Code with the real default policy.
func defaults(t testing.TB, more ...policy.Entry) Spec {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	if err := os.Mkdir(dir+"/app", 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir + "/app")
	set, err := rules.Load(rules.Options{Dirs: paths.Under(dir), Project: dir + "/app", Agent: "claude", Fold: true, SessionDir: path.Dir(tmp)})
	if err != nil {
		t.Fatal(err)
	}
	p, s := *set.Policy(), session()
	p.Entries = slices.Concat(p.Entries, more)
	s.Policy, s.Repos, s.Private, s.SocketDirs = &p, set.KnownRepos(), set.Setup().Private, []string{set.Root()}
	return s
}

func TestDefaultsAndAThousandRules(t *testing.T) {
	s := defaults(t, manyRules(1000, home+"/work/"+strings.Repeat("long", 30)+"/team%d/service%d")...)
	k := under(t, s, true)
	targets := []string{s.SocketDirs[0] + "/main.go"}
	for _, g := range s.Policy.Guards {
		if !strings.HasSuffix(g.Path, "/Keychains") {
			targets = append(targets, g.Path)
		}
	}
	for i, e := range s.Policy.Entries {
		if e.Rule.Kind.IsPath() && (!e.From.IsUser() || i%11 == 0) {
			targets = append(targets, e.Rule.Target)
		}
	}
	p := watched(*s.Policy)
	for _, target := range targets {
		for kind, c := range map[policy.Kind]call{policy.Read: read(target), policy.Write: edit(target)} {
			if got, want := k.decide(c), p.Decide(policy.Query{Kind: kind, Target: target, Repos: s.Repos}); got.Allowed != want.Allowed {
				t.Errorf("%s of %s: the profile gives %+v, Decide %+v", kind, target, got, want)
			}
		}
	}
}

func BenchmarkBothProfiles(b *testing.B) {
	for _, n := range []int{0, 1000} {
		b.Run(fmt.Sprint(n, " rules"), func(b *testing.B) {
			s, size := defaults(b, manyRules(n, home+"/work/team%d/service%d")...), 0
			b.ReportAllocs()
			for b.Loop() {
				_, err := Agent(s)
				p, commandErr := Command(s)
				if size = len(p.Text); err != nil || commandErr != nil {
					b.Fatal(err, commandErr)
				}
			}
			b.ReportMetric(float64(size), "B/profile")
		})
	}
}
