package darwin

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"syscall"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/seatbelt"
	"nd7/sandbox/sandboxexec"
)

// followLog reports the denials that the kernel logs. For a user who is not an
// admin the stream ends at once, and the other routes must do.
func (s *Sandbox) followLog() {
	stream := exec.CommandContext(s.ctx, sandboxexec.Tool("/usr/bin/log"), "stream", "--style", "ndjson", "--predicate", seatbelt.Predicate)
	stream.Env, stream.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true} // out of Ctrl-C's reach
	lines, err := stream.StdoutPipe()
	if err != nil || stream.Start() != nil {
		return
	}
	defer func() { _ = stream.Wait() }()
	for in := bufio.NewReaderSize(lines, 64<<10); ; {
		line, tooLong, err := in.ReadLine()
		if err != nil {
			return
		}
		if report, ok := seatbelt.ParseLog(line); ok && !tooLong {
			s.logged(report)
		}
	}
}

func (s *Sandbox) logged(r seatbelt.Report) {
	// A summary of duplicates has no tag.
	ours := r.Tag == filepath.Base(s.spec.SessionDir) || r.Tag == "" && s.family.has(r.PID)
	q, ok := r.Query()
	if !ours || !ok {
		return
	}
	// What the rules allow was refused by a profile from before a grant.
	if d := s.spec.Rules.Decide(q); !d.Allowed {
		s.spec.Observer.Denied(backend.Denial{
			Query: q, Decision: d, Op: r.Operation, Source: api.SourceKernelLog, Via: backend.Command(r.Process), Count: r.Count,
			Probe: r.Operation == "file-read-metadata",
		})
	}
}
