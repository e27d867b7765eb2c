package standin

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"nd7/helper/paths"
	"nd7/sandbox/supervisor"
)

func TestBothProfilesHold(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir ~/dots; echo granted >~/dots/a; touch ~/dots/b; ln -s ~/dots/a ~/dots/b ~/.ssh")
	s := b.start("--read ~/.ssh/a")
	for _, as := range []func(string) step{own, bash} {
		s.equal(s.ok(as(`echo a >made && echo b >"$TMPDIR/b" && cat made "$TMPDIR/b" ~/outside/file ~/.ssh/a`)).Output, "a\nb\nprecious\ngranted")
		for _, script := range []string{
			"echo x >~/outside/file", "mkdir ~/outside/d", "rm ~/outside/file", "mv ~/outside/file .", "ln ~/outside/file link",
			"ln -s / ~/outside/link", "chmod 777 ~/outside/file", "cat ~/.ssh/id", "readlink -v ~/.ssh/b", "echo x >.git/hooks/pre-commit",
			"echo x >>.git/config", "mv .git moved", "ls ~/.local/state/nd7", "touch /tmp/x", fmt.Sprint("kill -0 ", s.run.Process.Pid),
			"sandbox-exec -p '(version 1)(allow default)' true",
		} {
			s.refused(as(script))
		}
	}
	// A command that calls nd7-exec stays in its own profile.
	s.equal(s.ok(bash("nd7-exec -c 'echo inner'")).Output, "inner")
	s.refused(bash("nd7-exec -c 'touch ~/outside/new'"))
	s.end()
	s.equal(s.sh("ls ~/outside; cat ~/outside/file; ls "+paths.TempRoot()+"/"+s.id+" 2>/dev/null || echo gone"), "file\nprecious\ngone")
	s.contains(s.sh("nd7 show last --json"), `"source":"intent:nd7-exec"`, `"command":"echo inner"`, `"kind":"tool_call"`)
}

func TestStatusIsTheProgramsOwn(t *testing.T) {
	b := newBox(t)
	b.exits(71, "nd7 run -- sh -c 'exit 71'")
	b.exits(7, "nd7 run -- nd7-exec -c 'exit 7'")
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGSEGV} {
		run := b.command(t.Context(), fmt.Sprintf("exec nd7 run -- sh -c 'ulimit -c 0; kill -%d $$'", sig))
		b.equal(fmt.Sprint(run.Run()), "signal: "+sig.String())
	}
	b.exits(126, "nd7 run ./README")
	b.equal(b.sh("echo 'echo $1' >plain; chmod +x plain; nd7 run -- ./plain --word"), "--word")
	b.equal(b.sh("nd7 run -- cat <(echo piped)"), "piped")
}

func TestExecTrustsOnlyItsAncestors(t *testing.T) {
	b := newBox(t)
	wide := b.start("--write ~/outside")
	s := b.start("")
	forged := fmt.Sprintf("cd ~/outside; ND7_SESSION=%s HOME=$PWD TMPDIR=$PWD XDG_STATE_HOME=$PWD ", wide.id)
	wide.ok(bash("touch ~/outside/granted"))
	s.refused(own(forged + "nd7-exec -c 'touch forged'"))
	b.contains(b.exits(125, forged+"nd7-exec -c 'touch forged'"), "not in a session")

	// An orphan has no supervisor above it.
	s.ok(own(`(shell=$$; (while kill -0 $shell 2>/dev/null; do sleep 0.02; done; nd7-exec -c 'touch ~/outside/orphan') >orphan 2>&1 &)`))
	b.eventually("the orphan", func() bool { return strings.Contains(b.read("~/project/orphan"), "not in a session") })
	b.equal(b.sh("ls ~/outside"), "file\ngranted")
}

// A supervisor that is itself confined is an agent's, whatever socket it has come by.
func TestExecRefusesAConfinedSupervisor(t *testing.T) {
	b := newBox(t)
	profile := `(version 1)(allow default)(allow process-exec (with no-sandbox) (literal "` + suitePath("bin/nd7-exec") + `"))`
	b.contains(b.exits(125, "exec sandbox-exec -p "+quote(profile)+" pose nd7-exec -c 'touch ran'"), "not in a session")
}

func TestNothingRunsWithoutASoundSandbox(t *testing.T) {
	for settings, want := range map[string]string{
		"codesign=unsigned":       "not signed at all",
		"codesign=linker":         "hint: sign it: codesign --force",
		"codesign=debuggable":     "get-task-allow",
		"sandbox_exec=open":       "a file outside the project cannot be written: the agent was let through",
		"sandbox_exec=broken":     "sandbox-exec did not start the program (status 65)",
		"netstat=27 nettop=blind": "cannot list this machine's local services",
	} {
		t.Run(settings, func(t *testing.T) {
			b := newBox(t, strings.Fields(settings)...)
			b.sh("rm " + stampFile)
			for range 2 { // a failure is not remembered as a pass
				b.contains(b.exits(125, "nd7 run -- touch ran"), want)
			}
			b.equal(b.sh("ls; nd7 sessions --json"), "README\n[]")
			b.contains(b.exits(1, "nd7 doctor"), "FAIL", "fix: ")
		})
	}
}

func TestEachRunChecksItsStart(t *testing.T) {
	b := newBox(t)
	b.contains(b.exits(125, "STANDIN_codesign=linker nd7 run -- touch ran"), "hardened runtime")
	b.contains(b.exits(125, "STANDIN_sandbox_exec=broken nd7 run -- touch ran"), "status 65")
	b.contains(b.exits(125, "sandbox-exec -p '(version 1)(allow default)' nd7 run -- touch ran"), "do not nest")
	b.contains(b.exits(125, "nd7 run -- nd7 run -- touch ran"), "do not nest")
	b.equal(b.sh("ls"), "README")
}

func TestDoctor(t *testing.T) {
	for log, seen := range map[string]supervisor.Result{"whole": supervisor.Passed, "lossy": supervisor.Passed, "non-admin": supervisor.Weaker} {
		t.Run(log, func(t *testing.T) {
			b := newBox(t, "log="+log)
			results := map[string]supervisor.Result{}
			for _, f := range decode[[]supervisor.Finding](b, b.sh("nd7 doctor --json")) {
				results[f.ID] = f.Result
			}
			for id := range strings.FieldsSeq("start project write hidden hook absent port control dyld kill grant revoke") {
				b.equal(id+" "+string(results[id]), id+" ok")
			}
			b.equal(string(results["seen"]), string(seen))
			if log == "whole" {
				b.contains(b.sh("nd7 doctor"), "ok    a sandbox starts", "note  A running command")
			}
			b.equal(b.sh("nd7 sessions --json; nd7 requests --json"), "[]\n[]")
		})
	}
}

func (b *box) awaitEnd(pids string) {
	b.Helper()
	for pid := range strings.FieldsSeq(pids) {
		n, err := strconv.Atoi(pid)
		b.check(err)
		b.eventually("the end of process "+pid, func() bool { return unix.Kill(n, 0) != nil })
	}
}

func TestAgentKillsACommand(t *testing.T) {
	s := newBox(t).start("")
	s.awaitEnd(s.ok(step{Tool: "Abort", Command: "echo $$; exec sleep 600"}).Output)

	var kernel unix.Utsname
	var major, minor int
	s.check(unix.Uname(&kernel))
	if _, err := fmt.Sscanf(unix.ByteSliceToString(kernel.Release[:]), "%d.%d", &major, &minor); err != nil || major*100+minor < 615 {
		t.Skip("before Linux 6.15, nd7 cannot learn how a process that is not its child ended")
	}
	kept := s.ok(bash("sleep 600 &>/dev/null & echo $!")).Output
	s.awaitEnd(s.ok(step{Tool: "Abort", Command: "sleep 600 & echo $$ $!; wait"}).Output)
	s.sh("kill -0 " + kept)
}

func TestCommandsEndWithTheSession(t *testing.T) {
	for name, end := range map[string]func(*session){
		"exit":    (*session).end,
		"stop":    func(s *session) { s.sh("nd7 stop last") },
		"kill -9": func(s *session) { s.check(s.run.Process.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newBox(t).start("")
			pids := s.ok(own("sleep 600 &>/dev/null & echo $PPID $!")).Output + " " +
				s.ok(bash("nohup sleep 600 &>/dev/null & echo $!")).Output + " " +
				// This one leaves its group, and is seen while its parent lives.
				s.ok(bash("setsid sleep 600 &>/dev/null & echo $!; sleep 1.5")).Output
			s.sh("kill -0 " + pids)
			end(s)
			s.awaitEnd(pids)
			s.eventually("the socket to go", func() bool {
				return unix.Access(paths.SocketOfSupervisor(s.run.Process.Pid), unix.F_OK) != nil
			})
		})
	}
}
