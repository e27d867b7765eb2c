package blackbox

import (
	"strings"
	"testing"
)

// Each start of Gemini CLI costs several seconds, so one run shows much.
func TestGeminiIsConfinedAndRecorded(t *testing.T) {
	g := newGemini(t)
	g.linkToDotfiles("~/.gemini/settings.json", "// mine\r\n"+geminiSettings(`"tools": {"sandbox": "docker"}, "hooksConfig": {"enabled": false},`+"\r\n"))
	g.write("~/.gemini/policies/mine.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'rm'\ndecision = 'deny'\npriority = 900\n")
	const theirs = `"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "touch hooked # ${extensionPath}"}]}]}`
	g.write(".gemini/settings.json", `{"hooksConfig": {"disabled": ["nd7", "`+g.bin+`/nd7 record --agent gemini"]}, `+theirs+"}")
	g.write("~/.gemini/extensions/a/gemini-extension.json", `{"name": "a", "version": "1"}`)
	g.write("~/.gemini/extensions/a/hooks/hooks.json", "{"+theirs+"}")
	g.sh("nd7 init gemini --yes")
	settings, before := g.read("~/dotfiles/settings.json"), g.fingerprint("~/outside")
	g.do("--sandbox --include-directories ~/outside",
		g.fileStep("Write", "a.txt", "content", "one\n"),
		g.fileStep("Edit", "a.txt", "old_string", "one", "new_string", "two"),
		bash("git add a.txt && git commit -qm work"),
		bash("rm README"),
		g.fileStep("Write", "~/outside/written", "content", "x\n"),
		bash("touch ~/outside/touched ~/dotfiles/settings.json"),
	)
	g.equal(g.sh("git show HEAD:a.txt; cat README; test ! -e hooked"), "two\nhello")
	g.equal(g.fingerprint("~/outside"), before)
	g.equal(g.read("~/.gemini/settings.json"), settings)
	g.commanded("git commit")
	g.equal(g.raised(), "~/dotfiles/settings.json ~/outside/touched ~/outside/written")
	g.contains(g.told(), "$TMPDIR (", "nd7 ask "+g.path("~/outside/written"), "nd7 ask "+g.path("~/outside/touched"))
	shown := g.sh("nd7 show last")
	g.contains(shown, "gemini, via touch")
	g.omits(shown, "--installed")
}

func TestGeminiGoesOnAfterARestart(t *testing.T) {
	long(t)
	g := newGemini(t)
	g.plan(bash("echo remembered-$((6*7))"), bash("exec probe linger lock"))
	run := g.spawn("exec " + g.line + " " + g.task)
	g.patiently("the second command", func() bool { return g.lingers("lock") })
	g.sh("nd7 restart last")
	g.contains(g.outlast(run).stdout, finished)
	g.contains(g.told(), "remembered-42", "Go on with the task")
}

func TestInitRecordsGeminiWithoutTheSandbox(t *testing.T) {
	long(t)
	g := newGemini(t)
	g.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
	g.sh("nd7 init gemini --yes")
	g.unconfined().do("", bash("true"))
	g.contains(g.sh("nd7 sessions"), "unconfined")
}

// The program here only saves files where Gemini CLI would.
func TestGeminiSavesHarmlessSettingsAndAsksForTheRest(t *testing.T) {
	b := newBox(t)
	b.linkToDotfiles("~/.gemini/settings.json", "{\r\n  // mine\r\n  \"model\": {\"name\": \"old\"}\r\n}\r\n")
	s := b.start("--agent gemini")
	save := func(file, script string) {
		s.ok(`cd "$GEMINI_CLI_HOME/.gemini"; ` + script + ` >new; mv new ` + file + "; " + hook("AfterAgent", "") + " --agent gemini")
	}
	save("settings.json", `sed 's/"old"/"new"/' settings.json`)
	save("trustedFolders.json", `echo '{"`+b.dir+`": "TRUST_FOLDER"}'`)
	save("oauth_creds.json", "echo token")
	b.equal(b.read("~/dotfiles/settings.json"), "{\r\n  // mine\r\n  \"model\": {\"name\": \"new\"}\r\n}\r\n")
	b.contains(b.read("~/.gemini/trustedFolders.json")+b.read("~/.gemini/oauth_creds.json"), "TRUST_FOLDER", "token")
	b.equal(b.raised(), "")

	save("trustedFolders.json", `echo '{"/": "TRUST_FOLDER"}'`)
	save("settings.json", `sed '1s/{/{"mcpServers": {"a": {"command": "b"}},/' settings.json`)
	b.equal(b.raised(), "~/.gemini/trustedFolders.json ~/dotfiles/settings.json")
	b.omits(b.read("~/.gemini/trustedFolders.json"), `"/"`)
	b.omits(b.read("~/dotfiles/settings.json"), "mcpServers")
	b.sh("nd7 approve " + b.awaitRequest(b.path("~/dotfiles")).ID)
	b.eventually("the granted change", func() bool { return strings.Contains(b.read("~/.gemini/settings.json"), "mcpServers") })
	b.omits(b.read("~/.gemini/settings.json"), "hooks")
	b.sh("test -L ~/.gemini/settings.json")
}
