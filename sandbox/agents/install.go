package agents

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"

	"nd7/sandbox/internal/realpath"
)

// installedFlag marks a hook as nd7 init's, both to nd7 record and to a later nd7 init.
const installedFlag = "--installed"

// An Installer puts the recording hooks in one agent's own settings.
type Installer struct {
	Agent string
	// File holds the hooks.
	File string

	events string
	// hook returns the JSON of the one hook that each event gets.
	hook func(nd7 string) string
	// offSwitch is the path of a setting, and then the value by which it stops all hooks.
	offSwitch []string
	// rejects, if set, reports whether the agent would pass over a file that nd7 can read.
	rejects func(data []byte) bool
	caveat  string
}

// Installers returns one for each agent that has hooks.
func Installers(p Place) []Installer {
	codex := codexHome(p)
	if p.Getenv("CODEX_HOME") != "" {
		codex = realpath.Of(codex) // as Codex does, and only then, for the keys of its trust
	}
	return []Installer{{
		Agent: "claude", File: claudeHome(p) + "/settings.json", events: claudeEvents,
		hook: func(nd7 string) string { // with args there is no shell, and so no shell prefix
			return `{"type": "command", "command": ` + quoted(nd7) + `, "args": ["record", "--agent", "claude", "` + installedFlag + `"]}`
		},
		offSwitch: []string{"disableAllHooks", "true"},
		rejects:   func(data []byte) bool { return !json.Valid(bytes.TrimPrefix(data, []byte("\ufeff"))) },
	}, {
		Agent: "codex", File: codex + "/hooks.json", events: codexEvents,
		hook:    func(nd7 string) string { return shellHook(installedCommand(nd7, "codex")) },
		rejects: func(data []byte) bool { return !json.Valid(data) },
	}, {
		Agent: "gemini", File: geminiHome(p) + "/.gemini/settings.json", events: geminiEvents,
		// Were nd7 uninstalled, the missing hook would block every tool.
		hook:      func(nd7 string) string { return shellHook(installedCommand(nd7, "gemini") + " || true") },
		offSwitch: []string{"hooksConfig", "enabled", "false"},
		caveat:    "Gemini runs these hooks only in folders that you have told it to trust.",
	}}
}

func installedCommand(nd7, agent string) string {
	return hookCommand(nd7, agent) + " " + installedFlag
}

func shellHook(command string) string {
	return `{"type": "command", "command": ` + quoted(command) + `}`
}

// Present reports whether the user seems to have the agent.
func (in Installer) Present() bool {
	_, err := exec.LookPath(in.Agent)
	return err == nil || realpath.Exists(filepath.Dir(in.File))
}
