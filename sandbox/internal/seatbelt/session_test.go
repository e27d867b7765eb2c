package seatbelt

import (
	"net/netip"

	"nd7/sandbox/internal/sbeval"
	"nd7/sandbox/policy"
)

const (
	home    = "/Users/dev"
	project = home + "/src/app"
	tmp     = "/private/tmp/nd7-501/s1/tmp"
	state   = home + "/.local/state/nd7"
	exec    = "/opt/nd7/nd7-exec"
	mixed   = home + "/.claude.json"
	shots   = home + "/.claude/shell-snapshots"
)

func entry(effect policy.Effect, kind policy.Kind, target string, from policy.Origin) policy.Entry {
	return policy.Entry{Rule: policy.Rule{Effect: effect, Kind: kind, Target: target}, From: from}
}

func grant(kind policy.Kind, target string) policy.Entry {
	return entry(policy.Allow, kind, target, policy.FromSession)
}

func refuse(kind policy.Kind, target string) policy.Entry {
	return entry(policy.Deny, kind, target, policy.FromSession)
}

// session is a small session of Claude Code, with more rules of the user's.
func session(more ...policy.Entry) Spec {
	return Spec{
		Policy: &policy.Policy{
			Sealed: []string{state}, Binaries: []string{"/opt/nd7/nd7"}, Scratch: []string{"/dev", tmp, shots}, Fold: policy.FoldPath,
			Guards: []policy.Guard{
				{Path: "/private/tmp/nd7-501", Class: policy.Hidden},
				{Path: home + "/.ssh", Class: policy.Hidden},
				{Path: home + "/Library/Keychains", Class: policy.Hidden},
				{Path: home + "/.zshrc", Class: policy.Protected},
				{Path: home + "/.config/git/config", Class: policy.Protected},
				{Path: home + "/.claude", Class: policy.Protected},
				{Path: mixed, Class: policy.Protected, Format: policy.AgentState},
			},
			Entries: append([]policy.Entry{
				entry(policy.Allow, policy.Write, "/dev/null", policy.FromDefault),
				entry(policy.Allow, policy.Write, "/dev/tty", policy.FromDefault),
				entry(policy.Allow, policy.Write, tmp, policy.FromDefault),
				entry(policy.Allow, policy.Write, mixed, policy.FromAgent),
				entry(policy.Allow, policy.Write, shots, policy.FromAgent),
				entry(policy.Allow, policy.Write, project, policy.FromProject),
			}, more...),
		},
		Repos:   []policy.Repo{{GitDir: project + "/.git", Runs: []string{project + "/tools/husky"}}},
		Private: []string{shots}, Exec: exec, Tag: "s1", SessionSocket: state + "/s1.sock",
		SocketDirs: []string{tmp, project}, OutsideSockets: []string{project + "/run/db.sock"},
		ProxyPort: 50000, OutsidePorts: []uint16{5432, 50000}, Terminal: "/dev/ttys004", Keychain: true,
	}
}

// A tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A kernel answers as Seatbelt would under one profile.
type kernel struct {
	t       tester
	profile *sbeval.Profile
}

func under(t tester, s Spec, agent bool) kernel {
	t.Helper()
	p, err := render(s, agent)
	if err != nil {
		t.Fatalf("rendering: %v", err)
	}
	params := map[string]string{}
	for _, param := range p.Params {
		params[param.Name] = param.Value
	}
	profile, err := sbeval.Parse(p.Text, params)
	if err != nil {
		t.Fatalf("%v in\n%s", err, p)
	}
	return kernel{t, profile}
}

type call = []sbeval.Request

func (k kernel) decide(c call) sbeval.Verdict {
	k.t.Helper()
	v, err := k.profile.DecideAll(c)
	if err != nil {
		k.t.Fatalf("%v", err)
	}
	return v
}

func on(op, path string, kind sbeval.Vnode) call { return call{{Op: op, Path: path, Vnode: kind}} }

func read(path string) call { return on("file-read-data", path, sbeval.Regular) }

func edit(path string) call { return sbeval.OpenForWriting(path, true) }

func create(path string) call { return sbeval.OpenForWriting(path, false) }

func move(from, to string) call { return sbeval.Rename(from, to, sbeval.Directory) }

func connect(path string) call { return call{{Op: outbound, Path: path}} }

func dial(address string) call {
	return call{{Op: outbound, Protocol: "tcp", Remote: netip.MustParseAddrPort(address)}}
}

func lookUp(op, name string) call { return call{{Op: op, Name: name}} }
