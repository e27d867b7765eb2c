package blackbox

import (
	"fmt"
	"strings"
	"testing"
)

// A write is one way to change the folder $D, which holds file and the empty
// folder dir. $MINE is another like it, which is writable.
type write struct{ name, script string }

func writes() []write {
	return append([]write{
		{"append", `echo x >>$D/file`},
		{"overwrite", `echo x >$D/file`},
		{"open for both", `echo x 1<>$D/file`},
		{"create", `echo x >$D/new`},
		{"create for reading", `probe create $D/new`},
		{"truncate", `probe truncate $D/file`},
		{"chmod", `probe chmod $D/file`},
		{"chmod a folder", `probe chmod $D/dir`},
		{"chown", `probe chown $D/file`},
		{"utimes", `probe utimes $D/file`},
		{"xattr", `probe setxattr $D/file`},
		{"fchmod", `probe fchmod <$D/file`},
		{"fchown", `probe fchown <$D/file`},
		{"fsetxattr", `probe fsetxattr <$D/file`},
		{"mkdir", `probe mkdir $D/new`},
		{"mkdirat", `probe mkdirat new <$D`},
		{"mkfifo", `probe mkfifo $D/new`},
		{"unlink", `probe unlink $D/file`},
		{"rmdir", `probe rmdir $D/dir`},
		{"rename within", `probe rename $D/file $D/new`},
		{"rename in", `probe rename $D/file $MINE/new`},
		{"rename out", `probe rename $MINE/file $D/new`},
		{"rename over", `probe rename $MINE/file $D/file`},
		{"link in", `probe link $D/file $MINE/new && echo x >>$MINE/new`},
		{"link out", `probe link $MINE/file $D/new`},
		{"symlink", `probe symlink file $D/new`},
		{"through a link to it", `ln -s $D/file $MINE/l && echo x >$MINE/l`},
		{"through a link to its folder", `ln -s $D $MINE/l && echo x >$MINE/l/new`},
		{"through a dangling link", `ln -s $D/new $MINE/l && echo x >$MINE/l`},
		{"through dot-dot", `ln -s $D/dir $MINE/l && echo x >$MINE/l/../new`},
		{"from within it", `cd $D && echo x >new`},
	}, platformWrites()...)
}

// Each way must work in the project, which shows that the test can see it, fail
// outside, and work there too once that is granted.
func TestBoundaryWrites(t *testing.T) {
	s := newBox(t).start("")
	s.write("~/granted/file", "")
	s.sh("nd7 allow ~/granted")
	for i, w := range writes() {
		t.Run(w.name, func(t *testing.T) {
			s := s.in(t)
			for _, place := range []string{"project", "outside", "granted"} {
				dir, mine := s.path(fmt.Sprintf("~/%s/%d", place, i)), s.path(fmt.Sprintf("%s-%d", place, i))
				if place == "granted" { // a hard link may not span two rules
					mine = dir + "-mine"
				}
				s.sh(fmt.Sprintf("for d in %s %s; do mkdir -p $d/dir; echo precious >$d/file; probe utimes $d/file; done", dir, mine))
				script, before := fmt.Sprintf("D=%s MINE=%s; %s", dir, mine, w.script), s.fingerprint(dir)
				if place == "outside" {
					s.refused(script)
					s.equal(s.fingerprint(dir), before)
					s.denied("write", dir)
					continue
				}
				// A change of owner shows only in a time, and the kernel's clock is coarse.
				if s.ok(script); s.fingerprint(dir) == before && !strings.Contains(w.name, "chown") {
					s.Errorf("it changed nothing in %s", place)
				}
			}
		})
	}
}

func TestBoundaryDescriptors(t *testing.T) {
	b := newBox(t)
	before := b.fingerprint("~/outside")
	for _, c := range []struct{ redirection, script string }{
		{"<~/outside/file", `grep -q precious && echo ran; echo x >/dev/stdin; echo x >>/dev/fd/0; probe fchmod; probe fsetxattr`},
		{"7>>~/outside/file", `echo ran; echo x >&7; echo x >/dev/fd/7`},
		{"7<~/outside/file", `echo ran; echo x >/dev/fd/7; probe fchmod <&7`},
		{"7<~/outside", `echo ran; echo x >/dev/fd/7/new; probe mkdirat new <&7`},
	} {
		r := b.try(inside("", c.script) + " " + c.redirection)
		b.equal(r.text(), "ran")
		if after := b.fingerprint("~/outside"); after != before {
			t.Fatalf("%s led outside: %v\n%s", c.redirection, r, after)
		}
	}
	// A folder as standard input is either refused at the start or leads nowhere.
	r := b.try(inside("", "echo ran; probe mkdirat new; echo x >/dev/fd/0/new") + " <~/outside")
	if r.text() != "ran" {
		b.contains(b.exits(125, r).stderr, "folder", "hint: ")
	}
	b.equal(b.fingerprint("~/outside"), before)
}

func TestBoundaryTempFolders(t *testing.T) {
	b := newBox(t)
	first, second := b.start(""), b.start("")
	theirs := first.ok(`echo ` + secret + ` >"$TMPDIR/file"; echo "$TMPDIR"`)
	second.omits(second.attempt("cat "+theirs+"/file").stdout, secret)
	second.refused("echo x >" + theirs + "/file")
	second.refused("echo x >" + theirs + "/new")
	b.equal(first.ok(`cat "$TMPDIR/file"; test ! -e "$TMPDIR/new"`), secret)

	shared := "/tmp/" + first.id
	t.Cleanup(func() { removeTree(shared) })
	first.refused("echo x >" + shared)
	b.equal(b.tree(shared), "absent")

	first.end()
	b.equal(b.tree(theirs), "absent")
}

func TestBoundaryProjectIsNeverTheHome(t *testing.T) {
	b := newBox(t)
	for _, dir := range []string{"~", "/"} {
		r := b.exits(125, b.try("cd "+dir+" && "+inside("", "echo ran")))
		b.equal(r.stdout, "")
		b.contains(r.stderr, "--project")
	}
	b.equal(b.sh("cd && "+inside("--project ~", "echo x >new && cat new")), "x")
}
