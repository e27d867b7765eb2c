package agents

import (
	"fmt"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

func codex() *Agent {
	return &Agent{
		Name:      "codex",
		Needs:     codexNeeds,
		Launch:    codexLaunch,
		Resume:    codexResume,
		Events:    strings.Fields(codexEvents),
		Processes: []string{"codex"},
		programs:  []string{"codex"},
		packages:  []string{"@openai/codex"},
	}
}

func codexHome(p Place) string { return p.folder("CODEX_HOME", p.Home+"/.codex") }

// codexDatabases is the folder for the SQLite files of sessions. Those of other
// runs stay out of reach: one is a queue of prompts for them.
const codexDatabases = "nd7-databases"

func codexNeeds(p Place) Needs {
	dir := codexHome(p)
	const why = "Codex's settings and code, which it runs outside the sandbox too"
	n := Needs{
		Hosts:      []string{"api.openai.com", "chatgpt.com", "auth.openai.com"},
		LoginHosts: []string{"auth.openai.com"},
		Keys:       []string{"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"},
		Dirs:       []string{dir, dir + "/" + codexDatabases},
		State: in(dir, codexDatabases+` config.toml auth.json auth.json.lock auth.lock .login.lock .credentials.json mcp-oauth-locks archived_sessions cache
			generated_images history.jsonl installation_id log mention_usage.json mention_usage.lock models_cache.json session_index.jsonl
			session_index.jsonl.lock sessions slash_command_usage.json slash_command_usage.lock thread-writer-locks
			tui-thread-reference-capabilities version.json`),
		Private:  in(dir, "shell_snapshots tmp"),
		Mixed:    dir + "/config.toml",
		Check:    func(before, after []byte) error { return checkCodexConfig(p, before, after) },
		Keychain: true,
		Noise: slices.Concat(
			rulesFor("", policy.Host, "ab.chatgpt.com", "*.sentry.io", "*.oaistatic.com"),
			rulesFor("", policy.Write, in(dir, ".tmp .sandbox_migration plugins skills/.system")...)),
		IdleNoise: p.idleNoise("api.github.com", "codeload.github.com", "registry.npmjs.org", "formulae.brew.sh"),
	}
	n.TakeBack = func(before, after []byte) ([]byte, error) {
		if _, err := parseTOML(after); err != nil || n.Check(before, after) == nil {
			return after, err
		}
		return before, nil
	}
	for _, home := range slices.Compact([]string{p.Home + "/.codex", dir}) {
		n.Guards = append(n.Guards, policy.Guard{Path: home, Class: policy.Protected, Why: why})
		n.Logins = append(n.Logins, in(home, "auth.json .credentials.json secrets")...)
	}
	return n
}

// codexHarmless are the settings that Codex saves as it goes, and that start no program.
const codexHarmless = `model model_reasoning_effort model_reasoning_summary model_verbosity plan_mode_reasoning_effort
	review_model service_tier personality oss_provider notice tui`

// checkCodexConfig lets Codex save config.toml if only harmless settings change, or the
// trust of this project, unless the user has withheld that.
func checkCodexConfig(p Place, before, after []byte) error {
	old, err := parseTOML(before)
	if err != nil {
		return fmt.Errorf("it cannot be read as it is: %w", err)
	}
	now, err := parseTOML(after)
	if err != nil {
		return fmt.Errorf("the new content cannot be read: %w", err)
	}
	distrusted := p.hasCodexTrust(old, "untrusted")
	for _, c := range changes(old, now) {
		trust := len(c.keys) == 3 && c.keys[0] == "projects" && c.keys[2] == "trust_level" &&
			(p.isTop(c.keys[1]) && !distrusted || p.holds(c.keys[1]) && string(c.value) == `"untrusted"`)
		if !trust && !c.under(codexHarmless) {
			return fmt.Errorf("it changes %s", c)
		}
	}
	return nil
}

// hasCodexTrust reports whether a config gives the project, or its main worktree, that level.
func (p Place) hasCodexTrust(config object, level string) bool {
	return slices.ContainsFunc([]string{p.Project, strings.TrimSuffix(p.Key, "/.git")}, func(dir string) bool {
		return config.object("projects").object(dir).text("trust_level") == level
	})
}
