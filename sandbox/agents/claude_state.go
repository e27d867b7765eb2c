package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"nd7/helper/api"
)

// claudeCodeKeys make a later run start a program, or let it do so unasked. So
// does any key that ends in Helper or Command, but for tallies such as tipsHistoryByCommand.
const claudeCodeKeys = `mcpServers enabledMcpjsonServers enableAllProjectMcpServers allowedTools permissions env hooks
	statusLine fileSuggestion awsAuthRefresh awsCredentialExport gcpAuthRefresh enabledPlugins enabledMcpServers
	remoteControlAtStartup replBridgeEnabled __proto__`

const claudeTrust = "hasTrustDialogAccepted"

// checkClaudeState lets Claude Code save ~/.claude.json as long as nothing
// changes that would make a later run start a program or trust another folder.
func checkClaudeState(p Place, before, after []byte) error {
	_, changed, err := undoClaudeCode(p, before, after)
	if err == nil && len(changed) > 0 {
		err = fmt.Errorf("it changes %.300s", changed[0])
	}
	return err
}

func takeBackClaudeState(p Place, before, after []byte) ([]byte, error) {
	state, changed, err := undoClaudeCode(p, before, after)
	if err != nil {
		return nil, err
	}
	if len(changed) == 0 {
		return after, nil
	}
	var out bytes.Buffer
	compact, err := api.Marshal(state)
	if err == nil {
		err = json.Indent(&out, compact, "", "  ")
	}
	return out.Bytes(), err
}

// undoClaudeCode returns after with the keys that run code as they were before,
// and the names of those that it had to put back.
func undoClaudeCode(p Place, before, after []byte) (state object, changed []string, err error) {
	old, _ := parseObject(before) // a damaged file has nothing to keep
	if state, err = parseObject(after); err != nil {
		return nil, nil, fmt.Errorf("the new content cannot be read: %w", err)
	}
	changed = state.restore(old, runsCode)

	oldProjects, _ := parseObject(old["projects"])
	projects, err := parseObject(state["projects"])
	if err != nil {
		return nil, nil, fmt.Errorf("projects: %w", err)
	}
	changed = append(changed, projects.restore(oldProjects, func(dir string) bool { return dir == "__proto__" })...)
	for _, dir := range keysOf(oldProjects, projects) {
		if bytes.Equal(oldProjects[dir], projects[dir]) {
			continue
		}
		old, _ := parseObject(oldProjects[dir])
		now, err := parseObject(projects[dir])
		if err != nil {
			return nil, nil, fmt.Errorf("the entry for %.200s: %w", dir, err)
		}
		gainsTrust := !p.holds(dir) && setting(claudeTrust, old[claudeTrust]) == ""
		widens := func(key string) bool {
			return runsCode(key) || key == claudeTrust && gainsTrust || key == "disabledMcpServers" && losesItem(old[key], now[key])
		}
		for _, key := range now.restore(old, widens) {
			changed = append(changed, key+" for "+dir)
			if projects[dir], err = api.Marshal(now); err != nil {
				return nil, nil, err
			}
		}
	}
	if len(changed) > 0 && len(projects)+len(state["projects"]) > 0 {
		state["projects"], err = api.Marshal(projects)
	}
	return state, changed, err
}

func runsCode(key string) bool {
	return strings.HasSuffix(key, "Helper") || strings.HasSuffix(key, "Command") && !strings.HasSuffix(key, "ByCommand") ||
		listed(claudeCodeKeys, key)
}

// losesItem reports whether a list of names lacks one that it had.
func losesItem(before, after json.RawMessage) bool {
	var old, now []string
	_, _ = json.Unmarshal(before, &old), json.Unmarshal(after, &now) // what is no such list has none
	return slices.ContainsFunc(old, func(name string) bool { return !slices.Contains(now, name) })
}

// restore gives the chosen members the values that they have in old, and
// returns the keys of those that differed.
func (o object) restore(old object, chosen func(key string) bool) (changed []string) {
	for _, key := range keysOf(old, o) {
		if bytes.Equal(old[key], o[key]) || !chosen(key) || setting(key, old[key]) == setting(key, o[key]) {
			continue
		}
		changed = append(changed, key)
		if delete(o, key); old[key] != nil {
			o[key] = old[key]
		}
	}
	return changed
}

// tokens spells a value so that layout does not count.
func tokens(value json.RawMessage) string {
	var b strings.Builder
	dec := json.NewDecoder(bytes.NewReader(value))
	dec.UseNumber() // 1e999 is no float64, and would end the reading
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		if text, ok := token.(string); ok {
			token = fmt.Sprintf("%q", text)
		}
		fmt.Fprintf(&b, "%v,", token)
	}
	return b.String()
}

// setting is tokens, but "" for a value that means the same as none.
func setting(key string, value json.RawMessage) string {
	text := tokens(value)
	// Where JavaScript expects true or false, it takes an empty list for true.
	isSwitch := listed(claudeTrust+" enableAllProjectMcpServers remoteControlAtStartup replBridgeEnabled", key)
	if listed(`<nil>, false, "",`, text) || !isSwitch && listed("{,}, [,],", text) {
		return ""
	}
	return text
}
