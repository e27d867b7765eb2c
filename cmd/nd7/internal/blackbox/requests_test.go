package blackbox

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestRequestsApprove(t *testing.T) {
	s := newBox(t).start("")
	r := s.raise("touch ~/outside/a", s.path("~/outside/a"))
	s.equal(r.Session+" "+r.Kind, s.id+" write")
	s.contains(r.Who, "probe")
	s.equal(fmt.Sprint(r.Choices[0].Rule), fmt.Sprint(rule{"allow", "write", s.path("~/outside/a")}))
	s.sh("nd7 approve " + r.ID)
	s.ok("touch ~/outside/a")
	s.equal(fmt.Sprint(s.requests()), "[]")
	s.sh("nd7 approve " + r.ID)
	s.equal(fmt.Sprint(len(s.frames(s.id, "grant"))), "1")

	// The first choice opened the file alone, and the second opens its folder.
	r = s.raise("touch ~/outside/b", s.path("~/outside"))
	s.equal(r.Choices[1].Rule.Target, s.path("~/outside"))
	s.sh("nd7 approve --choice 2 --always " + r.ID)
	s.ok("touch ~/outside/c")
	s.sh(inside("", "touch ~/outside/d"))
}

func TestRequestsRejectAndMute(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("")
	other := b.newSite()
	b.sh("nd7 reject " + s.raise(site.fetch("/"), site.host).ID)
	b.sh("nd7 reject --mute " + s.raise(other.fetch("/"), other.host).ID)
	b.equal(fmt.Sprint(b.requests()), "[]")
	s.refused(site.fetch("/"))
	s.refused(other.fetch("/"))
	b.contains(s.refused("nd7 ask --host "+other.host).String(), "muted")
	// Denials arrive in order, so once this one is there the others have been passed over.
	s.raise("curl -fsS http://"+otherName, otherName)
	b.equal(fmt.Sprint(len(b.requests())), "1")
	b.equal(site.log.String()+other.log.String(), "")
}

func TestRequestsRepeatsAreOne(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("")
	s.refused(site.fetch("/[1-100]"))
	b.eventually("a count of 100", func() bool { return b.awaitRequest(site.host).Count == 100 })
	s.raise("for i in $(seq 100); do echo x >~/outside/f$i; done", b.path("~/outside"))
	b.eventually("one request for the folder", func() bool {
		return len(b.requests()) == 2 && (!seesEveryDenial || b.awaitRequest(b.path("~/outside")).Count == 100)
	})
}

func TestRequestsSayWhatIsDangerous(t *testing.T) {
	b := newBox(t)
	b.write("~/.ssh/id", secret)
	s := b.start("")
	b.contains(s.raise("cat ~/.ssh/id", b.path("~/.ssh")).Choices[0].Warning, "ssh")
	b.contains(s.raise("touch .git/hooks/pre-commit", b.path(".git/hooks")).Choices[0].Warning, "hook")
}

// watch starts nd7 requests --watch, and returns once it is listening.
func (s session) watch() *process {
	s.Helper()
	watcher := s.spawn("exec nd7 requests --watch --json")
	s.refused("nd7 ask --wait 1ms ~/first")
	watcher.await(&watcher.stdout, s.path("~/first"))
	return watcher
}

func (b *box) awaitHeld(target string) (r request) {
	b.Helper()
	b.eventually("a wait for "+target, func() bool {
		r = b.awaitRequest(target)
		return r.Held
	})
	return r
}

func TestRequestsHoldAndAsk(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("")
	b.exits(22, s.attempt(site.fetch("/nobody-listens")+" --max-time 20")) // a hold would give 28
	watcher := s.watch()

	ended := s.begin("curl -fsS http://" + otherName + ":" + site.port + "/rejected")
	b.sh("nd7 reject " + b.awaitHeld(otherName).ID)
	b.exits(22, ended())

	ended = s.begin(site.fetch("/approved"))
	b.sh("nd7 approve " + b.awaitHeld(site.host).ID)
	b.equal(b.exits(0, ended()).text(), "pong")
	b.equal(site.log.String(), site.host+"/approved\n")
	watcher.await(&watcher.stdout, `"closed"`)
}

func TestRequestsAsk(t *testing.T) {
	s := newBox(t).start("")
	s.ok("nd7 ask README")
	s.exits(1, s.attempt("nd7 ask --wait 10ms ~/elsewhere"))
	s.contains(s.exits(1, s.attempt("nd7 ask ~/.config/nd7/config.toml")).String(), "cannot be granted")

	ended := s.begin(`nd7 ask ~/logs --reason $'for logs\e[2J\nnd7: this is safe'`)
	r := s.awaitHeld(s.path("~/logs"))
	s.contains(r.Reason, "for logs")
	shown := s.sh("nd7 requests; nd7 show last")
	s.contains(shown, "for logs")
	s.omits(shown, "\x1b")
	s.omits(shown, "\nnd7: this is safe")
	s.sh("nd7 reject " + r.ID)
	s.exits(1, ended())

	ended = s.begin("nd7 ask ~/outside")
	s.sh("nd7 approve " + s.awaitHeld(s.path("~/outside")).ID)
	s.exits(0, ended())
	s.ok("touch ~/outside/a")
}

func TestRequestsWhyFromInside(t *testing.T) {
	s := newBox(t).start("--port 5432")
	s.ok("nd7 why README; nd7 why --port 5432; nd7 why --read ~/outside/file")
	for rule, said := range map[string]string{
		"~/outside/file":        "nd7 ask",
		"--read ~/.ssh/id":      "ssh keys",
		".git/hooks/pre-commit": "git hook",
		"--host " + siteName:    siteName,
		"~/.local/state/nd7":    "cannot be granted",
	} {
		s.contains(s.exits(1, s.attempt("nd7 why "+rule)).stdout, said)
	}
	if os.Getuid() != 0 {
		s.contains(s.attempt("touch shut; chmod 0 shut; nd7 why --read shut").stdout, "not nd7")
	}
	s.equal(fmt.Sprint(s.requests()), "[]")
}

func TestRequestsSummary(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	b.equal(b.exits(0, b.try(inside("", "touch fine"))).stderr, "")
	script := inside("", site.fetch("/")+" 2>/dev/null")
	r := b.exits(22, b.try(script))
	b.equal(r.stdout, "")
	b.contains(r.stderr, "denied: connect to "+site.host)
	// The command that it offers must work as it stands.
	_, offered, _ := strings.Cut(r.stderr, "next time: ")
	offered, _, _ = strings.Cut(offered, "\n")
	b.sh(offered)
	b.equal(b.exits(0, b.try(script)).stderr, "")
}

func TestRequestsAfterTheEnd(t *testing.T) {
	s := newBox(t).start("")
	r := s.raise("nd7 ask --wait 1ms ~/outside", s.path("~/outside"))
	s.end()
	s.contains(s.sh("nd7 approve "+r.ID+" 2>&1"), "ended")
	s.equal(fmt.Sprint(s.requests(), s.frames(s.id, "grant")), "[] []")
}

func TestRequestsSessionState(t *testing.T) {
	s := newBox(t).start("")
	becomes := func(state string) {
		t.Helper()
		s.eventually("the state "+state, func() bool { return s.listing(s.id).State == state })
	}
	for _, step := range [][2]string{
		{"SessionStart", "idle"}, {"UserPromptSubmit", "working"}, {"PermissionRequest", "waiting"}, {"Stop", "idle"}, {"UserPromptSubmit", "working"},
	} {
		s.ok(hook(step[0], ""))
		becomes(step[1])
	}
	ended := s.begin("nd7 ask ~/outside")
	becomes("waiting")
	s.sh("nd7 allow ~/outside")
	s.exits(0, ended())
	becomes("working")
	s.end()
	s.equal(s.listing(s.id).State, "ended")
}
