package timeline

import (
	"encoding/json"
	"slices"
	"strings"

	"nd7/chain"
	"nd7/cmd/nd7/internal/out"
	"nd7/helper/safetext"
)

// A payload is what an agent's hook said. It is no struct because those match
// names in any letter case, and a "COMMAND" would then hide the "command".
type payload map[string]json.RawMessage

// text returns the first of the named members that is a string with something in it.
func (p payload) text(names ...string) string {
	for _, name := range names {
		if s := decode[string](p[name]); s != "" {
			return s
		}
	}
	return ""
}

func (t *Timeline) claim(f chain.Frame) entry {
	p := decode[payload](f.Body)
	agent := t.short(strings.TrimPrefix(f.Source, "intent:"))
	switch f.Kind {
	case chain.KindSessionStart:
		return entry{label: "start", text: noted(join(" in ", agent, t.short(p.text("cwd"))), t.short(p.text("source", "reason")))}
	case chain.KindSessionEnd:
		return entry{label: "end", text: noted(agent, t.short(p.text("reason")))}
	case chain.KindPrompt:
		return entry{ink: out.Bold, label: "prompt", text: t.short(p.text("prompt", "text"))}
	case chain.KindToolCall:
		return entry{label: "tool", text: t.call(p)}
	case chain.KindToolResult:
		return t.result(p)
	case chain.KindTurnEnd:
		return entry{label: "turn end", text: noted(t.short(p.text("last_assistant_message", "prompt_response")), t.short(p.text("error")))}
	case chain.KindHook:
		return t.hook(p)
	}
	return t.other(f)
}

// call shows a tool's name and the part of its input that says most.
func (t *Timeline) call(p payload) string {
	input := decode[payload](p["tool_input"])
	gist := input.text("command", "file_path", "notebook_path", "url", "pattern", "query", "path", "subject", "description")
	if gist == "" && len(input) > 0 {
		gist = string(p["tool_input"])
	}
	return join(": ", toolName(p), t.short(gist))
}

func toolName(p payload) string { return safetext.Short(p.text("tool_name"), 60) }

func (t *Timeline) result(p payload) entry {
	if problem := p.text("error"); problem != "" || string(p["ok"]) == "false" {
		return entry{ink: out.Yellow, label: "failed", text: join(": ", toolName(p), t.short(problem))}
	}
	output := p.text("tool_response")
	if output == "" {
		output = decode[payload](p["tool_response"]).text("stdout", "stderr", "returnDisplay")
	}
	return entry{label: "result", text: join(": ", toolName(p), t.Out.Prose(safetext.Short(strings.TrimSpace(output), textLimit/2)))}
}

func (t *Timeline) hook(p payload) entry {
	name := p.text("hook_event_name")
	gist := t.call(p)
	if gist == "" {
		gist = t.short(p.text("message", "error", "file_path", "new_cwd", "to_model", "task_subject", "agent_type", "prompt", "delta", "reason", "trigger"))
	}
	e := entry{label: "hook", text: join(": ", safetext.Short(name, 40), gist)}
	// These come many to a turn, and say little that other frames do not.
	bulk := []string{
		"MessageDisplay", "PostToolBatch", "InstructionsLoaded", "FileChanged", "CwdChanged",
		"PreModelRequest", "BeforeModel", "AfterModel", "BeforeToolSelection",
	}
	if slices.Contains(bulk, name) {
		e.fold = &t.hooks
	}
	return e
}
