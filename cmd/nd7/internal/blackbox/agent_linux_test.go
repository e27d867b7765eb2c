package blackbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const dummyKey = "sk-dummy"

// A realAgent is Claude Code, Codex or Gemini CLI in a box, with a scripted model.
type realAgent struct {
	*box
	*model
	name, file string
	line       string // starts it in a session
	task       string // the arguments that run a task to its end
}

// newAgent takes the copy that scripts/test installs, or such as ND7_TEST_CLAUDE,
// and never one on PATH, which is the developer's own and of any version.
func newAgent(t testing.TB, name, task string) realAgent {
	b := newBox(t)
	file, err := filepath.Abs(cmp.Or(os.Getenv("ND7_TEST_"+strings.ToUpper(name)), module+"/.build/npm/node_modules/.bin/"+name))
	b.check(err)
	if _, err := os.Stat(file); err != nil {
		lacking(t, file)
	}
	m := b.newModel()
	return realAgent{b, m, name, file, "nd7 run --port " + m.port + " -- " + quote(file), task}
}

func newClaude(t testing.TB) realAgent {
	a := newAgent(t, "claude", "-p 'do the task'")
	a.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:"+a.port)
	a.setenv("ANTHROPIC_API_KEY", dummyKey)
	a.line += " --permission-mode default --allowedTools=Bash,Write,Edit,Read,mcp__demo"
	return a
}

func newCodex(t *testing.T) realAgent {
	a := newAgent(t, "codex", "exec 'do the task'")
	a.needNode()
	a.setenv("OPENAI_API_KEY", dummyKey)
	a.write("~/.codex/config.toml", a.codexConfig(""))
	return a
}

// codexConfig is a config.toml that leads to the model, with more settings.
func (a realAgent) codexConfig(more string) string {
	return fmt.Sprintf("model_provider = 'mock'\nmodel_providers.mock = {name = 'mock', base_url = 'http://127.0.0.1:%s/v1', env_key = 'OPENAI_API_KEY'}\n%s\n", a.port, more)
}

func newGemini(t *testing.T) realAgent {
	a := newAgent(t, "gemini", "--skip-trust -p 'do the task'")
	a.needNode()
	a.setenv("GEMINI_API_KEY", dummyKey)
	a.setenv("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1:"+a.port)
	a.line += " -m gemini-2.5-pro --yolo"
	a.write("~/.gemini/settings.json", geminiSettings(""))
	return a
}

func geminiSettings(more string) string {
	return `{` + more + `"security": {"auth": {"selectedType": "gemini-api-key"}}}`
}

// needNode takes the node of whoever runs the tests, since the system's may be too old.
func (b *box) needNode() {
	if node, err := exec.LookPath("node"); err == nil {
		_ = os.Symlink(node, suitePath("tools/node")) // another test may have made it
	}
	b.need("node")
}

// patiently is eventually for what takes an agent seconds of work.
func (b *box) patiently(what string, holds func() bool) {
	b.Helper()
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 3*patience {
			b.Fatalf("waited in vain for %s", what)
		}
	}
}

// outlast waits for an agent's process to end well.
func (a realAgent) outlast(run *process) result {
	a.Helper()
	a.patiently("the agent to end", func() bool { return !run.running() })
	return a.exits(0, run.wait())
}

// unconfined returns the agent as it is started without nd7.
func (a realAgent) unconfined() realAgent {
	_, a.line, _ = strings.Cut(a.line, " -- ")
	return a
}

// do runs a task to its end, and checks that each of its steps is in the record, once.
func (a realAgent) do(flags string, steps ...step) result {
	a.Helper()
	a.plan(steps...)
	r := a.outlast(a.spawn(a.line + " " + a.task + " " + flags))
	a.contains(r.stdout, finished)
	a.sh("nd7 verify last")
	var planned, recorded []string
	for _, s := range steps {
		planned = append(planned, s.toolOf(a.name))
	}
	for _, f := range a.frames("last", "tool_call") {
		recorded = append(recorded, f.Body.ToolName)
	}
	a.equal(fmt.Sprint(recorded), fmt.Sprint(planned))
	return r
}

// commanded checks that a command went through nd7-exec.
func (a realAgent) commanded(text string) {
	a.Helper()
	var all strings.Builder
	for _, f := range a.frames("last", "command") {
		all.Write(f.Body.Command)
	}
	a.contains(all.String(), text)
}

func (a realAgent) fileStep(tool, name string, more ...string) step {
	s := step{tool, map[string]string{"file_path": a.path(name)}}
	for pair := range slices.Chunk(more, 2) {
		s.input[pair[0]] = pair[1]
	}
	return s
}

// linkToDotfiles makes a file of settings a link to one of its name in ~/dotfiles.
func (b *box) linkToDotfiles(name, content string) {
	target := b.path("~/dotfiles/" + filepath.Base(name))
	b.write(target, content)
	b.sh(fmt.Sprintf("mkdir -p %s; ln -sf %s %s", quote(filepath.Dir(b.path(name))), quote(target), quote(b.path(name))))
}

// raised lists, sorted and with ~ for the home, what the user heard of in the last session.
func (b *box) raised() string {
	b.Helper()
	var all []string
	for _, f := range b.frames("last", "denial") {
		if !f.Body.Quiet {
			all = append(all, strings.Replace(f.Body.Target, b.home, "~", 1))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}
