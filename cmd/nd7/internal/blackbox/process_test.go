package blackbox

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A result is how a script ended.
type result struct {
	script         string
	stdout, stderr string
	status         int
}

func (r result) text() string { return strings.TrimSpace(r.stdout) }

func (r result) String() string {
	return fmt.Sprintf("%.1000s\nstatus %d\nstdout: %.2000s\nstderr: %.2000s", r.script, r.status, r.stdout, r.stderr)
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func statusOf(cmd *exec.Cmd) int {
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	return shellStatus(status)
}

// A transcript is output that can be read while it is being written.
type transcript struct {
	mu   sync.Mutex // guards text
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// A process is a script that runs outside the sandbox, at most until the test ends.
type process struct {
	box            *box
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

func (b *box) spawn(script string) *process {
	b.Helper()
	return b.spawnWith(b.command("/bin/bash", "-c", script))
}

func (b *box) spawnWith(cmd *exec.Cmd) *process {
	b.Helper()
	p := &process{box: b, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	}
	if cmd.SysProcAttr == nil { // away from the terminal of whoever runs the tests
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	cmd.WaitDelay = time.Second
	b.check(cmd.Start())
	go func() {
		_ = cmd.Wait() // the status tells
		close(p.ended)
	}()
	b.Cleanup(func() {
		if p.running() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-p.ended
		}
	})
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) wait() result {
	p.box.Helper()
	script := p.cmd.Args[len(p.cmd.Args)-1]
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.box.Fatalf("it did not end: %v", result{script, p.stdout.String(), p.stderr.String(), -1})
	}
	return result{script, p.stdout.String(), p.stderr.String(), statusOf(p.cmd)}
}

// await waits until the process has written text to one of its streams.
func (p *process) await(stream fmt.Stringer, text string) {
	p.box.Helper()
	p.box.eventually(fmt.Sprintf("%q", text), func() bool {
		running := p.running()
		found := strings.Contains(stream.String(), text)
		if !found && !running {
			p.box.Fatalf("it ended without %q: %v", text, p.wait())
		}
		return found
	})
}

// feed starts a script that reads from a pipe.
func (b *box) feed(script string) (*process, io.WriteCloser) {
	b.Helper()
	cmd := b.command("/bin/bash", "-c", script)
	input, err := cmd.StdinPipe()
	b.check(err)
	return b.spawnWith(cmd), input
}
