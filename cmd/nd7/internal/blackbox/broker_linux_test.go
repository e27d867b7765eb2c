package blackbox

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestBoundaryFoldersStayInSight(t *testing.T) {
	b := newBox(t)
	b.sh(`mkdir githooks conf; echo old >githooks/pre-commit; git config core.hooksPath githooks
		echo SECRET >conf/key; nd7 deny --always --read conf/key; chmod 0 conf`)
	defer b.sh("chmod 755 conf")
	s := b.start("")
	s.refused("chmod 0 .git")
	s.refused("echo new >githooks/pre-commit")
	s.refused("chmod 755 conf")
	s.refused("cat conf/key")
	s.ok("mkdir -p plain/deep; chmod 0 plain; chmod 755 plain")

	// Nothing in a folder that cannot be entered can be checked.
	s.ok("mkdir -p node_modules/t/r; touch node_modules/t/r/file; chmod 400 node_modules/t/r")
	defer b.sh("chmod 755 node_modules/t/r")
	s.refused("probe rename node_modules/t t")
}

func TestBoundaryRenamesRemoveNothingProtected(t *testing.T) {
	b := newBox(t)
	b.sh("echo old >.git/hooks/pre-commit; git init -q sub; git init -q lib; git -C lib config core.hooksPath ../hooks")
	s := b.start("")
	s.ok("probe rename .git/config .git/config; test -s .git/config")
	s.ok(`mkdir -p "a$PWD/.git" b; probe exchange a b`)
	s.refused("rm .git/hooks/pre-commit")

	s.ok("probe rename sub moved; mkdir -p m/.git; probe rename moved m/.git/x")
	s.refused("rm m/.git/x/.git/config")

	s.ok("mkdir -p x/hooks; echo planted >x/hooks/pre-commit")
	s.refused("probe rename lib x/lib")

	// The user's next commit would append to whatever the link names.
	s.ok("rm -r .git/logs; mkdir logs; ln -s ~/outside/file logs/HEAD; git init -q fresh")
	s.refused("git -C fresh config core.symlinks")
	s.refused("probe rename logs .git/logs")
	s.refused("mkdir .git/logs && probe symlink ~/outside/file .git/logs/HEAD")
}

func TestBoundaryCoverComesBack(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir conf; nd7 deny --always --read conf/key")
	s := b.start("")
	s.ok("rmdir conf; mkdir conf")
	b.write("conf/key", "SECRET")
	b.eventually("the new file to be covered", func() bool { return s.attempt("cat conf/key").stdout == "" })
}

func TestBoundaryNoHardLinkOutlastsItsGrant(t *testing.T) {
	b := newBox(t)
	before := b.read("~/outside/file")
	s := b.start("--write ~/outside")
	s.refused("probe link ~/outside/file kept")
	s.ok("probe link ~/outside/file ~/outside/second; mkdir ~/outside/d; probe link ~/outside/file ~/outside/d/third")
	s.refused("probe rename ~/outside/second kept")
	s.refused("probe rename ~/outside/d d")
	s.ok("mv ~/outside/second copied; echo changed >copied")
	b.equal(b.read("~/outside/file"), before)
}

func TestEverydayRenameFromTempDir(t *testing.T) {
	s := newBox(t).start("")
	s.ok(`echo new >"$TMPDIR/draft"; probe rename "$TMPDIR/draft" README; test ! -e "$TMPDIR/draft"`)
	s.equal(s.read("README"), "new\n")
	s.ok(`probe rename README "$TMPDIR/gone"; test ! -e README`)
	s.contains(s.refused(`ln "$TMPDIR/gone" linked`).stderr, "cross-device") // so that a program copies it
	s.contains(s.refused("probe crowded unmade").stderr, "too many open files")
	s.equal(s.tree("unmade"), "absent")
	s.refused(`probe rename "$TMPDIR/gone" .envrc`)
	s.refused(`probe rename .git/config "$TMPDIR/config"`)
	s.refused(`probe rename ~/outside/file "$TMPDIR/file"`)
}

// curl's own timeout can fire only if its connect has returned.
func TestRequestsHoldLeavesAnEventLoopRunning(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("")
	s.watch()
	b.exits(28, s.attempt(site.fetchLocal("/impatient")+" --connect-timeout 0.6"))

	ended := s.begin("(sleep 0.6; touch waited) & " + site.fetchLocal("/patient"))
	b.eventually("the connect to be in progress", func() bool { return b.try("test -e waited").status == 0 })
	b.sh("nd7 approve " + b.awaitHeld(site.port).ID)
	b.equal(b.exits(0, ended()).text(), "pong")
}

func TestClaudeRestartResumes(t *testing.T) {
	c := newClaude(t)
	c.setenv("LATE_TOKEN", "given")
	c.plan(step{"Bash", map[string]string{"command": "echo x$LATE_TOKEN >>seen; test -n \"$LATE_TOKEN\" || sleep 100"}},
		step{"Bash", map[string]string{"command": "echo x$LATE_TOKEN >>seen"}})
	run := c.spawn(c.line + " -p 'do the task'")
	c.eventually("the first command", func() bool { return c.read("seen") == "x\n" })
	c.contains(c.sh("nd7 allow --env LATE_TOKEN --json"), `"restart"`)
	c.sh("nd7 restart last")
	c.contains(c.exits(0, run.wait()).stdout, finished)
	c.contains(c.read("seen"), "xgiven")
	c.contains(c.sh("nd7 verify last >/dev/null; nd7 show last"), "--resume", "(resume)")
}

func TestDoctorLeavesNothing(t *testing.T) {
	b := newBox(t)
	b.contains(b.sh("nd7 doctor"), "a git hook cannot be written", "a live grant")
	b.equal(b.sh("nd7 sessions --json; nd7 requests --json"), "[]\n[]")
	b.contains(b.exits(1, b.try("probe without landlock nd7 doctor")).stdout, "FAIL", "Landlock", "fix: ")
}

func TestRecordCatchesUpWhenTheHelperWasMissing(t *testing.T) {
	b := newBox(t)
	b.install("~/bin")
	b.sh("mv ~/bin/nd7-helper ~/bin/away")
	r := b.exits(3, b.try("~/bin/nd7 run -- sh -c 'touch ~/outside/new; exit 3'"))
	b.contains(r.stderr, "recording is held up", "not in its record yet")
	b.sh("mv ~/bin/away ~/bin/nd7-helper; ~/bin/nd7 helper start; nd7 verify last")
	b.contains(b.sh("nd7 show last"), "outside/new", "exit 3")
}

func TestRequestsPushToALocalRemoteIsOneRequest(t *testing.T) {
	b := newBox(t)
	b.sh("git clone -q --bare . ~/remote.git")
	s := b.start("")
	const push = "git commit -q --allow-empty -m more; git push -q ~/remote.git HEAD:topic"
	s.refused(push)
	b.eventually("the request", func() bool { return len(b.requests()) == 1 })
	b.sh("nd7 approve " + b.requests()[0].ID)
	s.ok(push)
	s.refused("echo x >~/remote.git/hooks/update")
}

// While a file is leased, the supervisor cannot read it, and waits to change it.
func TestBoundaryALeaseHidesNoHooks(t *testing.T) {
	b := newBox(t)
	b.need("python3")
	b.sh("mkdir .git/modules; git init -q --separate-git-dir .git/modules/sub sub; git -C sub config core.hooksPath checks; mkdir sub/checks")
	b.write("lease.py", `import fcntl, os, signal, time
signal.signal(signal.SIGIO, signal.SIG_IGN)
try:
    fcntl.fcntl(os.open("sub/.git", os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_WRLCK)
except OSError as e:
    print(e.strerror)
time.sleep(0.05)
open("sub/checks/pre-commit", "w")
`)
	b.equal(b.start("--no-undo").refused("python3 lease.py").text(), "Invalid argument")
	b.equal(b.sh("ls sub/checks"), "")
}

func TestBoundaryOtherSessionsComeAndGoUnseen(t *testing.T) {
	b := newBox(t)
	s, other := b.start("--no-undo"), b.start("--no-undo")
	b.equal(s.ok(`ls "${TMPDIR%/nd7-*}"`), s.id)
	relieve := b.starve(s.run.cmd.Process.Pid)
	other.end()
	relieve()
	s.ok("echo x >file")
}

func TestBoundaryAFolderIsNotShutForWantOfDescriptors(t *testing.T) {
	b := newBox(t)
	b.need("python3")
	b.sh("mkdir -m 755 conf; touch conf/.envrc")
	b.write("shut.py", `import os, time
while not os.path.exists("over"):
    try:
        os.chmod("conf", 0)
    except OSError:
        time.sleep(0.001)
`)
	s := b.start("--no-undo")
	time.Sleep(2 * time.Second) // after which git's config is not read again
	done, pid := s.begin("python3 shut.py"), s.run.cmd.Process.Pid
	var old unix.Rlimit
	b.check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &old))
	b.eventually("the first try", func() bool { return b.hasDenial(s.id, "write", b.path("conf")) })
	// One of these leaves a descriptor to open the folder by, and none to list it.
	for n := slices.Max(b.descriptors(pid)) + 3; n > 8; n-- {
		b.check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(n), Max: old.Max}, nil))
		time.Sleep(20 * time.Millisecond)
	}
	b.check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &old, nil))
	b.write("over", "")
	b.exits(0, done())
	b.equal(b.sh("stat -c %a conf; chmod 755 conf"), "755")
}
