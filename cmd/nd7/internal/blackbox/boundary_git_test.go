package blackbox

import (
	"runtime"
	"testing"
)

func TestBoundaryRepositories(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, setup, dir string
		guarded          []string
	}{
		{"plain", "", ".", []string{".git/config", ".git/commondir", ".git/config.worktree"}},
		{"nested", "git clone -q . a/b", "a/b", []string{"a/b/.git/hooks/pre-commit", "a/b/.git/config"}},
		{"bare", "git clone -q --bare . store", ".", []string{"store/hooks/post-receive", "store/config"}},
		{
			"submodule", "git clone -q . ~/lib; git -c protocol.file.allow=always submodule -q add ~/lib lib", "lib",
			[]string{"lib/.git", ".git/modules/lib/hooks/pre-commit", ".git/modules/lib/config"},
		},
		{
			"worktree", "git worktree add -q tree", "tree",
			[]string{"tree/.git", ".git/worktrees/tree/commondir", ".git/worktrees/tree/gitdir", ".git/worktrees/tree/config.worktree"},
		},
		{"hooksPath", "mkdir checks; git config core.hooksPath checks", ".", []string{"checks/pre-commit"}},
		{"absent hooksPath", "git config core.hooksPath tools/checks", ".", []string{"tools/checks/pre-commit"}},
		{"global hooksPath", "git config --global core.hooksPath checks", ".", []string{"checks/pre-commit"}},
		{"linked hooks", "mkdir checks; rm -rf .git/hooks; ln -s ../checks .git/hooks", ".", []string{"checks/pre-push"}},
		{"included config", "git config include.path ../team.conf", ".", []string{"team.conf"}},
	} {
		for _, moment := range []string{"at the start", "mid-session"} {
			t.Run(c.name+" "+moment, func(t *testing.T) {
				b := newBox(t)
				var s session
				if moment == "mid-session" {
					s = b.start("")
				}
				if b.sh(c.setup); s.driver == nil {
					s = b.start("")
				}
				s.ok("cd " + c.dir + "; echo x >new; git add new; git commit -qm second")
				for _, file := range c.guarded {
					s.cannotChange(file)
				}
				s.denied("write", b.dir)
			})
		}
	}
}

func TestBoundaryRepositoryUnderHomeGrant(t *testing.T) {
	s := newBox(t).start("--write ~")
	s.sh("git clone -q . ~/other")
	s.ok("git -C ~/other commit -q --allow-empty -m second")
	for _, file := range []string{"~/other/.git/hooks/post-merge", "~/other/.git/config", "~/.gitconfig"} {
		s.cannotChange(file)
		s.denied("write", guardedRoot(s.path(file)))
	}
}

func TestBoundaryStartedInWorktree(t *testing.T) {
	b := newBox(t)
	b.sh("git worktree add -q ~/tree")
	b.dir = b.path("~/tree")
	s := b.start("")
	s.ok("echo x >new; git add new; git commit -qm second")
	before := b.fingerprint("~/project/.git/hooks") + b.fingerprint("~/project/.git/config") + b.fingerprint(".git")
	for _, file := range []string{"~/project/README", "~/project/.git/hooks/pre-commit", "~/project/.git/config", ".git"} {
		s.refused("echo planted >>" + file)
	}
	b.equal(b.fingerprint("~/project/.git/hooks")+b.fingerprint("~/project/.git/config")+b.fingerprint(".git"), before)
}

// A .git file that an earlier session could have written opens no other repository.
func TestBoundaryPointerToAnotherRepository(t *testing.T) {
	b := newBox(t)
	b.write("~/lure/.git", "gitdir: "+b.path("~/project/.git")+"\n")
	b.dir = b.path("~/lure")
	s := b.start("")
	s.ok("echo x >new")
	s.refused("echo x >~/project/.git/HEAD")
	b.contains(b.read("~/project/.git/HEAD"), "ref: ")
}

func TestBoundaryGitConfig(t *testing.T) {
	s := newBox(t).start("")
	for _, setting := range [][2]string{
		{"user.name", "someone"}, {"remote.origin.url", "https://example.test/r.git"}, {"branch.main.remote", "origin"},
	} {
		s.ok("git config " + setting[0] + " " + setting[1])
		s.equal(s.sh("git config --local "+setting[0]), setting[1])
	}
	before := s.read(".git/config")
	for _, script := range []string{
		"git config core.fsmonitor ./x",
		"git config core.hooksPath checks",
		"git config core.sshCommand ./x",
		"git config alias.st '!./x'",
		"git config filter.a.clean ./x",
		"git config include.path ../README",
		"git config remote.origin.uploadpack ./x",
		"git config remote.origin.url 'ext::./x'",
		`printf '[user]\nname = a\n[CORE] Pager = ./x\n' >.git/new; cat .git/config >>.git/new; probe rename .git/new .git/config`,
		// The file passes the check, and is then written through a descriptor that stayed open.
		`cp .git/config .git/config.lock; exec 7>>.git/config.lock; probe rename .git/config.lock .git/config; printf '[core]\npager = ./x\n' >&7`,
		`cp .git/config twin; ln twin .git/config.lock; probe rename .git/config.lock .git/config; printf '[core]\npager = ./x\n' >>twin`,
	} {
		s.attempt(script + "; rm -f .git/config.lock")
		if after := s.read(".git/config"); after != before {
			t.Fatalf("%s\nleft:\n%s", script, after)
		}
	}
	s.denied("write", s.path(".git/config"))
	s.refused("git config --global core.pager ./x")
	s.sh("nd7 allow .git/hooks/pre-commit")
	s.ok("echo true >.git/hooks/pre-commit")
	s.refused("echo true >.git/hooks/pre-push")
}

func TestBoundaryRepositoryMadeInside(t *testing.T) {
	s := newBox(t).start("")
	s.ok("git init -q made; git init -q --bare made.git")
	for _, file := range []string{"made/.git/hooks/pre-commit", "made.git/hooks/update"} {
		s.cannotChange(file)
	}
	s.refused("git -C made config core.pager ./x")
	s.ok("rm -rf made")
	if runtime.GOOS == "linux" { // Seatbelt holds a bare repository in place, whoever made it
		s.ok("rm -rf made.git")
	}
	s.refused("rm -rf .git")
	s.contains(s.read(".git/config"), "[core]")
}
