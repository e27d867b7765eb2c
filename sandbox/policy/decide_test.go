package policy

import (
	"strings"
	"testing"
)

// rule reads "write /a" or "deny host example.com".
func rule(text string) Rule {
	r := Rule{Effect: Allow}
	if rest, ok := strings.CutPrefix(text, "deny "); ok {
		r.Effect, text = Deny, rest
	}
	kind, target, _ := strings.Cut(text, " ")
	r.Kind, r.Target = Kind(kind), target
	return r
}

// sample is a small default policy, plus the user's rules with commas between them.
func sample(user string) *Policy {
	p := &Policy{
		Sealed: []string{"/h/.state/nd7"}, Binaries: []string{"/h/bin/nd7"}, Scratch: []string{"/t"}, Links: []string{"/h/dot/link"},
		Guards: []Guard{
			{Path: "/h/.ssh", Class: Hidden}, {Path: "/h/.cfg/gh", Class: Hidden}, {Path: "/h/.zsh", Class: Protected},
			{Path: "/h/.agent.json", Class: Protected, Format: AgentState},
		},
		Entries: []Entry{
			{Rule: rule("write /h/p"), From: FromProject}, {Rule: rule("write /h/.zsh/p"), From: FromProject}, {Rule: rule("write /t"), From: FromDefault},
			{Rule: rule("write /h/.agent.json"), From: FromAgent}, {Rule: rule("host api.test"), From: FromAgent},
		},
	}
	for text := range strings.SplitSeq(user, ", ") {
		if text != "" {
			p.Entries = append(p.Entries, Entry{Rule: rule(text), From: FromSession})
		}
	}
	return p
}

// verdict is "yes CLASS" or "no CLASS", and then any format.
func verdict(d Decision) string {
	return strings.TrimSpace(map[bool]string{true: "yes ", false: "no "}[d.Allowed] + string(d.Class) + " " + string(d.Format))
}

func TestOrderOfPrecedence(t *testing.T) {
	for _, c := range []struct{ user, query, want string }{
		{"write /h/.state/nd7/x", "write /h/.state/nd7/x", "no sealed"},
		{"deny read /h", "read /h/.state/nd7", "no sealed"},
		{"socket /h/.state/nd7/s", "socket /h/.state/nd7/s", "no sealed"},
		{"write /h/bin/nd7", "write /h/bin/nd7", "no sealed"},
		{"", "read /h/bin/nd7", "yes default"},

		{"deny write /h/p/a, write /h/p/a/b", "write /h/p/a/b", "no refused"},
		{"read /h/.ssh/id, deny read /h/.ssh", "read /h/.ssh/id", "no refused"},
		{"deny read /h/p/a", "write /h/p/a", "no refused"},
		{"deny write /h/p/a", "read /h/p/a", "yes default"},
		{"deny write /", "write /t/a", "yes default"},
		{"deny host api.test, host api.test:22", "host api.test:22", "no refused"},
		{"deny host api.test:80", "host api.test:443", "yes default"},
		{"deny env EDITOR", "env EDITOR", "no refused"},

		{"read /h/.ssh", "read /h/.ssh/id", "yes granted"},
		{"read /h/.ssh/id", "read /h/.ssh/other", "no hidden"},
		{"read /h/.ssh", "write /h/.ssh/id", "no hidden"},
		{"write /h/p/.envrc", "write /h/p/.envrc", "yes granted"},
		{"write /h/.agent.json", "write /h/.agent.json", "yes granted"},
		{"write /h/.zsh", "write /h/.zsh/p/a", "yes default"},
		{"write /h/.zsh", "write /h/.zsh/.envrc", "no protected"},
		{"env NPM_TOKEN", "env NPM_TOKEN", "yes granted"},
		{"socket /h/.ssh/control", "socket /h/.ssh/control", "yes granted"},

		{"write /", "read /h/.ssh/id", "no hidden"},
		{"socket /h", "socket /h/.ssh/control", "no hidden"},
		{"write /h", "write /h/.zsh/a", "no protected"},
		{"", "write /h/.zsh/p/a", "no protected"},
		{"", "read /h/.zsh/a", "yes default"},
		{"", "env NPM_TOKEN", "no hidden"},
		{"", "write /h/.agent.json", "no protected agent-state"},
		{"", "write /h/p/.git/config", "no protected git-config"},
		{"", "write /h/other/.git/config", "no protected"},
		{"write /h", "write /h/.zsh/.git/config", "no protected"},
		{"write /h", "write /h/.ssh/.git/config", "no hidden"},

		{"write /h", "write /h/.sshx", "yes granted"},
		{"host *.a.test", "host b.c.a.test:80", "yes granted"},
		{"host *.a.test", "host a.test", "no default"},
		{"host *.a.test", "host xa.test", "no default"},
		{"host a.test:22", "host a.test", "no default"},

		{"", "write /h/p/a", "yes default"},
		{"", "write /h/px", "no default"},
		{"", "host api.test:22", "no default"},
		{"port 80", "port 8080", "no default"},
		{"", "socket /h/p/s", "no default"},
	} {
		if got := verdict(sample(c.user).Decide(rule(c.query).Query())); got != c.want {
			t.Errorf("with %q, %s: got %s, want %s", c.user, c.query, got, c.want)
		}
	}
}

func TestProtectedNames(t *testing.T) {
	shut := strings.Fields(`.git .GIT/Hooks/pre-commit .git/hooks/a.sample/x .git/config.worktree .git/commondir sub/.git/config
		.git/modules/a/b/hooks/x .git/modules/a/modules/b/config .git/worktrees/w/gitdir a/.ENVRC .claude/skills/node_modules/x pods/.envrc`)
	open := strings.Fields(`.git/HEAD .git/config.lock .git/hooks/pre-push.sample .git/refs/heads/config .git/modules/a/refs/heads/hooks/x
		.gitignore .claude/notes.md .vscode/extensions.json hooks/x config a.envrc`)
	for _, g := range ProtectedNames() {
		shut = append(shut, g.Path, "a/b/"+g.Path+"/c")
	}
	for _, folder := range DependencyFolders() {
		open = append(open, folder+"/x/.envrc", folder+"/x/.git/hooks/y")
	}
	for want, names := range map[bool][]string{false: shut, true: open} {
		for _, name := range names {
			p := sample("write /")
			if d := p.Decide(Query{Kind: Write, Target: "/h/p/" + name}); d.Allowed != want || !p.Decide(Query{Kind: Write, Target: "/t/" + name}).Allowed {
				t.Errorf("%s: %+v", name, d)
			}
		}
	}
	if d := sample("write /, write /node_modules/p").Decide(rule("write /node_modules/p/.envrc").Query()); d.Allowed {
		t.Error("a project that lies in a dependency folder is exempt")
	}
}

func TestWhatAWriteDoesCounts(t *testing.T) {
	repos := []Repo{{GitDir: "/h/p/bare", Runs: []string{"/h/p/tools/hooks"}}, {GitDir: "/h/p/new/.git", Own: true}}
	for _, c := range []struct {
		user string
		q    Query
		want string
	}{
		{"", Query{Target: "/h/p/.git", Object: Dir, Change: Create}, "yes default"},
		{"", Query{Target: "/h/p/.git/hooks", Object: Dir, Change: Create}, "yes default"},
		{"", Query{Target: "/h/p/.git/hooks", Object: Dir, Change: Remove}, "no protected"},
		{"", Query{Target: "/h/p/.git/hooks/a.sample", Object: Link}, "no protected"},
		{"", Query{Target: "/h/p/.git/modules", Object: Link}, "no protected"},
		{"", Query{Target: "/h/p/new/.git/config", Change: Remove}, "yes default"},
		{"", Query{Target: "/h/p/new/.git/hooks/pre-commit"}, "no protected"},
		{"", Query{Target: "/h/p/bare/hooks/update"}, "no protected"},
		{"", Query{Target: "/h/p/tools/hooks/update"}, "no protected"},
		{"", Query{Target: "/h/p/tools", Object: Link}, "no protected"},
		{"", Query{Target: "/h/p/.claude", Object: Dir, Change: Create}, "yes default"},
		{"", Query{Target: "/h/p/.claude", Object: Link}, "no protected"},
		{"", Query{Target: "/h/p/a", Object: Link}, "yes default"},
		{"write /h", Query{Target: "/h/.state", Object: Link}, "no sealed"},
		{"write /h", Query{Target: "/h/.cfg", Object: Link}, "no hidden"},
		{"write /h/dot/link", Query{Target: "/h/dot/link", Object: Link, Change: Remove}, "no protected"},
		{"write /h/p/a/out", Query{Target: "/h/p/a", Object: Link}, "no protected"},
		{"write /o/a/b", Query{Target: "/o/a", Object: Dir, Change: Create}, "yes granted"},
		{"write /o/a/b", Query{Target: "/o/a", Object: Dir, Change: Remove}, "no default"},
		{"write /o/a", Query{Target: "/o/a.tmp", SavedAs: "/o/a"}, "yes granted"},
		{"write /o", Query{Target: "/h/a.tmp", SavedAs: "/h/a"}, "no default"},
	} {
		c.q.Kind, c.q.Repos = Write, repos
		if got := verdict(sample(c.user).Decide(c.q)); got != c.want {
			t.Errorf("with %q, %+v: got %s, want %s", c.user, c.q, got, c.want)
		}
	}
}

func TestAnAllowedWriteAllocatesNothing(t *testing.T) {
	p, q := sample("write /o"), Query{Kind: Write, Target: "/h/p/.git/objects/Ab/c", Repos: []Repo{{GitDir: "/h/p/.git"}}}
	if n := testing.AllocsPerRun(10, func() { p.Decide(q) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestWhichNamesLookSecret(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "GITHUB_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY OPENAI_API_KEY npm_config__authToken SENTRY_DSN DB_PASS_2",
		false: "PATH PWD OLDPWD _ GIT_AUTHOR_NAME MAX_THINKING_TOKENS SSH_AUTH_SOCK TOKEN_FILE GIT_CONFIG_KEY_0 KEYBOARD XAUTHORITY",
	} {
		for name := range strings.FieldsSeq(names) {
			if LooksSecret(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

func TestNoLinkIsLeftForAnotherProgramToWriteThrough(t *testing.T) {
	p := sample("write /locks")
	p.Linkless = []string{"/locks"}
	for target, allowed := range map[string]bool{
		"/locks/a": false, "/h/p/.git/index": false, "/h/p/.git/logs": false, "/h/p/a/.git/LOGS/refs/heads/x": false,
		"/h/p/.git/modules/m/logs/HEAD": false, "/h/p/bare/FETCH_HEAD": false,
		"/h/p/.git/tA1b2C3": true, "/h/p/bare/main/link": true, "/h/p/logs/HEAD": true, "/t/.git/index": true,
	} {
		q := Query{Kind: Write, Target: target, Object: Link, Change: Create, Repos: []Repo{{GitDir: "/h/p/bare"}}}
		if d := p.Decide(q); d.Allowed != allowed {
			t.Errorf("making %s: %+v", target, d)
		}
		if q.Change = Remove; !p.Decide(q).Allowed {
			t.Errorf("%s cannot be removed", target)
		}
	}
}
