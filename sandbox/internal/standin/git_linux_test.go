package standin

import (
	"strings"
	"testing"
)

func TestGitThroughTheShim(t *testing.T) {
	b := newBox(t)
	b.sh("git init -q --bare ~/remote.git")
	s := b.start("--write ~/remote.git")
	s.ok(bash("git remote add origin ~/remote.git && echo more >>README && git commit -qam second && git push -qu origin main"))
	s.equal(b.sh("git rev-parse --abbrev-ref @{u}; git -C ~/remote.git log --format=%s"), "origin/main\nsecond\nfirst")

	before := b.read("~/project/.git/config")
	for _, script := range []string{"git config core.fsmonitor ./run", "git remote add bad ext::sh"} {
		if o := s.do(bash(script)); !o.Failed || !strings.Contains(o.Output, "nd7 refused") {
			t.Errorf("%s was not refused: %s", script, o.Output)
		}
	}
	s.refused(bash("/usr/bin/git config user.name around"))
	s.equal(b.read("~/project/.git/config"), before)
	s.equal(s.requests(), "write ~/project/.git/config")
}

func TestGitInitAndClone(t *testing.T) {
	s := newBox(t).start("")
	s.ok(bash("git init -q new && cd new && git commit -q --allow-empty -m made && git clone -q .. ../deep/copy"))
	s.equal(s.sh("git -C new log --format=%s; cat deep/copy/README; git -C new fsck"), "made\nhello")
	s.equal(s.requests(), "")
	s.refused(bash("echo x >new/.git/hooks/pre-commit"))

	// What the session made is its own to remove, and no other repository is.
	s.ok(bash("rm -rf new deep"))
	s.sh("git init -q theirs; git init -q --bare store")
	s.refused(bash("echo x >store/hooks/update"))
	s.refused(bash("rm theirs/.git/config"))
}
