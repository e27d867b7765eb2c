package rules

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nd7/helper/paths"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

func each(kind, targets string) (all []string) {
	for target := range strings.FieldsSeq(targets) {
		all = append(all, kind+" "+target)
	}
	return all
}

func TestTheDefaultPolicy(t *testing.T) {
	m := newMachine(t)
	m.write("./.git/HEAD", "~/.ssh/id", "~/.ssh/id.pub", "~/.ssh/config")
	m.put("./.git/config", "[core]\nhooksPath = tools/hooks")
	dir := paths.TempRoot() + "/one"
	self, err := paths.Binary("nd7-exec")
	m.must(err)
	s := m.load(Options{Agent: "claude", SessionDir: dir})

	m.expect(s, allowed, each("write", "./a ./.git/index ./.git/hooks/a.sample ./node_modules/a/.envrc /dev/null /dev/shm/a ~/.claude/projects/a "+
		dir+"/tmp/.git/config "+s.Setup().Env["GOCACHE"]+"/.envrc")...)
	m.expect(s, allowed, each("read", "/etc/hosts /tmp/a ~/notes ~/.bashrc ~/.ssh/id.pub ~/.ssh/config ~/.claude/.credentials.json "+self+" "+dir+"/a")...)
	m.expect(s, allowed, "host api.anthropic.com", "host claude.ai:80", "env ANTHROPIC_API_KEY", "env PATH")
	m.expect(s, policy.Default, each("write", "~/notes ~/code/other /tmp/a /etc/a /dev/sda ~/.cache/go-build")...)
	m.expect(s, policy.Default, "host mirror.example.com", "host api.anthropic.com:22", "port 5432", "socket /run/docker.sock")
	lock := policy.Query{Kind: policy.Write, Target: realpath.Of("/tmp") + "/pnpm-store-operation-locks-" + strconv.Itoa(os.Getuid()) + "/a"}
	m.expect(s, allowed, "write "+lock.Target)
	if lock.Object = policy.Link; s.Decide(lock).Allowed {
		t.Error("a link can be made among pnpm's locks")
	}
	m.expect(s, policy.Hidden, "env GITHUB_TOKEN", "env OPENAI_API_KEY")

	for _, s := range []*Set{s, m.load(Options{Agent: "claude", SessionDir: dir, Flags: m.rules("write /")})} {
		m.expect(s, policy.Hidden, each("read", `~/.ssh/id ~/.gnupg ~/.aws/credentials ~/.config/gcloud ~/.npmrc ~/.docker/config.json ~/.mozilla
			~/Library/Keychains ~/.zsh_history ~/.codex/auth.json `+paths.TempRoot()+"/two")...)
		m.expect(s, policy.Protected, each("write", `./.git/hooks/pre-commit ./tools/hooks/pre-push ./.git/config ./sub/.git ./.claude/settings.json
			./.mcp.json ./.vscode/tasks.json ./a/.envrc ~/.bashrc ~/.gitconfig ~/Library/LaunchAgents/a ~/.config/systemd/user/a
			~/.claude/settings.json ~/.claude/.config.json ~/.claude.json ~/.cache/nd7/other`)...)
		m.expect(s, policy.Sealed, "read ~/.local/state/nd7/grants.json", "write ~/.config/nd7/config.toml", "socket ~/.local/state/nd7/helper.sock", "write "+self)
	}
}

func TestOnlyTheAgentThatRunsGetsItsNeeds(t *testing.T) {
	m := newMachine(t)
	m.link("~/.claude.json", "~/dotfiles/claude.json")
	plain, claude := m.load(Options{}), m.load(Options{Agent: "claude"})
	m.expect(plain, policy.Hidden, "read ~/.claude/.credentials.json", "read ~/dotfiles/claude.json", "env ANTHROPIC_API_KEY")
	m.expect(plain, policy.Protected, "write ~/.claude/projects/a")
	m.expect(plain, policy.Default, "host api.anthropic.com")
	if got := plain.Setup(); got.Mixed != "" || got.Keychain || plain.Check(policy.AgentState, nil, nil) == nil {
		t.Errorf("%+v", got)
	}

	setup, planted := claude.Setup(), []byte(`{"mcpServers":{"a":1}}`)
	d := claude.Decide(policy.Query{Kind: policy.Write, Target: setup.Mixed})
	if setup.Mixed != m.path("~/dotfiles/claude.json") || !setup.Keychain || !slices.Contains(setup.Private, m.path("~/.claude/shell-snapshots")) ||
		d.Format != policy.AgentState || claude.Check(d.Format, nil, planted) == nil {
		t.Errorf("%+v: %+v", setup, d)
	}
	if back, err := claude.TakeBack(nil, planted); strings.TrimSpace(string(back)) != "{}" {
		t.Errorf("%s, %v", back, err)
	}
	if _, err := Load(Options{Dirs: m.dirs, Agent: "nobody"}); err == nil {
		t.Error("an unknown agent was taken")
	}
}

func TestGuardsFollowLinksAndVariables(t *testing.T) {
	m := newMachine(t)
	m.link("~/.aws", "./dot/aws")
	m.link("~/.ssh/id", "./dot/id")
	m.link("~/.ssh/config", "./dot/ssh-config")
	m.link("~/.config/fish/config.fish", "./dot/fish")
	m.link("~/.claude/skills/a", "./dot/skill")
	m.link("./.envrc", "./scripts/env")
	m.link("~/.bash_history", os.DevNull)
	m.link("~/.kube", "~")
	t.Setenv("XDG_CONFIG_HOME", m.path("./xdg"))
	t.Setenv("KUBECONFIG", m.path("./k1")+":"+m.path("./k2"))
	t.Setenv("ZDOTDIR", m.path("./z")+"/")
	t.Setenv("CLAUDE_CONFIG_DIR", m.path("./cc"))
	s := m.load(Options{Agent: "claude"})
	m.expect(s, policy.Hidden, each("read", "./dot/aws/a ./dot/id ./xdg/gcloud ~/.config/gcloud ./k1 ./k2")...)
	m.expect(s, policy.Protected, each("write", "./dot/ssh-config ./dot/fish ./dot/skill/a ./scripts/env ./z/.zshrc ./cc/settings.json ~/.claude.json")...)
	m.expect(s, allowed, "write /dev/null", "read ~/notes", "read ./dot/ssh-config", "write ./dot/other", "write ./cc/projects/a")

	m.link("~/.netrc", "./later")
	m.must(os.Remove(m.path("~/.aws")))
	m.must(s.Refresh())
	m.expect(s, policy.Hidden, "read ./later", "read ./dot/aws/a")
}

func TestTheProject(t *testing.T) {
	m := newMachine(t)
	t.Chdir(m.home)
	for _, o := range []Options{{}, {Project: "~/missing"}, {Project: "~/missing", Anywhere: true}} {
		o.Dirs = m.dirs
		if _, err := Load(o); err == nil {
			t.Errorf("%+v loaded", o)
		}
	}
	m.expect(m.load(Options{Anywhere: true}), policy.Default, "write ./a")
	named := m.load(Options{Project: "~"})
	m.expect(named, allowed, "write ~/a")
	m.expect(named, policy.Protected, "write ~/.bashrc")
	m.expect(m.load(Options{Project: "code/app", Fold: true}), policy.Hidden, "read ~/.SSH/id")
}

func TestAStrayLineInADataFileIsAnError(t *testing.T) {
	for _, text := range []string{"~/.a", "[hiden] keys\n~/.a", "[env]\nNAME"} {
		if new(builder).addData(text) == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestMiseConfigIsProtectedOnceItIsTrusted(t *testing.T) {
	m := newMachine(t)
	const records = "~/.local/state/mise/trusted-configs/"
	m.link(records+"other", "~/code/other")
	m.expect(m.load(Options{}), allowed, "write ./mise.toml", "write ./.tool-versions")

	m.link(records+"web", "./web")
	m.expect(m.load(Options{}), policy.Protected, "write ./web/mise.toml")
	m.expect(m.load(Options{}), allowed, "write ./mise.toml")

	m.link(records+"app", ".")
	t.Setenv("MISE_ENV", "dev")
	s := m.load(Options{})
	m.expect(s, policy.Protected, each("write", "./mise.toml ./.mise.local.toml ./mise.dev.toml ./.config/mise/conf.d/a.toml ./.tool-versions")...)
	m.expect(s, allowed, "write ./.mise/tasks/build", "write ./mise.lock")

	m.put("~/code/tree/.git", "gitdir: "+m.path("./.git/worktrees/tree"))
	m.put("./.git/worktrees/tree/gitdir", m.path("~/code/tree/.git"))
	m.put("./.git/worktrees/tree/commondir", "../..")
	m.expect(m.load(Options{Project: "~/code/tree"}), policy.Protected, "write ~/code/tree/web/mise.toml")

	m.put("~/.config/mise/config.toml", `settings.trusted_config_paths = ["~/code"]`)
	m.write("~/code/third/a")
	m.expect(m.load(Options{Project: "~/code/third"}), policy.Protected, "write ~/code/third/mise.toml")
}
