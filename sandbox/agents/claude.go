package agents

import (
	"path"
	"strings"

	"nd7/sandbox/policy"
)

const claudeEvents = `SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure PermissionRequest
	Notification SubagentStart SubagentStop PreCompact Interrupt Stop StopFailure SessionEnd`

func claude() *Agent {
	return &Agent{
		Name:      "claude",
		Needs:     claudeNeeds,
		Launch:    claudeLaunch,
		Resume:    claudeResume,
		Events:    strings.Fields(claudeEvents),
		Processes: []string{"claude", "claude.exe"},
		programs:  []string{"claude"},
		packages:  []string{"@anthropic-ai/claude-code"},
		folders:   []string{"/share/claude/versions/", "/Caskroom/claude-code/"},
	}
}

func claudeHome(p Place) string { return p.folder("CLAUDE_CONFIG_DIR", p.Home+"/.claude") }

func claudeNeeds(p Place) Needs {
	dir, mixed := p.Home+"/.claude", p.Home+"/.claude.json"
	const why = "Claude Code's settings and code, which it runs outside the sandbox too"
	guards, logins := []policy.Guard{{Path: dir, Class: policy.Protected, Why: why}}, []string{dir + "/.credentials.json"}
	if moved := p.Getenv("CLAUDE_CONFIG_DIR"); path.IsAbs(moved) {
		dir, logins = path.Clean(moved), append(logins, mixed)
		guards = append(guards, policy.Guard{Path: dir, Class: policy.Protected, Why: why}, policy.Guard{Path: mixed, Class: policy.Protected, Why: why})
		mixed = dir + "/.claude.json"
	}
	n := Needs{
		Hosts:      []string{"api.anthropic.com", "claude.ai", "platform.claude.com"},
		LoginHosts: []string{"claude.ai", "claude.com", "platform.claude.com", "console.anthropic.com"},
		Keys:       []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN"},
		Dirs:       []string{dir},
		State: append(in(dir, `.credentials.json .oauth_refresh.lock .storage-write.lock .last-cleanup .last-update-result.json backups cache debug
			file-history history.jsonl image-cache mcp-needs-auth-cache.json paste-cache plans projects sessions settings.json.lock
			stats-cache.json statsig tasks telemetry todos usage-data`),
			mixed, dir+".lock", p.Home+"/.cache/claude-cli-nodejs", p.Home+"/Library/Caches/claude-cli-nodejs"),
		Private:  in(dir, "shell-snapshots session-env rm-guard"),
		Guards:   guards,
		Logins:   append(logins, dir+"/.credentials.json", dir+"/backups", mixed),
		Mixed:    mixed,
		Check:    func(before, after []byte) error { return checkClaudeState(p, before, after) },
		TakeBack: func(before, after []byte) ([]byte, error) { return takeBackClaudeState(p, before, after) },
		Keychain: true,
	}
	for _, host := range []string{
		"*.datadoghq.com", "*.sentry.io", "statsig.anthropic.com", "downloads.claude.ai", "releases.claude.com", "cdn.growthbook.io",
	} {
		n.Noise = append(n.Noise, policy.Rule{Kind: policy.Host, Target: host})
	}
	for _, file := range append(in(dir, "plugins ide .update.lock .deep-link-register-failed"), p.Home+"/.local/state/claude", p.Home+"/.local/share/claude",
		p.Home+"/.cache/claude", p.Home+"/.local/share/applications") {
		n.Noise = append(n.Noise, policy.Rule{Kind: policy.Write, Target: file})
	}
	n.IdleNoise = p.idleNoise()
	return n
}
