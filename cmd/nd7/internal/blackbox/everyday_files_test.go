package blackbox

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// chores are ordinary file operations, a line each. Some are meant to fail.
const chores = `
echo one >a; echo two >>a; cat a
(umask 077; echo x >private; mkdir private.d); (umask 0; echo x >open; mkdir open.d; mkfifo open.fifo)
mkdir -p d/e/f; mkdir -m 1750 sticky; chmod 640 a; chmod -R go-rx d; chmod u+x,g+w open
touch -t 200102030405.06 old; touch -r old older; probe utimes private.d; touch -c absent
ln a hard; ln -s a soft; ln -s absent dangling; ln -s loop loop; ln -s d/e folder
echo x >dangling; echo y >folder/../up; touch -h -t 200102030405 soft; ln -sf hard soft2; ln -sfn d soft2
mkfifo fifo; (echo through >fifo &); cat fifo
probe bind socket; probe bind socket
probe setxattr a; probe fsetxattr <private; probe fchmod <older; probe chown a; probe fchown <a
cp -a d d2; cp -p old old2; cp -a soft soft3; cp -R d d3; install -m 750 a installed
tar cf ../$$.tar d old soft open.fifo; mkdir un; tar xpf ../$$.tar -C un; rm ../$$.tar
sed -i.bak s/one/1/ hard; cat a hard
printf 0123456789 >cut; probe truncate cut; dd if=a of=cut bs=1 seek=5 conv=notrunc 2>/dev/null
printf '#!/bin/sh\necho built\n' >tool; chmod +x tool; ./tool
for i in 1 2 3 4 5 6 7 8; do cp ../program p$i; ./p$i; rm p$i; done
mv d3 d4; mv -f old2 older; mv a d4/; probe rename d4/a d4/a
echo x >"$TMPDIR/t$$"; mv "$TMPDIR/t$$" moved; cp -a d2 "$TMPDIR/d$$"; mv "$TMPDIR/d$$" moved.d
exec 7>gone; rm gone; echo x >&7; exec 7>&-
(mkdir here; cd here; mv ../here ../there; echo x >file; rm file; rmdir ../there; probe create file)
echo x >'sp ace'; echo x >'new'$'\n''line'; echo x >./-dash; echo x >ü
test -w private; echo $?; test -w d; echo $?; test -w absent2; echo $?
cat <(echo substituted); echo out | tee >(cat >piped; echo >fifo) >/dev/null; cat fifo piped; cat <<<here
echo x >/dev/null; echo to-stdout >/dev/stdout; echo to-fd >/dev/fd/1
probe mkdir d; probe create private; probe link private old; probe symlink x soft; probe mkfifo dangling; probe create dangling
probe rmdir d; probe rename d2 d; probe rename d d/e/inside; probe rename private d; probe rename d private
probe unlink d; probe rmdir private; probe rmdir .; probe rmdir soft2; probe rmdir soft2/; probe link d d5
probe create none/x; probe create private/x; probe create loop/x; probe create trailing/; probe mkdir slash/; probe unlink private/
probe create ''; probe create $(printf %0300d 0); probe truncate d; probe truncate none; probe chmod loop
(set -C; echo x >private) 2>/dev/null; echo $?
rm -r d4 un/d; rmdir open.d
`

// unprivilegedChores would differ for root, who has no capabilities inside.
const unprivilegedChores = `
echo x >locked; chmod 444 locked; probe truncate locked; test -w locked; echo $?; cp -p locked locked2; rm -f locked
mkdir shut; chmod 555 shut; probe create shut/x; probe mkdir shut/x; chmod 0 shut; probe chmod shut/x; chmod 755 shut
`

// compare runs a script in one folder inside and in another outside.
func (s session) compare(name, script string) {
	s.Helper()
	in, out := name+"-inside", name+"-outside"
	s.sh("mkdir -p ~/tmp " + in + " " + out)
	got := s.attempt("cd " + in + "; exec 2>&1\n" + script)
	want := s.try("cd " + out + "; export TMPDIR=~/tmp; exec 2>&1\n" + script)
	s.contains(want.stdout, "file exists", "directory not empty")
	s.omits(want.stdout, "not found")
	if s.sameLines(got.stdout, want.stdout) {
		s.sameLines(s.tree(in), s.tree(out))
	}
}

func TestEverydayFiles(t *testing.T) {
	s := newBox(t).start("")
	s.sh("cp /usr/bin/true program")
	script := chores + platformChores
	if unix.Geteuid() != 0 {
		script += unprivilegedChores
	}
	s.compare("chores", script)
	s.undisturbed(s.id)
}

func TestEverydayRandomFiles(t *testing.T) {
	s := newBox(t).start("")
	for seed := range 8 {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { s.in(t).compare(strconv.Itoa(seed), fmt.Sprint("probe random ", seed)) })
	}
}

// randomChores SEED makes calls on a few names, so that they often meet, and prints each outcome.
// No path has a dot-dot, so that no link leads out of the working folder.
func randomChores(args []string) error {
	seed, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return err
	}
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	name := func() string {
		parts := make([]string, 1+r.IntN(5)/2)
		for i := range parts {
			parts[i] = pick("a", "b", "c", "d")
		}
		return pick("", "", "", "./") + strings.Join(parts, pick("/", "/", "//", "/./")) + pick("", "", "", "", "", "", "", "/", "/.")
	}
	for range 2500 {
		p, q, mode, flags := name(), name(), 0o700|r.Uint32N(0o100), r.IntN(3)
		for _, flag := range []int{unix.O_CREAT, unix.O_CREAT, unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND, unix.O_NOFOLLOW, unix.O_DIRECTORY} {
			if r.IntN(4) == 0 {
				flags |= flag
			}
		}
		steps := []struct {
			name string
			do   func() error
		}{
			{"open", func() error { return withFile(p, flags, writeX) }},
			{"mkdir", func() error { return unix.Mkdir(p, mode) }},
			{"mkdir", func() error { return unix.Mkdir(q, mode) }},
			{"rmdir", func() error { return unix.Rmdir(p) }},
			{"unlink", func() error { return unix.Unlink(p) }},
			{"rename", func() error { return unix.Rename(p, q) }},
			{"link", func() error { return unix.Link(p, q) }},
			{"symlink", func() error { return unix.Symlink(p, q) }},
			{"mkfifo", func() error { return unix.Mkfifo(p, mode) }},
			{"bind", func() error { return bind(p) }},
			{"chmod", func() error { return unix.Chmod(p, mode) }},
			{"lchown", func() error { return unix.Lchown(p, -1, unix.Getgid()) }},
			{"truncate", func() error { return unix.Truncate(p, int64(mode%8)) }},
			{"utimes", func() error { return unix.Utimes(p, longAgo()) }},
			{"setxattr", func() error { return unix.Setxattr(p, testAttribute, []byte(q), 0) }},
			{"access", func() error { return unix.Access(p, unix.W_OK) }},
			{"umask", func() error { syscall.Umask(int(mode & 0o77)); return nil }},
		}
		step := steps[r.IntN(len(steps))]
		fmt.Printf("%s %s %s mode=%o flags=%#o: %v\n", step.name, p, q, mode, flags, step.do())
	}
	return nil
}
