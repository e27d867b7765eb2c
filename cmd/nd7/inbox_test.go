package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"nd7/helper/paths"
	"nd7/sandbox/policy"
)

// A console is a program in a terminal, and a session for it to watch.
type console struct {
	*testing.T
	home    scratchHome
	session *fakeSupervisor
	pty     *os.File
	cooked  *term.State
	cmd     *exec.Cmd

	mu     sync.Mutex // guards unread
	unread []byte
}

// openConsole runs a script in a shell with job control.
func openConsole(t *testing.T, script string) *console {
	needsScratchHome(t)
	t.Parallel()
	c := &console{T: t, home: scratchHome{paths.Under(t.TempDir())}}
	t.Cleanup(func() { c.check(c.home.nd7("helper", "stop")) })
	var err error
	c.session, err = fakeSession(c.home, "nd7-one", filepath.Join(c.home.Home, "project"))
	c.check(err)
	t.Cleanup(c.session.kill)

	var tty *os.File
	c.pty, tty, err = pty.Open()
	c.check(err)
	defer tty.Close()
	c.cooked, err = term.GetState(int(tty.Fd()))
	c.check(err)
	c.cmd = exec.Command("bash", "-mc", script)
	c.cmd.Env, c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = c.home.command().Env, tty, tty, tty
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	c.check(c.cmd.Start())
	t.Cleanup(func() {
		// The terminal's session ends with its leader.
		_ = c.cmd.Process.Kill()
		_ = c.cmd.Wait()
		c.pty.Close()
	})
	go func() { _, _ = io.Copy(c, c.pty) }()
	return c
}

func (c *console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unread = append(c.unread, data...)
	return len(data), nil
}

func (c *console) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// expect waits for text, and reads up to its end.
func (c *console) expect(text string) {
	c.Helper()
	var seen string
	if !holdsSoon(func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		seen = string(c.unread)
		if _, rest, found := bytes.Cut(c.unread, []byte(text)); found {
			c.unread = rest
			return true
		}
		return false
	}) {
		c.Fatalf("%q never came in %q", text, seen)
	}
}

func (c *console) send(keys string) {
	c.Helper()
	_, err := c.pty.WriteString(keys)
	c.check(err)
}

// press types a key once the inbox has had time to listen again.
func (c *console) press(key string) {
	c.Helper()
	time.Sleep(700 * time.Millisecond)
	c.send(key)
}

// expectRestored waits for text that the shell prints while the terminal is as it was found.
func (c *console) expectRestored(text string) {
	c.Helper()
	c.expect("\x1b[?25h\x1b[?1049l")
	c.expect(text)
	if now, err := term.GetState(int(c.pty.Fd())); err != nil || !reflect.DeepEqual(now, c.cooked) {
		c.Fatalf("the terminal was left as %+v (%v)", now, err)
	}
}

func TestInboxAnswers(t *testing.T) {
	c := openConsole(t, `nd7 requests --watch; echo "status $?"; read`)
	c.expect("Nothing to answer")
	c.check(c.session.refuse(policy.Host, "cdn.example.com", ""))
	c.expect("claude, via npm wants to connect to cdn.example.com")
	c.press("\r")
	c.send("\x1b[200~a\x1b[201~")
	c.expect("Pasted text is ignored")

	c.check(c.home.killHelper())
	c.expect("Waiting for nd7-helper")
	c.expect("> 1. connect to cdn.example.com")
	c.press("2")
	c.expect("> 2. connect to *.example.com")
	c.press("t")
	c.expect("Allowed in session nd7-one for 10m: connect to *.example.com")
	if own := c.session.rules.Own(); len(own) != 1 || own[0].Rule.Target != "*.example.com" || own[0].Rule.Expires == 0 {
		t.Errorf("the session's rules are %+v", own)
	}
	if shown, err := c.home.command("show", "last").Output(); err != nil || !strings.Contains(string(shown), "by inbox") {
		t.Errorf("the record is %s (%v)", shown, err)
	}
	c.send("q")
	c.expectRestored("status 0")
}

func TestInboxResizesSuspendsAndIsInterrupted(t *testing.T) {
	c := openConsole(t, `nd7 requests --watch; echo suspended; read; fg; echo "status $?"; read`)
	c.check(c.session.refuse(policy.Write, "/srv/a-folder-with-a-long-name/and-a-file.txt", ""))
	c.expect("1. write /srv/a-folder-with-a-long-name/and-a-file.txt")
	c.check(pty.Setsize(c.pty, &pty.Winsize{Cols: 36, Rows: 8}))
	c.expect("> 1. write …long-name/and-a-file.txt")
	c.send("\x1a")
	c.expectRestored("suspended")
	c.send("\n")
	c.expect("> 1. write …long-name/and-a-file.txt")
	c.send("\x03")
	c.expectRestored("status 0")
}

func TestTerminalOutput(t *testing.T) {
	c := openConsole(t, `read; nd7 why /srv; NO_COLOR=1 nd7 why /srv; nd7 show last --json; read`)
	c.check(c.session.refuse(policy.Write, "/srv/\u202egnp.exe", ""))
	c.send("\n")
	c.expect("\x1b[31mdenied\x1b[0m in session")
	c.expect("\ndenied in session")
	c.expect(`"target":"/srv/\u202egnp.exe"`)
}
