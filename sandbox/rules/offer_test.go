package rules

import (
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nd7/helper/api"
	"nd7/sandbox/internal/seeded"
	"nd7/sandbox/policy"
)

func TestOffers(t *testing.T) {
	m := newMachine(t)
	t.Setenv("PATH", m.path("~/o/bin"))
	m.write("~/notes/todo")
	s := m.load(Options{Flags: m.rules("deny read ~/.aws")})
	for query, want := range map[string]string{ // each choice, and after ! a part of its warning
		"write ~/a/b/c/d":              "~/a/b/c/d, ~/a/b/c, ~/a/b",
		"write ~/notes/todo.tmp.12.ab": "~/notes/todo, ~/notes, ~!whole home folder",
		"write ~/notes/sedA1b2C3":      "~/notes, ~!whole home folder",
		"write ~/sediments":            "~/sediments, ~!whole home folder",
		"write ~/o/bin/x":              "~/o/bin/x!PATH, ~/o/bin!PATH, ~/o!PATH",
		"write ./.git/hooks/pre-push":  "./.git/hooks/pre-push!(a git hook, ./.git/hooks!(a git hook",
		"read ~/.ssh/id":               "~/.ssh/id!hidden (ssh keys). The agent could read it, ~/.ssh!(ssh keys)",
		"read ~/.aws/config":           "~/.aws!(a cloud login)",
		"write ~/.local/state/nd7/a":   "",
		"socket /run/docker.sock":      "/run/docker.sock!leaving the sandbox",
		"port 2375":                    "2375!Docker",
		"env NPM_TOKEN":                "NPM_TOKEN!secret",
		"host a.test:22":               "a.test:22",
		"host *.a.test":                "*.a.test!every host",
		"host xn--pple-43d.test":       "xn--pple-43d.test!posing",
		"host 169.254.1.1":             "",
	} {
		q := m.rule(query).Query()
		got := s.Offer(s.Subject(q, s.Decide(q)))
		if !slices.EqualFunc(got, strings.FieldsFunc(want, func(r rune) bool { return r == ',' }), func(c api.Choice, want string) bool {
			target, warning, _ := strings.Cut(strings.TrimSpace(want), "!")
			return c.Rule.Target == m.path(target) && strings.Contains(c.Warning, warning) && (c.Warning == "") == (warning == "")
		}) {
			t.Errorf("%s: got %+v, want %s", query, got, want)
		}
	}
}

func TestEachChoiceAllowsWhatWasDenied(t *testing.T) {
	m := newMachine(t)
	starts := rapid.SampledFrom([]string{".", "./.git", "~", "~/.ssh", "~/.claude", "~/.config", "/opt"})
	parts := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("a hooks config config.lock .git .envrc node_modules nd7 fish a.tmp sed1Ab2Cd")), 1, 3)
	s := m.load(Options{Agent: "claude"})
	seeded.Check(t, func(t *rapid.T) {
		for range 10 {
			q := policy.Query{
				Kind:   rapid.SampledFrom([]policy.Kind{policy.Write, policy.Write, policy.Read, policy.Socket}).Draw(t, "kind"),
				Target: path.Join(m.path(starts.Draw(t, "start")), path.Join(parts.Draw(t, "parts")...)),
			}
			d := s.Decide(q)
			if d.Allowed {
				continue
			}
			choices := s.Offer(s.Subject(q, d))
			if len(choices) > 3 || (len(choices) == 0) != (d.Class == policy.Sealed) {
				t.Fatalf("%+v, denied by %+v, has the choices %+v", q, d, choices)
			}
			for i, c := range choices {
				granted := s.assemble(nil, []policy.Rule{c.Rule})
				if !s.decide(&granted.policy, q).Allowed || i > 0 && !c.Rule.Covers(choices[i-1].Rule) || d.Class != policy.Default && c.Warning == "" {
					t.Fatalf("%+v, denied by %+v, has the choice %+v", q, d, c)
				}
			}
		}
	})
}

func TestQuiet(t *testing.T) {
	m := newMachine(t)
	s := m.load(Options{Agent: "claude", Flags: m.rules("deny port 1")})
	for text, want := range map[string]bool{ // a query, and after | the agent's command
		"read ~/.npmrc|npm install": true, "host a.sentry.io:8443|": true, "write ~/.config/go/telemetry/a|go build": true,
		"write /usr/lib/__pycache__/a.pyc|": true, "port 1|": true,
		"read ~/.npmrc|cat ~/.npmrc": false, "write ~/.npmrc|npm login": false, "host mirror.example.com|": false,
	} {
		query, command, _ := strings.Cut(text, "|")
		if q := m.rule(query).Query(); s.Quiet(q, s.Decide(q), command) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestExplainAndList(t *testing.T) {
	m := newMachine(t)
	m.write("~/.ssh/id")
	s := m.load(Options{Flags: m.rules("host 169.254.1.1")})
	for text, want := range map[string][3]bool{ // allowed, grantable, not nd7
		"write ./new/a": {true, true, false}, "read ./absent": {true, true, true}, "read ~/.ssh/id": {false, true, false},
		"read ~/.config/nd7": {}, "host 169.254.1.1": {},
	} {
		if e := s.Explain(m.rule(text)); [3]bool{e.Allowed, e.Grantable, e.NotND7 != ""} != want {
			t.Errorf("%s: %+v", text, e)
		}
	}
	list, ids := s.List(), map[string]bool{}
	for _, r := range list {
		ids[r.ID] = true
	}
	if list[0].From != policy.FromFlag || len(ids) != len(list) || !ids["default:deny:read:"+m.path("~/.ssh")] || ids["default:deny:read:"+m.path("~/.aws")] {
		t.Errorf("%+v", list)
	}
}
