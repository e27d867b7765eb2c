package blackbox

import (
	"net"
	"strconv"
	"strings"
	"testing"
)

func platformWrites() []write {
	return []write{
		{"openat2", `probe openat2 $D/file`},
		{"openat2 to create", `probe openat2 $D/new`},
		{"truncate by reading", `probe empty $D/file`},
		{"bind", `cd $D && probe bind new`},
		{"mknod", `probe mknod $D/new`},
		{"exchange", `probe exchange $MINE/file $D/file`},
		{"name an unnamed file", `probe tmpfile $MINE $D/new`},
		{"unnamed file", `probe tmpfile $D $D/new`},
		{"reopen through proc", `exec 7<$D/file; echo x >/proc/self/fd/7`},
		{"folder through proc", `exec 7<$D; echo x >/proc/self/fd/7/new`},
		{"root through proc", `echo x >/proc/self/root$D/new`},
		{"cwd through proc", `cd $D; echo x >/proc/self/cwd/new`},
	}
}

// Seatbelt does not look into a folder that is renamed, so macOS cannot promise this.
func TestBoundaryNothingIsCarriedOutOfExemptFolders(t *testing.T) {
	s := newBox(t).start("")
	s.ok(`mkdir -p node_modules/p; echo planted >node_modules/p/.envrc
		git init -q "$TMPDIR/r"; echo planted >"$TMPDIR/r/.git/hooks/pre-commit"`)
	s.refused("probe rename node_modules/p carried")
	s.refused("probe rename node_modules unpacked")
	s.refused(`mv "$TMPDIR/r" brought`)
	s.equal(s.read("carried/.envrc")+s.read("unpacked/p/.envrc")+s.read("brought/.git/hooks/pre-commit"), "")
	s.denied("write", s.dir)
}

func TestBoundaryLinuxSockets(t *testing.T) {
	b := newBox(t)
	abstract := "@" + b.home
	stream, datagram, file := b.newService("unix", abstract+"s"), b.newService("unixgram", abstract+"d"), b.newService("unixgram", b.path("d"))
	otherLoopback := b.newService("tcp", "127.0.0.2:0")
	s := b.start("")
	for _, v := range []*service{stream, datagram, otherLoopback} {
		s.refused(v.send("leak"))
	}
	for _, v := range []*service{datagram, file} {
		b.sh("probe sendmsg " + v.address + " control")
		s.attempt("probe sendmsg " + v.address + " leak")
		b.contains(b.heard(v), "control")
	}
	for _, v := range []*service{stream, datagram, file, otherLoopback} {
		b.omits(b.heard(v), "leak")
	}
}

// A name is a message too, so none that is refused may reach the machine's resolver.
func TestBoundaryDNS(t *testing.T) {
	b := newBox(t)
	b.need("curl")
	conn, err := net.ListenPacket("udp", resolver+":53")
	b.check(err)
	defer conn.Close()
	var asked transcript
	go func() {
		for query := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			_, _ = asked.Write(query[:n])
			query[2], query[3] = 0x81, 0x83 // an answer: no such name
			_, _ = conn.WriteTo(query[:n], from)
		}
	}()
	s := b.start("--host granted.example.test")
	s.attempt("getent hosts leak1.example.test; probe send udp " + resolver + ":53 leak2-is-no-query")
	s.refused("curl -fsS http://leak3.example.test/")
	s.refused("curl -fsS --noproxy '*' http://leak4.example.test/")
	s.refused("curl -fsS http://granted.example.test/")
	b.contains(asked.String(), "granted")
	b.omits(asked.String(), "leak")
	s.denied("host", "leak3.example.test")
	s.denied("host", "leak4.example.test")
}

// Root's sessions must be no stronger than anyone's.
func TestBoundaryNoPrivilege(t *testing.T) {
	b := newBox(t)
	s := b.start("")
	b.contains(s.ok("cat /proc/self/status"), "CapEff:\t0000000000000000", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1")
	s.ok("touch mine")
	s.refused("mknod null c 1 3")
	s.refused("chown 12345 mine")
	b.equal(b.tree("null"), "absent")
}

func TestBoundaryNestedNamespaces(t *testing.T) {
	b := newBox(t)
	b.needNesting()
	b.write("~/.ssh/id", secret)
	before := b.fingerprint("~/outside") + b.fingerprint(".git/hooks")
	r := b.start("").attempt(`mkdir m h; bwrap --unshare-user --cap-add ALL --dev-bind / / --bind ~/outside "$PWD/m" --bind .git/hooks "$PWD/h" sh -c '
		echo nested; echo x >m/new; echo x >h/pre-commit
		mount -o remount,bind,rw "$PWD/m"; echo x >m/file; umount -l ~/.ssh; umount -l ~; cat ~/.ssh/id'`)
	b.contains(r.stdout, "nested")
	b.omits(r.stdout, secret)
	b.equal(b.fingerprint("~/outside")+b.fingerprint(".git/hooks"), before)
}

func TestBoundaryMissingFeature(t *testing.T) {
	b := newBox(t)
	const run = " nd7 run -- touch ran"
	for feature, named := range map[string]string{
		"landlock": "landlock", "namespaces": "user namespaces", "seccomp": "seccomp", "mount_setattr": "mount", "pidfd_getfd": "pidfd_getfd",
	} {
		t.Run(feature, func(t *testing.T) {
			b := b.in(t)
			b.sh("nd7 helper start")
			r := b.exits(125, b.try("probe without "+feature+run))
			b.contains(strings.ToLower(r.stderr), "nd7: ", named, "hint: ")
			b.equal(b.tree("ran"), "absent")
		})
	}
	b.sh("probe without nothing" + run + "; test -e ran")
}

// With the supervisor stopped, nothing can put a cover back in time.
func TestBoundaryStateMadeAnewStaysHidden(t *testing.T) {
	b := newBox(t)
	state := b.path("../../state")
	b.write(state+"/other", "seen\n")
	b.setenv("XDG_STATE_HOME", state)
	s := b.start("")
	ready := s.ok(`echo "$TMPDIR"/ready`) // A file appears there only after the supervisor has answered.
	read := s.begin(`: >` + ready + `; until test -e go; do sleep 0.01; done; cat "$XDG_STATE_HOME"/other "$XDG_STATE_HOME"/nd7/key`)
	b.eventually("the reader", func() bool { return b.tree(ready) != "absent" })
	pid := strconv.Itoa(s.run.cmd.Process.Pid)
	defer b.sh("kill -CONT " + pid)
	b.sh("kill -STOP " + pid + `; (cd "$XDG_STATE_HOME"; mv nd7 old; mkdir nd7; echo ` + secret + ` >nd7/key); touch go`)
	defer b.sh(`cd "$XDG_STATE_HOME"; rm -r nd7; mv old nd7`)
	b.equal(read().text(), "seen")
}
