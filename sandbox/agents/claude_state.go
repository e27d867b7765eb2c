package agents

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

// checkClaudeState lets Claude Code save ~/.claude.json as long as nothing
// changes that would make a later run start a program or trust another folder.
func checkClaudeState(p Place, before, after []byte) error {
	old, _ := parseObject(before) // a damaged file has nothing to keep
	now, err := parseObject(after)
	if err != nil {
		return err
	}
	if key := changedCode(old, now); key != "" {
		return fmt.Errorf("it changes %s", key)
	}
	oldProjects, _ := parseObject(old["projects"])
	nowProjects, err := parseObject(now["projects"])
	if err != nil {
		return fmt.Errorf("projects: %w", err)
	}
	for _, dir := range keysOf(oldProjects, nowProjects) {
		old, _ := parseObject(oldProjects[dir])
		now, err := parseObject(nowProjects[dir])
		if err != nil {
			return fmt.Errorf("a project's entry: %w", err)
		}
		key := changedCode(old, now)
		const trust = "hasTrustDialogAccepted"
		ours := policy.Within(path.Clean(dir), p.Project) || dir+"/.git" == p.Key
		if !ours && setting(now[trust]) != "" && setting(old[trust]) == "" {
			key = cmp.Or(key, trust)
		}
		if key != "" {
			return fmt.Errorf("it changes %s for %.200s", key, dir)
		}
	}
	return nil
}

func changedCode(old, now object) string {
	for _, key := range keysOf(old, now) {
		runsCode := strings.HasSuffix(key, "Helper") || strings.HasSuffix(key, "Command") || slices.Contains([]string{
			"mcpServers", "enabledMcpjsonServers", "enableAllProjectMcpServers", "allowedTools", "permissions", "env", "hooks",
			"statusLine", "fileSuggestion", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "enabledPlugins", "__proto__",
		}, key)
		if runsCode && setting(old[key]) != setting(now[key]) {
			return key
		}
	}
	return ""
}
