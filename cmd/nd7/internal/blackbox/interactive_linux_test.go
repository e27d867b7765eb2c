package blackbox

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// mcpServer has one tool, which says in which session it runs.
const mcpServer = `
import json, os, sys
for line in sys.stdin:
    call = json.loads(line)
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "demo", "version": "1"}},
            "tools/list": {"tools": [{"name": "ping", "description": "ping", "inputSchema": {"type": "object", "properties": {}}}]},
            "tools/call": {"content": [{"type": "text", "text": "pong from " + os.environ["ND7_SESSION"]}]},
        }.get(call["method"], {})}), flush=True)
`

const mcpServers = `"mcpServers": {"demo": {"command": "python3", "args": ["server.py"]}},`

// An interactive is what differs between the agents' terminal interfaces.
type interactive struct {
	realAgent
	*terminal
	// ready is on the screen when it takes a prompt, and interrupted after Ctrl-C.
	ready, interrupted string
	ping, background   step
}

const lingering = "exec probe linger lock"

func TestClaudeInteractive(t *testing.T) {
	c := newClaude(t)
	c.write("~/.claude.json", fmt.Sprintf(`{%s "hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]}}`, mcpServers, dummyKey))
	i := interactive{
		realAgent: c, ready: "shortcuts", interrupted: "Interrupted",
		ping: step{tool: "mcp__demo__ping"}, background: step{"Bash", map[string]string{"command": lingering, "run_in_background": "true"}},
	}
	i.begin("folder?", "\x1b[B", "\r")
	i.say("/model sonnet")
	i.settle("EACCES")
	settings := c.awaitRequest(c.path("~/.claude/settings.json"))
	c.sh("nd7 approve " + settings.ID)
	i.say("/model haiku")
	c.patiently("the model to be saved", func() bool { return strings.Contains(c.read("~/.claude/settings.json"), "haiku") })
	i.work()
	i.quit("~/.claude/settings.json")
	c.contains(c.read("~/.claude.json"), `"hasTrustDialogAccepted": true`)
}

func TestCodexInteractive(t *testing.T) {
	long(t)
	c := newCodex(t)
	c.linkToDotfiles("~/.codex/config.toml", c.codexConfig("mcp_servers.demo = {command = 'python3', args = ['server.py'], default_tools_approval_mode = 'approve'}"))
	i := interactive{
		realAgent: c, ready: "shortcuts", interrupted: "nterrupted",
		ping: step{tool: "mcp__demo/ping"}, background: step{"exec_command", map[string]string{"cmd": lingering, "yield_time_ms": "250"}},
	}
	i.begin("continue", "\r")
	i.work()
	i.quit("")
	c.contains(c.read("~/dotfiles/config.toml"), `trust_level = "trusted"`)
}

func TestGeminiInteractive(t *testing.T) {
	long(t)
	g := newGemini(t)
	g.write("~/.gemini/settings.json", geminiSettings(mcpServers))
	g.write("~/.gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, g.dir)) // or it starts twice
	i := interactive{
		realAgent: g, ready: "Type your", interrupted: "ancelled",
		ping: step{tool: "mcp_demo_ping"}, background: step{"Bash", map[string]string{"command": lingering, "is_background": "true"}},
	}
	i.begin("")
	i.work()
	i.say("/model set gemini-2.5-flash --persist")
	g.patiently("the model to be saved", func() bool { return strings.Contains(g.read("~/.gemini/settings.json"), "gemini-2.5-flash") })
	i.quit("")
}

func (i *interactive) await(text string) {
	i.realAgent.patiently(text+" in the terminal", func() bool { return strings.Contains(i.screen.String()[i.seen:], text) })
}

// settle waits for a text, and then for the screen to rest. An agent takes
// keys that follow each other at once for a paste, and drops those that come too early.
func (i *interactive) settle(text string) {
	term := i.terminal
	i.await(text)
	for start, shown := time.Now(), -1; shown != term.seen && time.Since(start) < 2*time.Second; term.seen = len(term.screen.String()) {
		shown = term.seen
		time.Sleep(300 * time.Millisecond)
	}
}

// begin starts the agent, answers its question of trust, and tries the window's size and job control.
func (i *interactive) begin(question string, answer ...string) {
	a := i.realAgent
	a.need("python3")
	a.write("server.py", mcpServer)
	i.terminal = a.newTerminal()
	i.enter(a.line)
	for _, key := range answer {
		i.settle(question)
		i.press(key)
		question = ""
	}
	i.settle(i.ready)

	i.resize(30, 90)
	rule := regexp.MustCompile(`[^─]─{80,90}[^─]`)
	a.patiently("a line across the narrower window", func() bool { return rule.MatchString(i.screen.String()[i.seen:]) })
	i.settle("")
	if i.press(ctrlZ); a.name == "gemini" { // which asks for a second
		time.Sleep(100 * time.Millisecond)
		i.press(ctrlZ)
	}
	i.await("Stopped")
	i.expect("Stopped", prompt)
	i.enter("nd7 sessions")
	i.expect(a.name, prompt)
	i.enter("fg")
	i.settle("─")
}

func (i *interactive) say(line string) {
	i.realAgent.Helper()
	i.settle("")
	i.press(line)
	i.settle(line[len(line)-1:])
	i.press("\r")
}

// work has the agent call its MCP server, leave a task in the background, and be interrupted in another.
func (i *interactive) work() {
	a := i.realAgent
	a.plan(bash("touch made"), i.ping, i.background)
	i.say("do the task")
	i.settle(finished)
	a.patiently("the background task", func() bool { return a.lingers("lock") })
	a.contains(a.told(), "do the task", "pong from nd7-")
	a.commanded("touch made")

	a.plan(bash("exec probe linger other"))
	i.say("wait a while")
	a.patiently("the long command", func() bool { return a.lingers("other") })
	i.press(ctrlC)
	i.settle(i.interrupted)
}

// quit ends the agent, and checks what the user has been asked for.
func (i *interactive) quit(raised string) {
	a := i.realAgent
	a.patiently("Ctrl-C to end it", func() bool {
		i.press(ctrlC)
		time.Sleep(250 * time.Millisecond)
		return strings.Contains(i.screen.String()[i.seen:], prompt)
	})
	a.eventually("its tasks to end", func() bool { return !a.lingers("lock") && !a.lingers("other") })
	a.sh("test -e made; nd7 verify last")
	if got := a.raised(); got != raised {
		a.Errorf("it raised %q, not %q:\n%s", got, raised, a.sh("nd7 show last | grep denied"))
	}
	a.equal(fmt.Sprint(a.frames("last", "gap")), "[]")
}
