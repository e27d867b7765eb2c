package agents

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"

	"nd7/helper/api"
)

// claudeErrands are its commands and flags that hold no conversation.
const claudeErrands = `-h --help -v --version accept-program agents attach auth auto-mode config doctor gateway import install kill
	login logout logs mcp migrate-installer plugin plugins purge respawn rm setup-token stop ultrareview update upgrade`

// claudeLaunch passes one --settings, since a second would replace the first.
// That flag outranks the project's settings, so they cannot switch the hooks off.
func claudeLaunch(l Launch) (Plan, error) {
	plan := Plan{Env: map[string]string{
		"CLAUDE_CODE_SHELL_PREFIX": claudePrefix(l.Exec),
		"CLAUDE_CODE_TMPDIR":       l.TempDir,
		// Its daemon may run outside the sandbox, and it cannot replace itself from inside.
		"CLAUDE_CODE_DISABLE_AGENT_VIEW": "1",
		"DISABLE_AUTOUPDATER":            "1",
		// Either would drop the hooks.
		"CLAUDE_CODE_SIMPLE":    "0",
		"CLAUDE_CODE_SAFE_MODE": "0",
	}}
	var own string
	for i := 0; i < len(l.Args); i++ {
		arg := l.Args[i]
		switch flag, value, joined := strings.Cut(arg, "="); {
		case arg == "--":
			plan.Args, i = append(plan.Args, l.Args[i:]...), len(l.Args)
		case flag == "--settings" && joined:
			own = value
		case arg == "--settings" && i+1 < len(l.Args):
			own, i = l.Args[i+1], i+1
		case arg == "--bare" || arg == "--safe-mode":
			plan.Args, plan.Unhooked = append(plan.Args, arg), "claude "+arg+" runs no hooks"
		case listed("--cloud --desktop", flag):
			plan.Args, plan.Unhooked = append(plan.Args, arg), "claude "+flag+" does its work elsewhere, outside the sandbox"
		default:
			plan.Args = append(plan.Args, arg)
		}
	}
	settings, err := claudeOwnSettings(own)
	var merged []byte
	if err == nil {
		layers := claudeLayers(l.Place, settings)
		plan.Env["ND7_SHELL_PREFIX"] = claudeOwnPrefix(l.Place, layers)
		if claudeHooksAreOff(layers) && plan.Unhooked == "" && !isClaudeErrand(l.Args) {
			plan.Notices = append(plan.Notices, "disableAllHooks is off for this run, since nd7 records by hooks; your other hooks run too, inside the sandbox")
		}
		merged, err = addToClaudeSettings(settings, l.ND7, plan.Env)
	}
	if err != nil {
		return plan, api.Failf("give claude a JSON object, or the path of a file that holds one", "cannot add to your --settings %.80q: %v", own, err)
	}
	if plan.Errand = isClaudeErrand(l.Args); !plan.Errand {
		plan.Wants = claudeWants(l)
	}
	// A file, since the user's settings may hold keys and anyone can list arguments.
	file := l.Dir + "/claude-settings.json"
	plan.Args = append([]string{"--settings", file}, plan.Args...)
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) { // left by the start before a restart
		return plan, err
	}
	return plan, os.WriteFile(file, merged, 0o400)
}

// claudePrefix is the program alone, since Claude Code starts an MCP server by the
// whole prefix as a file's name. For a command it would cut a name at its last " -".
func claudePrefix(exec string) string {
	if strings.Contains(exec, " -") {
		return exec + " -c"
	}
	return exec
}

func isClaudeErrand(args []string) bool {
	for first := true; len(args) > 0 && args[0] != "--"; {
		var flag string
		var words []string
		if flag, words, args = nextClaudeFlag(args); listed(claudeErrands, flag) || flag == "" && first && listed(claudeErrands, words[0]) {
			return true
		}
		first = first && flag != ""
	}
	return false
}

// claudeLayers returns the settings that Claude Code will load, of which a later one wins.
func claudeLayers(p Place, flagged object) []object {
	if p.Getenv == nil {
		return []object{flagged}
	}
	return []object{
		p.settings(claudeHome(p) + "/settings.json"),
		p.settings(p.Cwd + "/.claude/settings.json"), p.settings(p.Cwd + "/.claude/settings.local.json"), flagged,
	}
}

func claudeHooksAreOff(layers []object) (off bool) {
	for _, settings := range layers {
		if value := settings["disableAllHooks"]; value != nil {
			off = string(value) == "true"
		}
	}
	return off
}

// claudeOwnPrefix returns, as words for a shell, the prefix that would be in force but for nd7's.
func claudeOwnPrefix(p Place, layers []object) (prefix string) {
	const name = "CLAUDE_CODE_SHELL_PREFIX"
	if p.Getenv != nil {
		prefix = p.Getenv(name)
	}
	for _, settings := range layers {
		if env := settings.object("env"); env[name] != nil {
			prefix = env.text(name)
		}
	}
	// Claude Code takes all before the last " -" for the program's path.
	if i := strings.LastIndex(prefix, " -"); i > 0 {
		return shellWord(prefix[:i]) + prefix[i:]
	} else if prefix == "" {
		return ""
	}
	return shellWord(prefix)
}

func claudeOwnSettings(own string) (object, error) {
	data := []byte(own)
	var err error
	if own != "" && !strings.HasPrefix(strings.TrimSpace(own), "{") {
		if data, err = os.ReadFile(own); err != nil {
			return nil, err
		}
	}
	return parseSettings(data)
}

func addToClaudeSettings(settings object, nd7 string, env map[string]string) ([]byte, error) {
	settings["disableAllHooks"] = json.RawMessage("false")
	err := errors.Join(
		// Its own sandbox cannot start inside this one on macOS.
		settings.edit("sandbox", func(o object) error { o["enabled"] = json.RawMessage("false"); return nil }),
		settings.edit("env", func(o object) (err error) {
			for name, value := range env {
				if o[name], err = api.Marshal(value); err != nil {
					break
				}
			}
			return err
		}),
		settings.edit("hooks", func(o object) error { return addClaudeHooks(o, nd7) }),
	)
	if err != nil {
		return nil, err
	}
	return api.Marshal(settings)
}

func addClaudeHooks(hooks object, nd7 string) error {
	// With args there is no shell, and so no shell prefix and no quoting.
	type hook struct {
		Type      string   `json:"type"`
		Command   string   `json:"command"`
		Args      []string `json:"args"`
		OnFailure string   `json:"onFailure,omitempty"`
	}
	for event := range strings.FieldsSeq(claudeEvents) {
		h := hook{Type: "command", Command: nd7, Args: []string{"record"}}
		if event == "PreToolUse" {
			h.OnFailure = "block"
		}
		if err := appendTo(hooks, event, map[string][]hook{"hooks": {h}}); err != nil {
			return err
		}
	}
	return nil
}

// claudeWants reads the MCP servers of the user, of the project and of --mcp-config.
func claudeWants(l Launch) []Want {
	p := l.Place
	if p.Getenv == nil {
		return nil
	}
	var flagged []object
	strict := false
	for args := l.Args; len(args) > 0 && args[0] != "--"; {
		var flag string
		var words []string
		flag, words, args = nextClaudeFlag(args)
		if strict = strict || flag == "--strict-mcp-config"; flag != "--mcp-config" {
			continue
		}
		for _, word := range words {
			word = strings.TrimPrefix(word, flag+"=")
			if inline, err := parseSettings([]byte(word)); err == nil {
				flagged = append(flagged, inline)
			} else if word != flag {
				flagged = append(flagged, p.settings(p.abs(word)))
			}
		}
	}
	if strict {
		return p.wants(jsonServers(flagged...))
	}
	state := p.settings(p.folder("CLAUDE_CONFIG_DIR", p.Home) + "/.claude.json")
	return p.wants(jsonServers(append([]object{
		state, p.settings(p.Project + "/.mcp.json"), p.settings(p.Cwd + "/.mcp.json"), state.object("projects").object(p.Project),
	}, flagged...)...))
}
