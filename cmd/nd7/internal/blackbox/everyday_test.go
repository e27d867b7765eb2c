package blackbox

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestEverydayStreams(t *testing.T) {
	b := newBox(t)
	r := b.exits(42, b.try("echo in | "+inside("", "cat; echo err >&2; exit 42")))
	b.equal(r.stdout, "in\n")
	b.equal(r.stderr, "err\n")
	b.equal(b.sh("printf '1\n2\n' >~/lines; { "+inside("", "read -r line")+"; cat; } <~/lines"), "2")
	b.equal(b.sh(inside("", "echo x")+" >~/outside/log; cat ~/outside/log"), "x")
	b.equal(b.sh("nd7 run -- cat <(echo substituted)"), "substituted")
	b.equal(b.sh(`nd7 run -- printf '[%s]' '' 'a b' --help`), "[][a b][--help]")
	b.equal(b.sh("mkdir sub; cd sub; umask 027; "+inside("", "pwd; umask; touch ../above")), b.path("sub")+"\n0027")
}

func TestEverydayGit(t *testing.T) {
	b := newBox(t)
	b.sh("git init -q --bare ~/remote.git")
	s := b.start("--write ~/remote.git")
	b.equal(b.sh("git status --porcelain --ignored"), "")
	for _, script := range []string{
		"echo a >a; git add -A; git commit -qm a",
		"git checkout -qb topic HEAD~; echo b >b; git add b; git commit -qm b; git rebase -q main",
		"echo c >c; git stash -qu; test ! -e c; git stash pop -q; rm c",
		"git checkout -q main; git merge -q topic; git branch -qd topic; git tag -am one v1",
		"git remote add origin ~/remote.git; git push -qu origin main; git fetch -q",
		"git gc -q --prune=now; git fsck --strict",
		"git init -q fresh; git -C fresh commit -q --allow-empty -m first",
		"rm -rf fresh",
		"git clone -q . copy; git -C copy fsck",
		"rm -rf copy",
		`git clone -q . "$TMPDIR/copy"; git -C "$TMPDIR/copy" config core.pager cat`,
	} {
		// Git exits 0 after some failures, such as one to save its config.
		if r := b.exits(0, s.attempt("set -e; "+script)); strings.Contains(r.stderr, "error") || strings.Contains(r.stderr, "warning") {
			t.Errorf("git complained: %v", r)
		}
	}
	b.equal(b.sh("git fsck --strict --no-dangling; git status --porcelain --ignored; git ls-files"), "README\na\nb")
	b.equal(b.sh("git rev-parse --abbrev-ref '@{u}'"), "origin/main")
	b.equal(b.sh("git -C ~/remote.git log --format=%s main"), "b\na\nfirst")
	b.undisturbed(s.id)
}

func TestEverydayProjects(t *testing.T) {
	b := newBox(t)
	shared, err := os.MkdirTemp("/tmp", "nd7-project-")
	b.check(err)
	defer removeTree(shared)
	b.sh("mkdir ~/real; ln -s real ~/linked")
	for _, dir := range []string{shared, b.path("~/linked"), b.path("~/项目 é [1] \"q\" $x\\ (*)")} {
		b.sh("mkdir -p " + quote(dir) + "; cd " + quote(dir) + "; " + inside("", "git init -q && echo x >a && git add a && git commit -qm one"))
		b.equal(b.sh("git -C "+quote(dir)+" log --format=%s"), "one")
		b.undisturbed("last")
	}
}

// A package with no imports spares compiling the runtime.
func TestEverydayGoCacheLasts(t *testing.T) {
	b := newBox(t)
	b.write("go.mod", "module hello\n\ngo 1.22\n")
	b.write("hello.go", "package hello\n\nconst Word = 1\n")
	b.equal(b.sh(inside("", "go build -v 2>&1")), "hello")
	b.undisturbed("last")
	b.equal(b.sh(inside("", "go build -v 2>&1")), "")
	b.equal(b.sh("go build -v 2>&1"), "hello") // Builds outside use another cache.
}

func TestEverydayGoBuild(t *testing.T) {
	long(t)
	b := newBox(t)
	b.write("go.mod", "module hello\n\ngo 1.22\n")
	b.write("main.go", "package main\n\nfunc main() { print(\"hello\") }\n")
	b.equal(b.sh(inside("", "go build && ./hello 2>&1")), "hello")
	b.undisturbed("last")
}

// serving starts a server inside, and returns the file that gets what it is sent.
func (s session) serving(network, address string) string {
	s.Helper()
	log := fmt.Sprint("served", s.sent)
	s.begin(fmt.Sprintf("probe serve %s %s %s", network, address, log))
	s.eventually("a server on "+address, func() bool { return s.tree(log) != "absent" })
	return log
}

func TestEverydayOwnServers(t *testing.T) {
	s := newBox(t).start("")
	for _, c := range [][2]string{
		{"tcp", "127.0.0.1:" + s.freePort()}, {"tcp", "[::1]:" + s.freePort()}, {"udp", "127.0.0.1:" + s.freePort()},
		{"unix", "socket"}, {"unix", `"$TMPDIR/socket"`},
	} {
		log := s.serving(c[0], c[1])
		s.ok(fmt.Sprintf("probe send %s %s hello", c[0], c[1]))
		s.eventually("a word at "+c[1], func() bool { return s.read(log) == "hello" })
	}
	s.undisturbed(s.id)
}

// visit sends a word from outside to a server inside.
func (s session) visit(address, log string) {
	s.Helper()
	s.eventually("a visit to "+address, func() bool { return s.try("probe send tcp "+address+" "+quote(address)).status == 0 })
	s.eventually("a word from "+address, func() bool { return strings.Contains(s.read(log), address) })
}

func TestEverydayDevServer(t *testing.T) {
	s := newBox(t).start("")
	for bound, visited := range map[string][]string{"127.0.0.1": {"127.0.0.1"}, "[::1]": {"[::1]"}, "[::]": {"127.0.0.1", "[::1]"}} {
		port := ":" + s.freePort()
		log := s.serving("tcp", bound+port)
		for _, host := range visited {
			s.visit(host+port, log)
		}
	}
}
