package agents

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"nd7/helper/api"
)

const codexEvents = `SessionStart UserPromptSubmit PreToolUse PostToolUse PermissionRequest
	SubagentStart SubagentStop PreCompact Interrupt Stop SessionEnd`

// codexHookKey is the key under hooks.state of the first hook in an event's group of that number.
func codexHookKey(file, event string, group int) string {
	return fmt.Sprintf("%s:%s:%d:0", file, snakeCase(event), group)
}

// codexTrustHash is the trusted_hash of a hook that has only a type and a command,
// in a group with no matcher. Codex skips a hook without it, and says nothing.
func codexTrustHash(event, command string) string {
	timeout := 600
	if event == "SessionEnd" || event == "Interrupt" {
		timeout = 1
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil,
		`{"event_name":"%s","hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`, snakeCase(event), quoted(command), timeout)))
}

func snakeCase(name string) string {
	var b strings.Builder
	for i, c := range name {
		if i > 0 && unicode.IsUpper(c) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(c))
	}
	return b.String()
}

// codexHooks returns the table of hooks for this run: those of the user's own -c flags, and nd7's.
// Unless off is nil, it has the keys of the hooks that are to stay off, as all of those flags' are.
func codexHooks(own, off []string, command string) (string, error) {
	flagged, err := parseTOML([]byte(strings.Join(own, "\n")))
	if err != nil {
		return "", err
	}
	hooks := flagged.object("hooks")
	if off != nil {
		hooks = object{}
	}
	for _, key := range off {
		err = cmp.Or(err, hooks.put(json.RawMessage(`{"enabled":false}`), "state", key))
	}
	for event := range strings.FieldsSeq(codexEvents) {
		var groups []json.RawMessage
		_ = json.Unmarshal(hooks[event], &groups) // appendTo says so if it is no list
		trust := json.RawMessage(`{"enabled":true,"trusted_hash":` + quoted(codexTrustHash(event, command)) + "}")
		err = cmp.Or(err, hooks.put(trust, "state", codexHookKey("/<session-flags>/config.toml", event, len(groups))),
			appendTo(hooks, event, json.RawMessage(`{"hooks":[{"type":"command","command":`+quoted(command)+"}]}")))
	}
	table, marshalErr := api.Marshal(hooks)
	return inlineTOML(table), cmp.Or(err, marshalErr)
}

// inlineTOML respells compact JSON with no null in it, which differs only in what follows a key.
func inlineTOML(value []byte) string {
	out := slices.Clone(value)
	for i, inText := 0, false; i < len(out); i++ {
		switch c := out[i]; {
		case c == '\\':
			i++
		case c == '"':
			inText = !inText
		case c == ':' && !inText:
			out[i] = '='
		}
	}
	return string(out)
}

// codexHooksKeptOff returns the keys of the hooks that the user trusts if they have
// switched hooks off, which nd7 must undo for its own. Otherwise it returns nil.
func codexHooksKeptOff(layers []object, flags []string) []string {
	for _, flag := range flags {
		if layer, err := parseTOML([]byte(flag)); err == nil {
			layers = append(slices.Clip(layers), layer)
		}
	}
	on, keys := "true", []string{}
	for _, layer := range layers {
		on = cmp.Or(string(layer.object("features")["hooks"]), on)
		keys = slices.AppendSeq(keys, maps.Keys(layer.object("hooks").object("state")))
	}
	if on != "false" {
		return nil
	}
	return keys
}
