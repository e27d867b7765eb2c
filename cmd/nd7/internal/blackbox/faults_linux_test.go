package blackbox

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const stateFolder = "~/.local/state/nd7"

// sized picks the larger figure if ND7_TEST_LONG is set.
func sized(quick, long int) int {
	if os.Getenv("ND7_TEST_LONG") != "" {
		return long
	}
	return quick
}

func (b *box) helperPID() int {
	b.Helper()
	return decode[struct{ PID int }](b, "nd7 helper start --json").PID
}

// prompted lists the prompts in a session's record.
func (b *box) prompted(id string) string {
	b.Helper()
	var texts []string
	for _, f := range b.frames(id, "prompt") {
		texts = append(texts, f.Body.Prompt)
	}
	return strings.Join(texts, " ")
}

func (b *box) awaitPrompts(id, want string) {
	b.Helper()
	b.eventually("the prompts "+want, func() bool { return b.try("nd7 show "+id).status == 0 && b.prompted(id) == want })
}

// lostEvents adds up a session's gaps.
func (b *box) lostEvents(id string) (n int) {
	b.Helper()
	for _, f := range shown[struct {
		Kind string
		Body struct{ Events int }
	}](b, id) {
		if f.Kind == "gap" {
			n += f.Body.Events
		}
	}
	return n
}

// awaitSealed waits until a session is intact, has ended once, and is signed to its last frame.
func (b *box) awaitSealed(id, reason string) {
	b.Helper()
	said, sealed := "", false
	defer func() {
		if !sealed {
			b.Logf("nd7 verify: %s\nthe helper's log: %s", said, b.read(stateFolder+"/helper.log"))
		}
	}()
	b.eventually("the session to be closed and signed", func() bool {
		said = b.sh("nd7 verify " + id)
		sealed = strings.Contains(said, "ended, signed\n")
		return sealed
	})
	if ends := b.frames(id, "session_end"); len(ends) != 1 || ends[0].Body.Reason != reason {
		b.Errorf("want one end, %q: %+v", reason, ends)
	}
}

// stopHelper returns once SIGSTOP has taken effect.
func (b *box) stopHelper() (pid int, resume func()) {
	b.Helper()
	pid = b.helperPID()
	resume = func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	b.Cleanup(resume)
	b.check(syscall.Kill(pid, syscall.SIGSTOP))
	b.eventually("the helper to stop", func() bool { return strings.Contains(b.read(fmt.Sprintf("/proc/%d/stat", pid)), ") T ") })
	return pid, resume
}

// starve leaves a process with no descriptor to open but any that it closes.
func (b *box) starve(pid int) (relieve func()) {
	b.Helper()
	var old unix.Rlimit
	b.check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &old))
	for time.Sleep(100 * time.Millisecond); ; { // in which what it was doing ends
		open, free := b.descriptors(pid), 0
		for slices.Contains(open, free) {
			free++
		}
		b.check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(free), Max: old.Max}, nil))
		if slices.Equal(open, b.descriptors(pid)) {
			break
		}
	}
	relieve = func() { _ = unix.Prlimit(pid, unix.RLIMIT_NOFILE, &old, nil) }
	b.Cleanup(relieve)
	return relieve
}

// plugHoles connects to the helper until its descriptors run on from 0 with none free. Else
// starve may put the limit beneath the helper's spare, as running out never does.
func (b *box) plugHoles(helper int) {
	b.Helper()
	b.eventually("the helper's descriptors to leave no hole", func() bool {
		open := b.descriptors(helper)
		if slices.Max(open) < len(open) {
			return true
		}
		conn, err := net.Dial("unix", b.path(stateFolder+"/helper.sock"))
		b.check(err)
		b.Cleanup(func() { conn.Close() })
		return false
	})
}

func (b *box) descriptors(pid int) (open []int) {
	b.Helper()
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	b.check(err)
	for _, e := range entries {
		fd, _ := strconv.Atoi(e.Name())
		open = append(open, fd)
	}
	return open
}

func TestFaultsSupervisorKilled(t *testing.T) {
	t.Parallel()
	for name, withHelper := range map[string]bool{"alone": false, "with the helper": true} {
		t.Run(name, func(t *testing.T) {
			s := newBox(t).start("")
			s.ok(promptHook("before") + "trap '' TERM HUP INT; setsid probe linger lock >/dev/null 2>&1 &")
			s.eventually("the daemon", func() bool { return s.lingers("lock") })
			helper := s.helperPID()
			if withHelper {
				s.stopHelper()
				s.ok(promptHook("lost") + promptHook("lost too"))
			}
			s.check(s.run.cmd.Process.Kill())
			s.eventually("the daemon's end", func() bool { return !s.lingers("lock") })
			if s.run.wait(); withHelper { // Both leave a stale socket.
				s.check(syscall.Kill(helper, syscall.SIGKILL))
				s.equal(s.listing(s.id).End.Reason, "interrupted")
				s.contains(s.exits(1, s.try("nd7 allow ~/outside")).stderr, "no session is running")
				s.sh(inside("", "true"))
			}
			s.awaitSealed(s.id, "interrupted")
			s.equal(s.prompted(s.id), "before")
			if gaps := s.frames(s.id, "gap"); withHelper && (len(gaps) != 1 || gaps[0].Body.Events < 2) {
				t.Errorf("no gap counts the two prompts that were never sent: %+v", gaps)
			}
			s.eventually("the sockets to be cleared away", func() bool { return s.sh("ls "+stateFolder+"/run") == "" })
		})
	}
}

func TestFaultsHelperStopped(t *testing.T) {
	s := newBox(t).start("")
	pid, resume := s.stopHelper()
	advice := fmt.Sprint("kill -CONT ", pid)

	// Were each to wait out the helper's 3 or 5 seconds, these would outlast the test's patience.
	const times = 25
	many := fmt.Sprintf("for i in $(seq %d); do %s done", times, promptHook("held"))
	s.ok(many)
	s.contains(s.run.stderr.String(), "recording is held up", advice)
	outside := s.exits(0, s.try("export SOME_TOKEN=hunter2-hunter2-hunter2\n"+promptHook("hunter2-hunter2-hunter2")))
	s.notRecorded(outside)
	s.contains(outside.stderr, "kept for later", "is stopped")
	s.exits(1, s.try("grep -r hunter2 "+stateFolder+"/spool"))

	for _, verb := range []string{"allow ~/outside", "allow --always ~/outside", "requests", "helper status", "helper stop"} {
		s.contains(s.exits(1, s.try("nd7 "+verb)).stderr, "is stopped", advice)
	}
	s.contains(s.sh("nd7 sessions"), s.id)
	second := s.exits(7, s.try(inside("", `echo "$ND7_SESSION"; echo x >~/outside/a; exit 7`)))
	s.contains(second.stderr, advice, "not in its record yet")

	resume()
	s.awaitPrompts(s.id, strings.TrimSpace(strings.Repeat("held ", times)))
	s.eventually("the hook's payload", func() bool { return s.try("nd7 show hooked").status == 0 && s.prompted("hooked") != "" })
	s.sh(promptHook("next"))
	s.equal(fmt.Sprint(len(s.frames("hooked", "prompt"))), "2")
	// No grant that was reported as failed has come through since.
	s.refused("echo x >~/outside/a")
	s.eventually("the second session", func() bool { return s.try("nd7 verify "+second.text()).status == 0 })
	s.awaitSealed(second.text(), "exit")
	if !s.hasDenial(second.text(), "write", s.path("~/outside")) {
		t.Error("the second session's denial was lost")
	}
}

func TestFaultsHelperOutOfDescriptors(t *testing.T) {
	s := newBox(t).start("")
	s.ok(promptHook("one"))
	helper := s.helperPID()
	s.plugHoles(helper)
	relieve := s.starve(helper)
	s.eventually("a refusal", func() bool {
		return strings.Contains(s.try("nd7 rules").stderr, "hint: try again; if it lasts, raise the limit on open files")
	})
	s.ok(promptHook("two") + promptHook("three"))
	s.refused("echo x >~/outside/a")
	s.exits(0, s.try(promptHook("alone")))
	relieve()
	s.awaitPrompts("hooked", "alone")
	s.end()
	s.awaitSealed(s.id, "exit")
	s.equal(s.prompted(s.id), "one two three")
}

func TestFaultsSupervisorOutOfDescriptors(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("--no-undo")
	s.ok(promptHook("one"))
	relieve := s.starve(s.run.cmd.Process.Pid)
	s.refused("echo x >~/outside/a")
	s.refused("echo x >.git/hooks/pre-commit")
	s.refused(site.fetch("/leak") + " --max-time 1")
	hook := s.attempt(promptHook("two"))
	relieve()
	s.ok(promptHook("three") + "echo x >file")
	s.end()
	s.awaitSealed(s.id, "exit")
	s.equal(s.tree("~/outside/a")+s.tree(".git/hooks/pre-commit")+site.log.String(), "absentabsent")
	if got := s.prompted(s.id); got != "one two three" { // unless a descriptor happened to come free
		s.equal(got, "one three")
		s.contains(hook.stderr+s.run.stderr.String(), "not recorded", "out of file descriptors")
		if len(s.frames(s.id, "gap")) == 0 {
			t.Error("no gap stands for the hook")
		}
	}
}

// The programs are replaced as a package manager does it, while they run.
func TestFaultsUpgradeInMidSession(t *testing.T) {
	b := newBox(t)
	b.install("~/opt")
	s := b.start("")
	s.ok(promptHook("old"))
	old := s.helperPID()
	s.sh("cd ~/opt; for p in nd7 nd7-exec nd7-helper; do cp $p new; mv new $p; done; nd7 helper stop")
	s.ok(promptHook("new"))
	s.awaitPrompts(s.id, "old new")
	if s.helperPID() == old {
		t.Error("the old helper still runs")
	}
	s.sh("nd7 approve " + s.raise("echo x >~/outside/a", s.path("~/outside")).ID)
	s.ok("echo x >~/outside/a")
	s.refused("echo x >~/opt/nd7-helper")
	s.end()
	s.awaitSealed(s.id, "exit")
}
