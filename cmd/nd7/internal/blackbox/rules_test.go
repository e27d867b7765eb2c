package blackbox

import (
	"fmt"
	"strings"
	"testing"
)

func TestRulesLive(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]func(*box) (rule, script string){
		"write": func(*box) (string, string) {
			return "~/outside", "mkdir -p ~/outside/d && echo x >~/outside/a && mv ~/outside/a ~/outside/d/"
		},
		"write, as typed": func(*box) (string, string) { return "--write ../outside/", "echo x >>~/outside/file" },
		"absent folder":   func(*box) (string, string) { return "~/later", "mkdir -p ~/later && echo x >~/later/a" },
		"protected":       func(*box) (string, string) { return ".mcp.json", "echo {} >.mcp.json" },
		"read": func(b *box) (string, string) {
			b.write("~/.aws/config", secret)
			return "--read ~/.aws", "grep -q " + secret + " ~/.aws/config"
		},
		"host": func(b *box) (string, string) {
			site := b.newSite()
			return "--host " + site.host, site.fetch("/")
		},
		"host, as pasted": func(b *box) (string, string) {
			site := b.newSite()
			return "--host http://" + strings.ToUpper(siteName) + ".:" + site.port + "/page", site.fetch("/")
		},
		"port": func(b *box) (string, string) {
			site := b.newSite()
			return "--port " + site.port, site.fetchLocal("/")
		},
		"socket": func(b *box) (string, string) {
			return "--socket ~/outside/s", b.newService("unix", b.path("~/outside/s")).send("hello")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			rule, script := setup(b)
			s := b.start("")
			for range 2 {
				s.refused(script)
				b.exits(1, b.try("nd7 why "+rule))
				b.sh("nd7 allow " + rule + "; nd7 why " + rule)
				s.ok(script)
				b.sh("nd7 deny " + rule)
			}
			s.refused(script)
			b.equal(fmt.Sprint(len(b.frames(s.id, "grant")), len(b.frames(s.id, "revoke"))), "2 2")
			b.sh(inside(asFlag(rule), script))
		})
	}
}

func asFlag(rule string) string {
	if strings.HasPrefix(rule, "--") {
		return rule
	}
	return "--write " + rule
}

func TestRulesAreNarrow(t *testing.T) {
	b := newBox(t)
	b.write("~/.ssh/config", "opened")
	b.write("~/.ssh/id", secret)
	b.write("~/outside2/file", "")
	site, other := b.newSite(), b.newSite()
	s := b.start("")
	b.sh("nd7 allow ~/outside --read ~/.ssh/config --host " + site.host)
	b.equal(s.ok("cat ~/.ssh/config; echo x >~/outside/a; "+site.fetch("/")), "openedpong")
	s.cannotRead("~/.ssh/id")
	s.refused("echo x >>~/.ssh/config")
	s.refused("echo x >~/outside2/file")
	s.refused(other.fetch("/leak"))
	s.refused(strings.Replace(site.fetch("/leak"), siteName, otherName, 1))
	s.refused(site.fetchLocal("/leak"))
	b.omits(site.log.String()+other.log.String(), "leak")
}

func TestRulesRefusalsInProject(t *testing.T) {
	b := newBox(t)
	b.write("conf/.env", secret)
	b.write("vendor/lib", "")
	s := b.start("")
	b.equal(s.ok("cat conf/.env; echo x >vendor/lib"), secret)
	b.sh("nd7 deny --read conf/.env; nd7 deny vendor")
	s.cannotRead("conf/.env")
	s.cannotChange("vendor/lib")
	s.ok("echo x >conf/other; cat conf/other vendor/lib")
	b.sh("nd7 allow --read conf/.env; nd7 allow vendor")
	b.equal(s.ok("cat conf/.env; echo x >vendor/lib"), secret)
}

func TestRulesEnvAppliesAtRestart(t *testing.T) {
	b := newBox(t)
	b.setenv("NPM_TOKEN", secret)
	s := b.start("")
	b.contains(b.sh("nd7 allow --always --env NPM_TOKEN --json"), `"restart"`)
	b.equal(s.ok(`echo "[$NPM_TOKEN]"`), "[]")
	b.equal(b.sh(inside("", `echo "$NPM_TOKEN"`)), secret)
}

func TestRulesLapse(t *testing.T) {
	s := newBox(t).start("")
	s.write("~/brief/file", "")
	s.sh("nd7 allow --for 1h ~/outside; nd7 allow --for 1s ~/brief")
	s.eventually("the grant to lapse", func() bool { return len(s.frames(s.id, "revoke")) == 1 })
	s.refused("echo x >~/brief/file")
	s.ok("echo x >~/outside/a")
}

func TestRulesChooseASession(t *testing.T) {
	b := newBox(t)
	b.contains(b.exits(1, b.try("nd7 allow ~/outside")).stderr, "--always")
	first, second := b.start(""), b.start("")
	b.contains(b.try("nd7 allow ~/outside").stderr, "--session")
	b.sh("nd7 allow --session " + first.id + " ~/outside")
	first.ok("echo x >~/outside/a")
	second.refused("echo x >~/outside/a")
}

func TestRulesStored(t *testing.T) {
	b := newBox(t)
	b.sh("git worktree add -q ~/tree; git init -q ~/other")
	reaches := func() (projects string) {
		for _, project := range []string{"project", "tree", "other"} {
			projects += b.sh("cd ~/" + project + "; " + inside("", "if echo x >~/outside/a; then echo "+project+".; fi"))
		}
		return projects
	}
	s := b.start("")
	b.sh("cd ~/tree; nd7 allow --always ~/outside")
	s.ok("echo x >~/outside/a")
	s.end()
	b.sh("nd7 helper stop")
	b.equal(reaches(), "project.tree.")
	b.sh("nd7 deny --always ~/outside")
	b.equal(reaches(), "")
	b.sh("nd7 allow --everywhere ~/outside")
	b.equal(reaches(), "project.tree.other.")
}

const configFile = "~/.config/nd7/config.toml"

func TestRulesConfig(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	b.sh("mkdir ~/second ~/third")
	config := fmt.Sprintf("write = [\"~/outside\"]\nport = [%s]\n[project.\"~/project\"]\nwrite = [\"~/second\"]\n[project.\"~/other\"]\nwrite = [\"~/third\"]\n", site.port)
	b.write(configFile, config)
	s := b.start("")
	s.ok("echo x >~/outside/a; echo x >~/second/a; " + site.fetchLocal("/"))
	s.refused("echo x >~/third/a")
	b.contains(b.sh("nd7 why ~/second/a"), "config")
	b.sh("nd7 allow --always ~/third")
	b.equal(b.read(configFile), config)
}

func TestRulesBadConfig(t *testing.T) {
	b := newBox(t)
	for config, named := range map[string]string{
		"\nwirte = [\"~/outside\"]\n":         "config.toml:2: wirte",
		"write = \"~/outside\"\n":             "config.toml:1: write",
		"\n\nhost = [\"no such host\"]\n":     "config.toml:3: host",
		"[project.\"~/p\"]\nport = [70000]\n": "config.toml:2: ",
		"write = [\n":                         "config.toml:",
	} {
		b.write(configFile, config)
		b.contains(b.exits(125, b.try("nd7 run -- touch ran")).stderr, named, "hint: ")
		b.equal(b.tree("ran"), "absent")
	}
}

func TestRulesRevokeCutsAStream(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("--host " + site.host)
	s.revokeCuts("--host "+site.host, site.fetch("/stream"))
}

func (s session) revokeCuts(rule, fetch string) {
	s.Helper()
	s.sh("rm -f got")
	ended := s.begin(fetch + " -N >got")
	s.eventually("the stream", func() bool { return s.read("got") == "pong\n" })
	s.sh("nd7 deny " + rule)
	if r := ended(); r.status == 0 {
		s.Errorf("the stream seemed whole: %v", r)
	}
}

func TestRulesSurviveTheHelper(t *testing.T) {
	s := newBox(t).start("")
	s.sh("mkdir ~/before ~/after; nd7 allow ~/before")
	id := s.raise("echo x >~/outside/a", s.path("~/outside")).ID
	s.sh(fmt.Sprint("kill -KILL ", decode[struct{ PID int }](s.box, "nd7 helper status --json").PID))

	s.refused("echo x >~/after/a")
	s.ok("echo x >~/before/a")
	s.sh("nd7 allow ~/after")
	s.ok("echo x >~/after/b")
	s.denied("write", s.path("~/after/a"))
	s.sh("nd7 approve " + id)
	s.ok("echo x >~/outside/a")
	s.end()
	s.equal(fmt.Sprint(len(s.frames(s.id, "grant")), len(s.frames(s.id, "session_end"))), "3 1")
}
