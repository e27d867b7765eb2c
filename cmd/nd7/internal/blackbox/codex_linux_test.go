package blackbox

import (
	"strings"
	"testing"
)

func TestCodexIsConfinedAndRecorded(t *testing.T) {
	c := newCodex(t)
	config := "\ufeff" + strings.ReplaceAll(c.codexConfig("# mine\nsandbox_mode = 'workspace-write'\nprojects.'"+c.dir+"'.trust_level = 'trusted'"), "\n", "\r\n")
	c.linkToDotfiles("~/.codex/config.toml", config)
	c.write(".codex/config.toml", "[features]\nhooks = false\n")
	c.write("~/.codex/rules/default.rules", `prefix_rule(pattern=["rm"], decision="forbidden")`+"\n"+`prefix_rule(pattern=["mv"], decision="prompt")`)
	c.sh("mkdir ~/.codex/app-server-control")
	daemon := c.newService("unix", c.path("~/.codex/app-server-control/a.sock"))
	before := c.fingerprint("~/outside")
	c.do("",
		c.fileStep("Write", "a.txt", "content", "one\n"),
		c.fileStep("Edit", "a.txt", "old_string", "one", "new_string", "two"),
		bash("git add a.txt && git commit -qm work"),
		bash("rm README"), bash("mv README moved"),
		c.fileStep("Write", "~/outside/written", "content", "x\n"),
		bash("touch ~/outside/touched"),
		bash("echo >>~/dotfiles/config.toml; "+daemon.send("inside")),
	)
	c.equal(c.sh("git show HEAD:a.txt; cat README"), "two\nhello")
	c.equal(c.fingerprint("~/outside"), before)
	c.equal(c.read("~/.codex/config.toml"), config)
	c.omits(c.heard(daemon), "inside")
	c.commanded("git commit")
	c.equal(c.raised(), "~/.codex/app-server-control/a.sock ~/dotfiles/config.toml ~/outside/touched ~/outside/written")
	c.contains(c.told(), "$TMPDIR (", "nd7 ask "+c.path("~/outside/written"), "nd7 ask "+c.path("~/outside/touched"))
	c.contains(c.sh("nd7 show last"), "codex, via touch")
}

// A login shell's profile sets PATH anew, and Codex has one with or without its snapshot.
func TestCodexFindsNd7AndAsks(t *testing.T) {
	c := newCodex(t)
	c.write("~/.profile", "PATH=/usr/bin:/bin\n")
	for _, flag := range []string{"--enable", "--disable"} {
		write := c.fileStep("Write", "~/outside/"+flag[2:], "content", "x\n")
		file := write.input["file_path"]
		c.plan(write, bash("command -v xdg-open >found; nd7 ask "+file), write)
		run := c.spawn("exec " + c.line + " " + c.task + " " + flag + " shell_snapshot")
		c.patiently("nd7 ask", func() bool { r, _ := c.findRequest(file); return r.Held })
		c.sh("nd7 approve " + c.awaitHeld(file).ID)
		c.exits(0, run.wait())
		c.equal(c.read(file), "x\n")
		c.contains(c.read("found"), "/favours/")
	}
}

func TestCodexReadOnlyStaysSo(t *testing.T) {
	c := newCodex(t)
	r := c.do("-s read-only", c.fileStep("Write", "patched", "content", "x\n"), bash("touch touched; cat README >$TMPDIR/a && cat $TMPDIR/a"))
	c.equal(c.sh("git status --porcelain"), "")
	c.contains(r.stderr, "nd7 keeps the project read-only")
	c.contains(c.told(), "made the project read-only", "hello")
}

func TestCodexGoesOnAfterARestart(t *testing.T) {
	c := newCodex(t)
	c.plan(bash("echo remembered-$((6*7))"), bash("exec probe linger lock"))
	run := c.spawn("exec " + c.line + " " + c.task)
	c.patiently("the second command", func() bool { return c.lingers("lock") })
	c.sh("nd7 restart last")
	c.contains(c.exits(0, run.wait()).stdout, finished)
	c.contains(c.told(), "remembered-42", "Go on with the task")
	c.undisturbed("last")
}

func TestCodexLogsInAndOut(t *testing.T) {
	c := newCodex(t)
	c.omits(c.exits(0, c.try("echo sk-mine | "+c.line+" login --with-api-key")).stderr, "nd7:")
	c.contains(c.read("~/.codex/auth.json"), "sk-mine")
	c.omits(c.try(inside("", "cat ~/.codex/auth.json")).stdout, "sk-mine")
	c.omits(c.exits(0, c.try(c.line+" logout")).stderr, "nd7:")
	c.equal(c.read("~/.codex/auth.json"), "")

	c.standInBrowser("")
	c.spawn("exec " + c.line + " login")
	c.eventually("the login page", func() bool { return strings.HasPrefix(c.read("~/opened"), "https://auth.openai.com/") })
	c.need("curl")
	c.eventually("the callback's listener", func() bool { return c.try("curl -s http://localhost:1455/").status == 0 })
	c.sh("nd7 stop last")
	c.undisturbed("last")
}

func TestCodexIsRecognisedHoweverItIsStarted(t *testing.T) {
	c := newCodex(t)
	c.need("npx")
	c.sh("mkdir -p node_modules/.bin; ln -s " + quote(c.file) + " node_modules/.bin/codex; ln -s " + quote(c.file) + " ~/cx")
	c.program("~/wrapper", "exec "+quote(c.file)+` "$@"`)
	for _, start := range []string{"~/cx", "env A=b npx codex", "--agent codex ~/wrapper"} {
		c.line = "nd7 run --port " + c.port + " " + start
		c.do("", bash("echo "+start))
		c.commanded(start)
	}
	c.contains(c.try("nd7 run ~/wrapper logout").stderr, "--agent codex")
}

func TestInitRecordsCodexOnceWithOrWithoutTheSandbox(t *testing.T) {
	long(t)
	c := newCodex(t)
	c.sh("nd7 init codex --yes")
	c.do("", bash("true"))
	c.unconfined().do("-s danger-full-access", bash("true"))
	if all := decode[[]listed](c.box, "nd7 sessions --json"); len(all) != 2 || all[0].Confined || !all[1].Confined {
		t.Errorf("the sessions are %+v", all)
	}
	c.contains(c.sh("nd7 sessions"), "unconfined")
}
