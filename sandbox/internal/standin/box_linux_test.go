package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nd7/helper/api"
)

// patience bounds each wait. Only a failing test uses it up.
const patience = 30 * time.Second

// A box is a scratch home with ~/project, a repository, and the folder ~/outside.
type box struct {
	*testing.T
	home string
	env  []string
}

// newBox takes the stand-ins' settings, such as log=lossy.
func newBox(t *testing.T, settings ...string) *box {
	t.Parallel()
	home, err := os.MkdirTemp(suitePath(""), "home")
	b := &box{t, home, []string{"HOME=" + home, "PATH=" + suitePath("bin") + ":" + suitePath("system") + ":/usr/bin:/bin", "SHELL=/bin/bash", "GIT_CONFIG_NOSYSTEM=1"}}
	b.check(err)
	b.write("~/.gitconfig", "[user]\nname = dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n")
	b.write("~/project/README", "hello\n")
	b.write("~/outside/file", "precious\n")
	b.write("~/.ssh/id", "secret\n")
	b.sh("git init -q && git add . && git commit -qm first")
	t.Cleanup(func() { b.try("nd7 helper stop") })
	probed.once.Do(func() {
		b.sh("nd7 run true; nd7 helper stop")
		probed.stamp = b.read(stampFile)
		b.sh("rm -rf ~/.local ~/.cache")
	})
	b.write(stampFile, probed.stamp)
	for _, s := range settings {
		b.env = append(b.env, "STANDIN_"+s)
	}
	return b
}

func (b *box) path(name string) string { return strings.ReplaceAll(name, "~", b.home) }

func (b *box) write(name, content string) {
	b.Helper()
	b.check(os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
	b.check(os.WriteFile(b.path(name), []byte(content), 0o600))
}

// read gives "" for a file that is absent.
func (b *box) read(name string) string {
	data, _ := os.ReadFile(b.path(name))
	return string(data)
}

func (b *box) command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/bash", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = b.path("~/project"), b.env, time.Second
	return cmd
}

// try runs a script outside any session.
func (b *box) try(script string) (output string, status int) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := b.command(ctx, script)
	said, _ := cmd.CombinedOutput() // the status tells
	return strings.TrimSpace(string(said)), cmd.ProcessState.ExitCode()
}

func (b *box) exits(want int, script string) string {
	b.Helper()
	output, status := b.try(script)
	if status != want {
		b.Fatalf("%s\ngave status %d, not %d:\n%s", script, status, want, output)
	}
	return output
}

func (b *box) sh(script string) string {
	b.Helper()
	return b.exits(0, script)
}

func decode[T any](b *box, text string) (value T) {
	b.Helper()
	b.check(json.Unmarshal([]byte(text), &value))
	return value
}

func (b *box) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *box) equal(got, want string) {
	b.Helper()
	if got != want {
		b.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (b *box) contains(text string, parts ...string) {
	b.Helper()
	for _, part := range parts {
		if !strings.Contains(text, b.path(part)) {
			b.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (b *box) eventually(what string, holds func() bool) {
	b.Helper()
	for start := time.Now(); !holds(); time.Sleep(20*time.Millisecond + time.Since(start)/4) { // most looks start programs
		if time.Since(start) > patience {
			b.Fatalf("waited in vain for %s", what)
		}
	}
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// requests lists the inbox as "KIND TARGET, ...", sorted, with ~ for the home.
func (b *box) requests() string {
	b.Helper()
	var all []string
	for _, r := range decode[[]api.Request](b, b.sh("nd7 requests --json")) {
		all = append(all, fmt.Sprint(r.Kind, " ", strings.ReplaceAll(r.Target, b.home, "~")))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

// routes returns the sources of the denials of target in the last session's record.
func (b *box) routes(target string) (sources []string) {
	b.Helper()
	for line := range strings.Lines(b.sh("nd7 show last --json")) {
		f := decode[struct {
			Kind, Source string
			Body         struct{ Target string }
		}](b, line)
		if f.Kind == "denial" && f.Body.Target == b.path(target) {
			sources = append(sources, f.Source)
		}
	}
	return sources
}

func (b *box) awaitRoute(target, source string) {
	b.Helper()
	b.eventually(source+" to report "+target, func() bool { return slices.Contains(b.routes(target), source) })
}

// A session is nd7 run around the fake agent.
type session struct {
	*box
	id       string
	run      *exec.Cmd
	steps    *os.File
	outcomes *os.File
	replies  *json.Decoder
}

const stampFile = "~/.local/state/nd7/probed"

// probed holds the stamp of one box's probes, which spares the others theirs.
var probed struct {
	once  sync.Once
	stamp string
}

// start begins a session. When the test ends so does the session, and its chain must verify.
func (b *box) start(flags string) *session {
	b.Helper()
	s := &session{box: b, run: b.command(context.Background(), "exec nd7 run "+flags+" -- claude --model m 'a prompt' 2>~/stderr")}
	stdin, steps, err := os.Pipe()
	b.check(err)
	outcomes, stdout, err := os.Pipe()
	b.check(err)
	s.run.Stdin, s.run.Stdout, s.steps, s.outcomes, s.replies = stdin, stdout, steps, outcomes, json.NewDecoder(outcomes)
	b.check(s.run.Start())
	stdin.Close()
	stdout.Close()
	b.Cleanup(func() {
		s.end()
		b.sh("nd7 verify --all")
	})
	b.contains(s.next().Told, "nd7 sandbox")
	s.id = s.ok(own("echo $ND7_SESSION")).Output
	return s
}

func (s *session) end() {
	s.steps.Close()
	defer time.AfterFunc(patience, func() { _ = s.run.Process.Kill() }).Stop()
	_ = s.run.Wait() // the caller may look at the status
}

func (s *session) next() (o outcome) {
	s.Helper()
	s.check(s.outcomes.SetReadDeadline(time.Now().Add(patience)))
	if err := s.replies.Decode(&o); err != nil {
		s.Fatalf("no word from the agent: %v\n%s", err, s.read("~/stderr"))
	}
	return o
}

func (s *session) do(st step) outcome {
	s.Helper()
	st.Path = s.path(st.Path)
	s.check(json.NewEncoder(s.steps).Encode(st))
	return s.next()
}

func (s *session) ok(st step) outcome {
	s.Helper()
	o := s.do(st)
	if o.Failed {
		s.Fatalf("%+v failed:\n%s", st, o.Output)
	}
	return o
}

// refused is for what the profile must refuse.
func (s *session) refused(st step) outcome {
	s.Helper()
	o := s.do(st)
	if !o.Failed || !strings.Contains(strings.ToLower(o.Output), "operation not permitted") {
		s.Errorf("%+v was not refused:\n%s", st, o.Output)
	}
	return o
}

func bash(command string) step { return step{Tool: "Bash", Command: command} }
func own(command string) step  { return step{Tool: "Own", Command: command} }

func write(file, content string) step { return step{Tool: "Write", Path: file, Content: content} }
