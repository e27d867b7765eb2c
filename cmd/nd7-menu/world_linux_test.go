package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
)

// patience is for a machine that is busy with every other test.
const patience = 90 * time.Second

const version = "v1.5.0"

var bin string

func TestMain(m *testing.M) {
	bin = must(os.MkdirTemp("", "nd7 menu "))
	defer os.RemoveAll(bin)
	m.Run()
}

func build(dir, version string, programs ...string) error {
	args := append([]string{"build", "-ldflags", "-s -w -X nd7/helper/api.version=" + version, "-o", dir + "/"}, programs...)
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

var buildAll = sync.OnceValue(func() error { return build(bin, version, ".", "../nd7", "../nd7-exec", "../nd7-helper") })

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A world is a scratch home with a session bus of its own.
type world struct {
	testing.TB
	dirs paths.Dirs
	env  []string
	bus  *dbus.Conn
	app  *exec.Cmd
}

const busConfig = `<busconfig><type>session</type><listen>unix:abstract=%s</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

func newWorld(t testing.TB) *world {
	w := &world{TB: t}
	w.need("dbus-daemon", "bash")
	w.check(buildAll())
	home := must(os.MkdirTemp("", "nd7-home-"))
	t.Cleanup(func() { os.RemoveAll(home) })
	w.dirs = paths.Under(home)
	w.env = []string{"HOME=" + home, "PATH=" + w.mkdir("stand-ins") + ":" + bin + ":/usr/bin:/bin", "XDG_RUNTIME_DIR=" + w.mkdir("run"), "LANG=C.UTF-8"}
	t.Cleanup(func() {
		if helper, err := client.Dial(context.Background(), w.dirs); err == nil {
			_ = helper.Shutdown(context.Background())
			helper.Close()
		}
		if t.Failed() {
			t.Logf("the app said: %s", w.read("log/nd7-menu"))
		}
	})
	config := w.write("bus.conf", fmt.Sprintf(busConfig, filepath.Base(home)))
	address := w.firstLine(w.command("dbus-daemon", "--nofork", "--print-address", "--config-file="+config))
	w.env = append(w.env, "DBUS_SESSION_BUS_ADDRESS="+address)
	w.bus = w.dial()
	return w
}

func (w *world) dial() *dbus.Conn {
	conn := must(dbus.Connect("unix:abstract=" + filepath.Base(w.dirs.Home)))
	w.Cleanup(func() { conn.Close() })
	return conn
}

func (w *world) need(tools ...string) {
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "" {
			w.Fatalf("%v; see scripts/packages.debian", err)
		} else if err != nil {
			w.Skip(err)
		}
	}
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.dirs.Home, name) }

func (w *world) mkdir(name string) string {
	w.check(os.MkdirAll(w.path(name), 0o700))
	return w.path(name)
}

func (w *world) write(name, content string) string {
	w.mkdir(filepath.Dir(name))
	w.check(os.WriteFile(w.path(name), []byte(content), 0o600))
	return w.path(name)
}

func (w *world) read(name string) string {
	content, _ := os.ReadFile(w.path(name))
	return string(content)
}

func (w *world) command(program string, args ...string) *exec.Cmd {
	if strings.HasPrefix(program, "nd7") {
		program = filepath.Join(bin, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Dir = w.env, w.dirs.Home
	return cmd
}

func (w *world) run(program string, args ...string) string {
	w.Helper()
	out, err := w.command(program, args...).CombinedOutput()
	if err != nil {
		w.Fatalf("%s %q: %v: %s", program, args, err, out)
	}
	return string(out)
}

// start runs a program until the test ends, with its stderr in log/.
func (w *world) start(cmd *exec.Cmd) *exec.Cmd {
	log := must(os.OpenFile(filepath.Join(w.mkdir("log"), filepath.Base(cmd.Path)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	defer log.Close()
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	w.check(cmd.Start())
	w.Cleanup(func() { stop(cmd) })
	return cmd
}

func stop(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
}

func (w *world) firstLine(cmd *exec.Cmd) string {
	out := must(cmd.StdoutPipe())
	w.start(cmd)
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		w.Fatalf("%s: %v: %s", cmd.Path, err, w.read("log/"+filepath.Base(cmd.Path)))
	}
	return strings.TrimSpace(line)
}

// within reports whether a condition came true in time.
func within(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (w *world) await(what string, done func() bool) {
	w.Helper()
	if !within(patience, done) {
		w.Fatalf("gave up waiting for %s; the menu is:\n%s", what, w.menu())
	}
}

func (w *world) startApp() {
	w.app = w.start(w.command("nd7-menu"))
	w.await("the app to reach the helper", func() bool { return w.shows("Sessions") || w.shows("session") })
	w.await("the app to connect", func() bool { return !w.shows("Connecting") })
}

func (w *world) status() (status api.HelperStatus) {
	if helper, err := client.Dial(w.Context(), w.dirs); err == nil {
		defer helper.Close()
		status, _ = helper.Status(w.Context())
	}
	return status
}

// A shell is a real session, which runs the commands that it is sent.
type shell struct {
	w   *world
	id  string
	in  io.WriteCloser
	out *bufio.Reader
}

func (w *world) session(project string) *shell { return w.nd7Run(project, "bash", "--norc") }

// agent runs a shell that nd7 takes for Claude Code.
func (w *world) agent(project string, flags ...string) *shell {
	program := w.write("stand-ins/claude", "#!/bin/sh\nexec bash --norc\n")
	w.check(os.Chmod(program, 0o700))
	return w.nd7Run(project, append(flags, program)...)
}

func (w *world) nd7Run(project string, args ...string) *shell {
	cmd := w.command("nd7", append([]string{"run"}, args...)...)
	cmd.Dir = w.mkdir("src/" + project)
	s := &shell{w: w, in: must(cmd.StdinPipe()), out: bufio.NewReader(must(cmd.StdoutPipe()))}
	w.start(cmd)
	w.Cleanup(func() { s.in.Close() })
	s.send(`echo "$ND7_SESSION"`)
	s.id = s.line()
	return s
}

func (s *shell) send(command string) { must(fmt.Fprintln(s.in, command)) }

func (s *shell) line() string {
	line, err := s.out.ReadString('\n')
	if err != nil {
		s.w.Fatalf("the session has ended: %s", s.w.read("log/nd7"))
	}
	return strings.TrimSpace(line)
}

// begin starts a command, and returns a function that waits to see whether it succeeded.
func (s *shell) begin(command string) func() bool {
	s.send("{ " + command + "; } >/dev/null 2>&1 </dev/null; echo $?")
	return func() bool { return s.line() == "0" }
}

func (s *shell) can(command string) bool { return s.begin(command)() }

func (s *shell) mustFail(command string) {
	s.w.Helper()
	if s.can(command) {
		s.w.Fatalf("the sandbox allowed: %s", command)
	}
}

func (s *shell) mustWork(command string) {
	s.w.Helper()
	if !s.can(command) {
		s.w.Fatalf("it failed: %s", command)
	}
}

func (s *shell) record() string { return s.w.run("nd7", "show", "--json", s.id) }
