package blackbox

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

const (
	prompt = "ready> "
	ctrlC  = "\x03"
	ctrlZ  = "\x1a"
)

// A terminal is a pty with an interactive bash in it.
type terminal struct {
	*box
	master *os.File
	screen transcript
	seen   int // how much of the screen expect has passed
}

func (b *box) newTerminal() *terminal {
	b.Helper()
	master, slave, err := pty.Open()
	b.check(err)
	defer slave.Close()
	t := &terminal{box: b, master: master}
	t.resize(40, 200)
	cmd := b.command("/bin/bash", "--norc", "--noprofile", "--noediting", "-i")
	cmd.Env = append(cmd.Env, "PS1="+prompt)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	b.spawnWith(cmd)
	go func() { _, _ = io.Copy(t, master) }()
	b.Cleanup(func() {
		if b.Failed() {
			shown := t.screen.String()
			b.Logf("the terminal last showed:\n%q", shown[max(0, len(shown)-2000):])
			b.try("nd7 stop last")
		}
		master.Close()
	})
	t.expect(prompt)
	// With no echo, all that is on the screen is output.
	t.enter("stty -echo")
	t.expect(prompt)
	return t
}

// Write shows a program's output, and answers its questions about the cursor and the kind of terminal.
func (t *terminal) Write(output []byte) (int, error) {
	for _, exchange := range [][2]string{{"\x1b[6n", "\x1b[1;1R"}, {"\x1b[c", "\x1b[?62c"}} {
		if strings.Contains(string(output), exchange[0]) {
			_, _ = t.master.WriteString(exchange[1]) // the test may have ended
		}
	}
	return t.screen.Write(output)
}

func (t *terminal) resize(rows, columns uint16) {
	t.check(pty.Setsize(t.master, &pty.Winsize{Rows: rows, Cols: columns}))
}

func (t *terminal) press(keys string) {
	_, err := t.master.WriteString(keys)
	t.check(err)
}

func (t *terminal) enter(line string) { t.press(line + "\n") }

// expect waits for texts in turn, and returns what was shown before the last.
func (t *terminal) expect(texts ...string) (before string) {
	t.Helper()
	for _, text := range texts {
		t.eventually(text+" in the terminal", func() (found bool) {
			before, _, found = strings.Cut(t.screen.String()[t.seen:], text)
			return found
		})
		t.seen += len(before) + len(text)
	}
	return before
}

// status waits for the prompt and checks the status of the last command.
func (t *terminal) status(want string) {
	t.Helper()
	t.expect(prompt)
	t.enter(`echo "status $?."`)
	t.equal(t.expect("status ", "."), want)
	t.expect(prompt)
}

// job writes a script to a file, since bash shows the command line of a job,
// and returns the line that runs it in a session.
func (t *terminal) job(script string) string {
	t.write("job", script)
	return "nd7 run -- bash job"
}

func TestTerminalResize(t *testing.T) {
	term := newBox(t).newTerminal()
	term.enter(term.job(`trap 'stty size; exit 3' WINCH; stty size; while :; do sleep 0.01; done`))
	term.expect("40 200")
	term.resize(30, 90)
	term.expect("30 90")
	term.status("3")
}

func TestTerminalInterrupt(t *testing.T) {
	term := newBox(t).newTerminal()
	term.enter(term.job(`echo up; exec cat`))
	term.expect("up")
	term.press(ctrlC)
	term.status("130")

	// An agent takes Ctrl-C for itself, and must get it once.
	term.enter(term.job(`trap 'n=$((n+1)); echo caught' INT; echo up; until read -r -t 1 line; do :; done; echo "$line $n"`))
	term.expect("up")
	term.press(ctrlC)
	term.expect("caught")
	term.enter("times")
	term.expect("times 1")
	term.status("0")
}

func TestTerminalSuspendAllowResume(t *testing.T) {
	term := newBox(t).newTerminal()
	term.enter(term.job(`while echo up; read -r line; do nd7-exec -c "echo $line >~/outside/a" && exit 5; done`))
	term.expect("up")
	term.enter("early")
	term.expect("up")
	term.press(ctrlZ)
	term.expect("Stopped", prompt)
	term.enter("nd7 allow ~/outside")
	term.status("0")
	term.enter("fg")
	term.expect("bash job")
	term.enter("late")
	term.status("5")
	term.equal(term.read("~/outside/a"), "late\n")
}

func TestTerminalStopWhileSuspended(t *testing.T) {
	term := newBox(t).newTerminal()
	for _, script := range []string{`echo up; exec cat`, `trap 'kill -STOP $$' TERM; echo up; while :; do read -r; done`} {
		term.enter(term.job(script))
		term.expect("up")
		term.press(ctrlZ)
		term.expect("Stopped", prompt)
		term.sh("nd7 stop last")
		term.equal(term.frames("last", "session_end")[0].Body.Reason, "stopped")
	}
}

func TestTerminalSelfSuspend(t *testing.T) {
	term := newBox(t).newTerminal()
	for _, stop := range []string{"kill -TSTP 0", "kill -STOP $$"} {
		term.enter(term.job(stop + `; echo resumed; read -r line; echo "got $line"`))
		term.omits(term.expect("Stopped"), "resumed")
		term.expect(prompt)
		term.enter("fg")
		term.expect("resumed")
		term.enter("it")
		term.expect("got it")
		term.status("0")
	}
}

func TestTerminalBackground(t *testing.T) {
	term := newBox(t).newTerminal()
	term.sh("mkfifo go")
	term.enter("set -b; " + term.job(`echo up; read -r <go; read -r line; echo "got $line"`) + " &")
	term.expect("up")
	term.enter("echo the shell still reads")
	term.expect("the shell still reads")
	// As any job, it is stopped when it reads the terminal.
	term.sh("echo >go")
	term.expect("Stopped")
	term.enter("fg")
	term.enter("it")
	term.expect("got it")
	term.status("0")
}

func TestTerminalPipeline(t *testing.T) {
	term := newBox(t).newTerminal()
	// Like a pager, the end of the pipeline reads the terminal while nd7 runs.
	term.enter(term.job(`echo first; while echo more; do sleep 0.01; done`) + ` | { read -r a; echo "$a?"; read -r b </dev/tty; echo "$a $b"; }`)
	term.expect("first?")
	term.enter("second")
	term.expect("first second")
	term.status("0")

	term.enter("echo piped | " + term.job(`read -r a; echo "$a?"; read -r b </dev/tty; echo "$a $b"`))
	term.expect("piped?")
	term.enter("typed")
	term.expect("piped typed")
	term.status("0")
}

func TestTerminalNoTypingFromInside(t *testing.T) {
	term := newBox(t).newTerminal()
	term.enter(term.job(`test -t 0 && echo ran; probe type`))
	term.expect("ran", "type: operation not permitted")
	term.status("1") // the # that it tried to type would make a comment of this line
}

func TestTerminalStatuses(t *testing.T) {
	b := newBox(t)
	b.write("plain", "not a program\n")
	for script, status := range map[string]int{
		"nd7 run -- no-such-program":       127,
		"nd7 run -- ./absent":              127,
		"nd7 run -- ./plain":               126,
		"nd7 run -- ~/outside":             126,
		"nd7 run --project absent -- true": 125,
		"nd7 run --port many -- true":      2,
	} {
		r := b.exits(status, b.try(script))
		b.equal(r.stdout, "")
		b.contains(r.stderr, "nd7: ")
	}
	b.contains(b.exits(127, b.try("nd7 run 'ls -l'")).stderr, "nd7 run sh -c 'ls -l'")
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSEGV} {
		p := b.spawn("exec " + inside("", fmt.Sprintf("ulimit -c 0; kill -%d $$", sig)))
		r := p.wait()
		if status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() || status.Signal() != sig {
			t.Errorf("nd7 did not die of %v as its program did: %v", sig, r)
		}
	}
}

func TestTerminalSignalsArePassedOn(t *testing.T) {
	b := newBox(t)
	const waits = `trap 'exit 7' TERM; echo up; while :; do sleep 0.01; done`
	for prefix, status := range map[string]int{"": 128 + int(syscall.SIGHUP), "nohup": 7} {
		p := b.spawn("exec " + prefix + " " + inside("", waits))
		p.await(&p.stdout, "up")
		b.check(p.cmd.Process.Signal(syscall.SIGHUP))
		if prefix != "" {
			b.check(p.cmd.Process.Signal(syscall.SIGTERM))
		}
		b.exits(status, p.wait())
		b.sh("nd7 verify last")
	}
	b.equal(b.sh("nohup "+inside("", "kill -HUP $$; echo survived")), "survived")
}

func TestTerminalStop(t *testing.T) {
	b := newBox(t)
	p := b.spawn("exec " + inside("", "exec probe linger lock"))
	b.eventually("the program", func() bool { return b.lingers("lock") })
	b.sh("nd7 stop last")
	if r := p.wait(); r.status == 0 || b.lingers("lock") {
		t.Errorf("the program was not ended: %v", r)
	}
	b.equal(b.frames("last", "session_end")[0].Body.Reason, "stopped")
	b.sh("nd7 stop last; nd7 verify last")
}
