package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nd7/helper/api"
)

const conversation = "80f96922-6dc3-4f83-bafe-adfc12610834"

// newLaunch starts in HOME/project, with files by their paths from the home.
func newLaunch(t testing.TB, args string, files map[string]string) Launch {
	home := t.TempDir()
	for name, text := range files {
		putSettings(t, home+"/"+name, strings.ReplaceAll(text, "PROJECT", home+"/project"))
	}
	getenv := func(name string) string {
		return map[string]string{"DEMO_TOKEN": "hush", "DEMO_HOST": "env.example.test"}[name]
	}
	return Launch{
		Args: strings.Fields(args), Dir: t.TempDir(), TempDir: t.TempDir(), ND7: "/my tools/nd7", Exec: "/my tools/nd7-exec", Getenv: getenv, Set: []string{"HTTPS_PROXY"},
		Place: Place{Home: home, Project: home + "/project", Key: home + "/project/.git", Cwd: home + "/project", Getenv: getenv, ReadFile: os.ReadFile},
	}
}

func planOf(t testing.TB, agent string, l Launch) Plan {
	t.Helper()
	plan, err := Named(agent).Launch(l)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func wantsOf(plan Plan) string {
	var all []string
	for _, w := range plan.Wants {
		all = append(all, w.Server+" "+api.Words(w.Rule))
	}
	return strings.Join(all, ", ")
}

// asSaved returns the ways in which people save one text. comment begins one.
func asSaved(text, comment string) map[string]string {
	return map[string]string{
		"clean": text, "bom": "\ufeff" + text, "crlf": strings.ReplaceAll(text, "\n", "\r\n"),
		"comments": comment + " mine\n" + text + "\n" + comment + " the end",
	}
}

func TestWhatMCPServersWant(t *testing.T) {
	const servers = `{"mcpServers": {
		"a": {"url": "https://${DEMO_HOST}:443/mcp", "headers": {"Authorization": "Bearer ${DEMO_TOKEN}", "X": "${UNSET_TOKEN}"}},
		"b": {"httpUrl": "http://localhost:3845/mcp"},
		"c": {"command": "/usr/bin/npx", "args": ["mcp-remote", "https://bridged.example.test:8443/sse"]},
		"d": {"command": "uv", "args": ["run", "s.py"], "env": {"PORT": 1}},
		"e": {"url": "https://${DEMO_TOKEN}.example.test"},
		"f": {"url": "https://off.example.test", "disabled": true}
	}}`
	const want = "a --host env.example.test, a --env DEMO_HOST, a --env DEMO_TOKEN, b --port 3845, c --host bridged.example.test:8443, c --preset npm, d --preset pypi"
	for file, agent := range map[string]string{
		".claude.json": "claude", "project/.mcp.json": "claude", ".gemini/settings.json": "gemini", "project/.gemini/settings.json": "gemini",
	} {
		for form, text := range asSaved(servers, "//") {
			if got := wantsOf(planOf(t, agent, newLaunch(t, "", map[string]string{file: text}))); got != want {
				t.Errorf("%s, %s: %s", file, form, got)
			}
		}
		for args, text := range map[string]string{"": "", "mcp list": servers} {
			if got := wantsOf(planOf(t, agent, newLaunch(t, args, map[string]string{file: text}))); got != "" {
				t.Errorf("%s, %q: %s", file, args, got)
			}
		}
	}
}

func TestEachShellSendsItsCommandThroughExecOnce(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		if _, err := exec.LookPath(shell); err != nil && os.Getenv("CI") == "" {
			t.Logf("%s is missing", shell)
			continue
		}
		l := newLaunch(t, "", map[string]string{"own": "OWN=read\n", ".zshenv": "OWN=read\n", "it's exec": "#!/bin/sh\necho \"exec $1 $2\"\nexec \"$ND7_SHELL\" \"$@\"\n"})
		home := l.Place.Home
		l.Exec, l.Getenv = home+"/it's exec", func(name string) string { return map[string]string{"BASH_ENV": home + "/own"}[name] }
		env, err := l.divertShells("echo hook")
		if err != nil || os.Chmod(l.Exec, 0o700) != nil {
			t.Fatal(err)
		}
		run := func(args ...string) string {
			cmd := exec.Command(shell, args...)
			cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "BASH_ENV=" + env["BASH_ENV"], "ZDOTDIR=" + env["ZDOTDIR"]}
			said, _ := cmd.CombinedOutput() // a failure shows in what it said
			return string(said)
		}
		script := `echo "$OWN $1"; ` + shell + " -c 'echo inner'"
		for _, flag := range []string{"-c", "-lc"} {
			if got := run(flag, script, "name", "word"); !strings.HasSuffix(got, "read word\ninner\n") || strings.Count(got, "exec "+flag+" "+script) != 1 {
				t.Errorf("%s %s: %q", shell, flag, got)
			}
		}
		if got := run("-c", "echo hook"); shell == "bash" && got != "hook\n" {
			t.Errorf("the hook: %q", got)
		}
	}
}

func TestFind(t *testing.T) {
	known, err := Known([]Description{{Name: "mine"}, {Name: "codex", Programs: []string{"cx"}}})
	if err != nil {
		t.Fatal(err)
	}
	locate := func(word string) string {
		return map[string]string{"./link": "/n/node_modules/@google/gemini-cli/bundle/gemini.js"}[word]
	}
	for line, want := range map[string]string{ // the agent, and after | its own arguments
		"/opt/bin/codex exec":           "codex|exec",
		"./codex-aarch64-apple-darwin":  "codex|",
		"cx a":                          "codex|a",
		"./link -p a":                   "gemini|-p a",
		"node --require a.js ./link -d": "gemini|-d",
		"npx -y @anthropic-ai/claude-code@latest -c": "claude|-c",
		"npx -p @openai/codex codex exec":            "codex|exec",
		"npm exec @google/gemini-cli -- -p a":        "gemini|-p a",
		"pnpm dlx @openai/codex@1.0 -m a":            "codex|-m a",
		"env -u A B=c timeout 5m nice -n 3 claude a": "claude|a",
		"mise exec node@22 -- gemini -d":             "gemini|-d",
		"uvx --from aider-chat aider a.py":           "aider|a.py",
		"bunx opencode-ai":                           "opencode|",
		"cursor-agent":                               "cursor|",
		"mine":                                       "mine|",
		"grep claude":                                "",
		"npx @other/codex":                           "",
		"npm install @openai/codex":                  "",
		"claude-monitor":                             "",
		"env":                                        "",
		"npx -p":                                     "",
	} {
		command, got := strings.Fields(line), ""
		if a, at := Find(known, false, command, locate); a != nil {
			_, args := Split(command, at)
			got = a.Name + "|" + strings.Join(args, " ")
		}
		if got != want {
			t.Errorf("%s: %q", line, got)
		}
	}
}

func TestADescriptionIsChecked(t *testing.T) {
	for _, bad := range [][3]string{
		{"Mine", "host", "example.com"}, {"nd7", "host", "example.com"}, {"mine", "hosts", "example.com"}, {"mine", "host", "a b"},
		{"mine", "write", "~"}, {"mine", "write", "~/.."}, {"mine", "write", "~/../other"}, {"mine", "write", "state"}, {"mine", "login", "/"}, {"mine", "program", "/bin/a"},
	} {
		if err := (&Description{Name: bad[0]}).Add(bad[1], bad[2]); err == nil {
			t.Errorf("%q passed", bad)
		}
	}
}

func FuzzAnyCommandLineLaunchesAndResumes(f *testing.F) {
	for _, line := range []string{"exec -c hooks.Stop=[] -sread-only -- a", "-ys true -p", "npx -p", "npm exec codex -- -i a b", "--settings {} -pc", "-", "=", "--=", " -=", "-y= -=a"} {
		f.Add(line)
	}
	base := newLaunch(f, "", nil)
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		for _, a := range All() {
			if _, at := Find([]*Agent{a}, true, words, filepath.Clean); at < 1 || at > len(words) {
				t.Fatalf("%q is split at %d", line, at)
			}
			l := base
			l.Args, l.Dir, l.TempDir = a.Resume(words, conversation), t.TempDir(), t.TempDir()
			if strings.Contains(line, "--settings") && strings.Contains(line, "/") { // it would read that file
				continue
			}
			if _, err := a.Launch(l); err != nil && api.HintOf(err) == "" {
				t.Fatalf("%s %q: %v", a.Name, l.Args, err)
			}
		}
	})
}
