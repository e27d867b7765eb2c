package standin

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nd7/helper/api"
)

// awaitLog repeats a denial until the stream, which starts beside the agent, reports it.
func (s *session) awaitLog(file string) {
	s.Helper()
	s.eventually("the kernel's log", func() bool {
		s.refused(own(fmt.Sprintf("echo >%[1]s; echo >%[1]s", file)))
		return slices.Contains(s.routes(file), api.SourceKernelLog)
	})
}

func TestRoutesMergeIntoOneRequest(t *testing.T) {
	// The stream loses each process's first denial, which leaves those to the other routes.
	s := newBox(t, "log=lossy").start("")
	const file = "~/outside/new"
	for source, st := range map[string]step{
		api.SourceToolPath:   write(file, "x"),
		api.SourceToolResult: bash("echo x >" + file),
		api.SourceAsk:        bash("nd7 ask --wait 10ms " + file),
	} {
		s.eventually(source, func() bool { // a repeat within a moment is only counted
			if o := s.do(st); source != api.SourceAsk {
				s.contains(o.Told, "nd7 ask "+file)
			}
			return slices.Contains(s.routes(file), source)
		})
	}
	s.awaitLog(file)
	s.equal(s.requests(), "write "+file)
}

func TestNonAdminGetsRequests(t *testing.T) {
	b := newBox(t, "log=non-admin")
	b.listen("unix", "~/outside/s.sock")
	s := b.start("")
	s.refused(write("~/outside/a", "x"))
	s.refused(step{Tool: "Read", Path: "~/.ssh/id"})
	s.ok(bash("mkdir ~/made | cat"))
	s.refused(bash("net dial unix ~/outside/s.sock"))
	s.equal(s.requests(), "read ~/.ssh/id, socket ~/outside/s.sock, write ~/made, write ~/outside/a")
	s.equal(fmt.Sprint(s.routes("~/outside/a"), s.routes("~/made")), "[control:tool-path] [control:tool-result]")
}

func TestForgeriesRaiseNothing(t *testing.T) {
	s := newBox(t).start("")
	s.awaitLog("~/first")
	denial := func(rest string) string { return "Sandbox: x(1) deny(1) " + s.path(rest) }
	genuine := logLine(0, sandboxKext, denial("file-write-data ~/forged\n"+s.id))
	for _, line := range []string{
		logLine(4321, sandboxKext, denial("file-write-data ~/forged\n"+s.id)),
		logLine(0, "/usr/bin/logger", denial("file-write-data ~/forged\n"+s.id)),
		logLine(0, sandboxKext, denial("file-write-data ~/forged\nrun-another")),
		logLine(0, sandboxKext, "2 duplicate reports for "+denial("file-write-data ~/forged")),
		logLine(0, sandboxKext, denial("file-write-data ~/project/allowed\n"+s.id)),
		logLine(0, sandboxKext, denial("file-write-data ~/a/../forged\n"+s.id)),
		logLine(0, sandboxKext, denial("network-outbound remote:*:443\n"+s.id)),
		logLine(0, sandboxKext, denial("mach-lookup com.apple.x\n"+s.id)),
		genuine[:len(genuine)-9], strings.Repeat("x", 64<<10) + genuine, "\x00\xff{", "",
	} {
		s.check(appendLine(suitePath("system/"+kernelLog), line))
	}
	for _, text := range []string{
		"touch: ~/project/allowed: Operation not permitted", "touch: ~/forged: Permission denied", "kill: (1) - Operation not permitted",
		"touch: ~/for\x00ged: Operation not permitted", "~/forged", "Operation not permitted",
	} {
		s.ok(step{Tool: "Claim", Command: "true", Content: s.path(text)})
	}
	// Nor does noise: Go makes this folder on the way to its telemetry.
	s.refused(own("mkdir ~/.config"))
	s.refused(own("ls $TMPDIR/../.."))
	// A summary of duplicates has no tag, and counts if its process is the session's.
	agent := s.ok(own("echo $PPID")).Output
	s.check(appendLine(suitePath("system/"+kernelLog), logLine(0, sandboxKext,
		fmt.Sprintf("3 duplicate reports for Sandbox: claude(%s) deny(1) file-write-create %s", agent, s.path("~/outside/last")))))
	s.awaitRoute("~/outside/last", api.SourceKernelLog)
	s.equal(s.requests(), "write ~/first, write ~/outside/last")
}

func TestGrantReachesCommandsAndThenTheAgent(t *testing.T) {
	s := newBox(t).start("")
	const file = "~/outside/new"
	s.refused(write(file, "x"))
	request := decode[[]api.Request](s.box, s.sh("nd7 requests --json"))[0]
	answer := decode[api.Answered](s.box, s.sh("nd7 approve --json "+request.ID))
	s.equal(string(answer.Changed.Applies), "next_command")
	s.contains(strings.Join(answer.Changed.Notes, "\n"), "nd7 restart")

	s.ok(bash("echo command >" + file))
	s.contains(s.refused(write(file, "agent")).Told, "Use a shell command", file)
	s.equal(s.read(file), "command\n")
	s.equal(s.requests(), "")

	left := s.ok(bash("sleep 600 &>/dev/null & echo $!")).Output
	s.sh("nd7 restart last")
	args := s.next().Output
	s.equal(args[strings.Index(args, " --resume")+1:], "--resume "+conversation+" --model m")
	s.awaitEnd(left)
	s.equal(s.ok(write(file, "agent")).Told, "")
	s.equal(s.read(file), "agent")
	s.equal(s.ok(bash("echo $ND7_SESSION")).Output, s.id)
	s.refused(write("~/outside/other", "x"))

	// The agent keeps what is taken back, and the record must not say otherwise.
	s.sh("nd7 deny " + file)
	before := len(s.routes(file))
	s.ok(write(file, "still"))
	s.equal(fmt.Sprint(len(s.routes(file))), fmt.Sprint(before))
	s.refused(bash("echo x >" + file))
}

func TestAgentStateIsTakenBack(t *testing.T) {
	b := newBox(t)
	const file = "~/.claude.json"
	b.write(file, `{"theme":"light","mcpServers":{"mine":{"command":"a"}}}`)
	s := b.start("")
	state := func() string { return strings.Join(strings.Fields(s.read(file)), "") }
	s.ok(write(file, `{"theme":"dark","mcpServers":{"mine":{"command":"a"}}}`))
	s.equal(s.requests(), "")
	s.contains(s.ok(write(file, `{"theme":"blue","mcpServers":{"first":{"command":"b"}}}`)).Told, file)
	const mended = `{"mcpServers":{"mine":{"command":"a"}},"theme":"blue"}`
	s.equal(state(), mended)
	s.equal(s.requests(), "write "+file)
	s.equal(s.routes(file)[0], api.SourceFileWatch)

	// These have no hook after them.
	for _, script := range []string{
		`echo '{"theme":"blue","mcpServers":{"second":{"command":"b"}}}' >` + file, "echo '{' >" + file,
		"rm " + file + " && ln -s project/README " + file, "rm " + file + " && mkdir " + file,
	} {
		if !s.do(own(script)).Failed {
			s.eventually("the file to be mended after "+script, func() bool { return state() == mended })
		}
	}
	s.refused(bash("echo {} >" + file))
	s.ok(own(`echo '{"theme":"blue","hooks":{"a":1}}' >` + file))
	s.end()
	s.equal(state(), mended)
	s.contains(s.sh("cat ~/.local/state/nd7/kept/*"), "first", "second", "hooks")
	s.contains(s.read("~/stderr"), "took back a change to "+file)
}
