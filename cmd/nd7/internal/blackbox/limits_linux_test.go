package blackbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// forker starts children until one is refused, or it has 100, and prints how many
// tasks that makes. With an argument, it then holds on as a greedy probe does.
const forker = `import glob, os, resource, sys, time
def starting(): # the thread of init's that started this program holds a place until it has ended
    try:
        return any("CapBnd:\t0000000000000000" in open(f).read() for f in glob.glob("/proc/1/task/*/status"))
    except OSError:
        return True
while starting():
    time.sleep(0.001)
resource.setrlimit(resource.RLIMIT_NPROC, [resource.getrlimit(resource.RLIMIT_NPROC)[1]] * 2)
tasks = 1
try:
    while tasks < 100:
        if os.fork() == 0:
            os.setsid()
            time.sleep(100)
            os._exit(0)
        tasks += 1
except BlockingIOError:
    pass
print(tasks, flush=True)
time.sleep(100 * len(sys.argv[1:]))
`

// needProcessLimit ends the test where nd7 rightly refuses the flag: for root, on an older kernel.
func (b *box) needProcessLimit() {
	b.Helper()
	b.need("python3")
	b.write("forker.py", forker)
	if r := b.try("nd7 run --max-processes 1 true"); r.status != 0 {
		b.contains(b.exits(125, r).stderr, "cannot limit the processes of root", "hint: ")
		b.SkipNow()
	}
}

// unharmed checks that a session still records, is refused, and can be granted.
func (s session) unharmed() {
	s.Helper()
	s.ok(hook("UserPromptSubmit", `,"prompt":"unharmed"`))
	s.refused("echo x >~/outside/mine")
	s.sh("nd7 allow --session " + s.id + " ~/outside/mine")
	s.ok("echo x >~/outside/mine")
	s.denied("write", s.path("~/outside"))
	s.equal(fmt.Sprint(len(s.frames(s.id, "prompt")), " prompt, ", len(s.frames(s.id, "gap")), " gaps"), "1 prompt, 0 gaps")
}

func TestLimitsProcessesAreExact(t *testing.T) {
	b := newBox(t)
	b.needProcessLimit()
	b.equal(b.sh("nd7 run --max-processes 1 python3 forker.py"), "1")
	b.equal(b.sh("nd7 run --max-processes 12 unshare --user python3 forker.py"), "12")
	b.equal(strings.Join(b.limitsMet("last"), " "), "max-processes")

	full := b.spawn("exec nd7 run --max-processes 20 python3 forker.py stay")
	full.await(&full.stderr, "--max-processes of 20")
	id := decode[[]listed](b, "nd7 sessions --json")[0].ID
	b.start("--max-processes 60").unharmed()
	// Its init has no place left for a thread, and must still serve.
	b.sh("nd7 allow --session " + id + " --read ~/.ssh; nd7 stop " + id)
	b.equal(b.exits(143, full.wait()).text(), "20")
}

func TestLimitsOutlastARestart(t *testing.T) {
	b := newBox(t)
	b.needProcessLimit()
	b.write("claude", "#!/bin/sh\ntest -e again && probe hog held 80; exec python3 forker.py stay\n")
	run := b.spawn("chmod +x claude; exec nd7 run --max-processes 30 --max-memory 70M -- ./claude")
	run.await(&run.stdout, "30\n")
	b.sh("touch again; nd7 restart last")
	run.await(&run.stdout, "30\n30\n")
	b.contains(run.stderr.String(), "killed its largest process, probe")
	b.sh("nd7 stop last")
}

func TestLimitsMemoryCountsSharedPagesOnce(t *testing.T) {
	b := newBox(t)
	b.need("python3")
	b.write("share.py", `import os, subprocess, time
held = b"x" * (40 << 20)
for _ in range(30):
    subprocess.run(["true"]) # by vfork
for _ in range(4):
    if os.fork() == 0:
        time.sleep(100)
time.sleep(0.3)
`)
	b.sh("nd7 run --max-memory 70M python3 share.py")
	b.equal(strings.Join(b.limitsMet("last"), " "), "")
}

// Sampling misses the pages of a memfd that nobody maps, and a cgroup does not.
func TestLimitsMemoryInACgroup(t *testing.T) {
	if os.Getenv("ND7_TEST_CGROUP") == "" {
		t.Skip("scripts/test-kernel runs this, in a guest that has a delegated cgroup")
	}
	b := newBox(t)
	b.write("memfd.py", `import os
fd = os.memfd_create("unmapped")
for _ in range(200):
    os.write(fd, b"x" * (1 << 20))
`)
	b.exits(137, b.try("nd7 run --max-memory 60M python3 memfd.py"))
	b.endedBy("max-memory")

	// As under systemd-run, nd7 is alone in a scope that is delegated to it.
	scope := "/sys/fs/cgroup/delegated/scope"
	b.sh("mkdir " + scope + `; python3 -c 'import os; os.setxattr("` + scope + `", "user.delegate", b"1")'; nd7 helper start`)
	b.exits(137, b.try("echo $$ >"+scope+"/cgroup.procs; exec nd7 run --max-memory 60M python3 memfd.py"))
	b.endedBy("max-memory")
	b.equal(b.sh("cd /sys/fs/cgroup/delegated; find . -name 'nd7*'"), "./scope/nd7")
}

func TestLimitsSharedMemoryIsBoundedAndCounted(t *testing.T) {
	b := newBox(t)
	other := b.start("")
	other.ok(`(( $(stat -f -c '%b * %S' /dev/shm) <= $(awk '/MemTotal/ { print $2 }' /proc/meminfo) * 1024 / 4 + 65536 ))`)
	b.exits(137, b.try("nd7 run --max-memory 20M -- sh -c 'head -c 30M /dev/zero >/dev/shm/full; exec sleep 100'"))
	b.endedBy("max-memory")
	b.equal(other.ok("ls /dev/shm; echo x >/dev/shm/mine"), "")
}

func TestLimitsFullTempDirEndsOnlyItsSession(t *testing.T) {
	b := newBox(t)
	b.write("~/disk.sh", `set -e
		mount -t tmpfs -o size=16m small /tmp
		export XDG_STATE_HOME=/tmp/state # on the same disk
		trap 'nd7 helper stop' EXIT
		nd7 run -- sh -c 'echo $ND7_SESSION >other; until test -e freed; do sleep 0.05; done; echo x >$TMPDIR/mine && '`+quote(hook("UserPromptSubmit", `,"prompt":"unharmed"`))+` &
		until test -s other; do sleep 0.05; done
		nd7 run -- sh -c 'cat /dev/zero >$TMPDIR/full; exec sleep 100' || echo "status $?"
		touch freed; wait $!
		nd7 sessions; nd7 verify --all; nd7 show $(cat other)`)
	r := b.exits(0, b.try("unshare --map-root-user --mount bash ~/disk.sh"))
	b.contains(r.stdout, "status 137", "ended (tmpdir, exit 137)", "ended (exit 0)", "unharmed")
	b.omits(r.stdout, "gap")
	b.contains(r.stderr, "TMPDIR")
}

func TestLimitsIdleCallersGiveWay(t *testing.T) {
	for name, crowd := range map[string]string{
		"silent":      "600 ''",
		"half a call": "300 " + quote(protocolLine+`{"route":"hook",`),
		"deaf":        "260 " + quote(protocolLine+`{"route":"`+strings.Repeat("x", 40)+`"}`+"\n") + " 400",
	} {
		t.Run(name, func(t *testing.T) {
			if name == "deaf" && os.Getenv("ND7_TEST_LONG") == "" {
				t.Skip("filling so many sockets with replies needs ND7_TEST_LONG=1")
			}
			s := newBox(t).start("")
			release := s.grab("crowd", "unix /dev/nd7.sock "+crowd)
			s.unharmed()
			s.equal(strings.Join(s.limitsMet(s.id), " "), "session-socket")
			s.exits(0, release())
		})
	}
}

func TestLimitsStalledLargeCallsGiveWay(t *testing.T) {
	s := newBox(t).start("")
	release := s.grab("crowd", "unix /dev/nd7.sock 2 xxxxxxxxxx 200000")
	s.write("payload", `{"session_id":"hooked","hook_event_name":"UserPromptSubmit","prompt":"`+strings.Repeat("x ", 1<<20)+`"}`)
	s.ok("nd7 record <payload")
	s.equal(strconv.Itoa(len(s.frames(s.id, "prompt")[0].Body.Prompt)), strconv.Itoa(2<<20))
	s.exits(0, release())
}

func TestLimitsFloodsHarmNoOtherSession(t *testing.T) {
	b := newBox(t)
	s, other := b.start(""), b.start("")
	const times = 1500
	calls := s.begin(fmt.Sprintf(`probe flood /dev/nd7.sock %d '{"route":"command","body":{"command":"flood","cwd":"/"}}'`, times))
	denials := s.begin(fmt.Sprintf(`for i in $(seq %d); do : >/flood$i; done 2>/dev/null; true`, times))
	other.unharmed()
	b.exits(0, calls())
	b.exits(0, denials())

	release := s.grab("crowd", "unix /dev/nd7.sock 300 "+quote(protocolLine+`{"route":"ask","body":{"rule":{"effect":"allow","kind":"host","target":"h#.example.test"}}}`+"\n"))
	b.eventually("an ask to be refused", func() bool {
		return strings.Contains(s.attempt("nd7 ask --wait 1ms --host more.example.test").stderr, "64 asks")
	})
	s.ok(hook("UserPromptSubmit", `,"prompt":"heard"`))
	b.sh("nd7 approve " + other.raise("echo x >~/outside/asked", b.path("~/outside")).ID)
	if n := len(b.requests()); n > 105 {
		t.Errorf("%d requests are pending", n)
	}
	b.exits(0, release())
	s.end()
	log := b.sh("nd7 show --json " + s.id)
	b.equal(fmt.Sprint(strings.Count(log, `"command":"flood"`), strings.Count(log, `"body":{"kind":"write","target":"/flood`)), fmt.Sprint(times, times))
	b.contains(log, `"prompt":"heard"`)
}

func TestLimitsIdleProxyConnectionsHarmNoOtherSession(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s, other := b.start("--host "+site.host), b.start("--host "+site.host)
	release := s.grab("crowd", `tcp "${HTTP_PROXY#http://}" 1100 ''`)
	other.ok(site.fetch("/"))
	s.unharmed()
	b.contains(s.attempt("curl -sS http://"+site.host).stdout, "too many connections")
	b.exits(0, release())
	b.eventually("the proxy to serve again", func() bool { return s.attempt(site.fetch("/")).status == 0 })
}

func TestLimitsCutNothingInSilence(t *testing.T) {
	b := newBox(t)
	b.need("python3")
	r := b.exits(0, b.try(`for fd in $(seq 100 169); do eval "exec $fd< <(:)"; done; nd7 run -- test -p /dev/fd/100`))
	b.contains(r.stderr, "gets only the first 64")
	r = b.exits(0, b.try(`nd7 run -- python3 -c 'import socket; all = [socket.create_server(("127.0.0.1", 21000 + i)) for i in range(260)]'`))
	b.equal(fmt.Sprint(strings.Count(r.stderr, "more than 256 ports")), "1")
	b.write("~/.config/nd7/config.toml", "[undo]\nlargest_file = '2GiB'\n")
	b.contains(b.exits(125, b.try("nd7 run true")).stderr, "1GiB at most")
}
