package policy

import (
	"path"
	"slices"
	"strings"
)

const (
	whyAgent  = "agent settings, which can name programs for the agent to run"
	whyMCP    = "MCP config, which names programs for an agent to start"
	whyEditor = "editor settings, which can name programs for the editor to run"
)

// A name is protected in whatever folder it stands. With children, only those
// are, and the name itself may not be a link.
type name struct {
	name     string
	why      string
	children []string
}

var protectedNames = [...]name{
	{".mcp.json", whyMCP, nil},
	{".envrc", "a script that direnv runs in your shell", nil},
	{".nd7.toml", "nd7's rules for the project", nil},
	{".nd7-undo", "the copy that nd7 undo puts in a file's place", nil},
	{".claude", whyAgent, []string{
		"settings.json", "settings.local.json", "commands", "agents", "skills", "hooks", "plugins",
		"launch.json", "scheduled_tasks.json", "workflows",
	}},
	{".codex", whyAgent, []string{"config.toml", "hooks.json", "hooks", ".env", "rules", "skills", "packages"}},
	{".gemini", whyAgent, []string{"settings.json", ".env", "commands", "extensions", "hooks", "policies"}},
	{".cursor", whyAgent, []string{"mcp.json", "hooks.json", "hooks", "cli.json", "environment.json"}},
	{".opencode", whyAgent, []string{"opencode.json", "opencode.jsonc", "plugin", "plugins", "tool", "tools"}},
	{"opencode.json", whyAgent, nil},
	{"opencode.jsonc", whyAgent, nil},
	{".aider.conf.yml", whyAgent, nil},
	{".vscode", whyEditor, []string{"tasks.json", "settings.json", "launch.json", "mcp.json"}},
	{".zed", whyEditor, []string{"tasks.json", "settings.json", "debug.json"}},
	{".idea", whyEditor, []string{"workspace.xml", "watcherTasks.xml", "runConfigurations"}},
	{".nvim.lua", whyEditor, nil},
	{".nvimrc", whyEditor, nil},
	{".exrc", whyEditor, nil},
}

// ProtectedNames lists, as relative paths, what is protected in every folder,
// git's own files apart.
func ProtectedNames() []Guard {
	var all []Guard
	for _, n := range protectedNames {
		if n.children == nil {
			all = append(all, Guard{Path: n.name, Class: Protected, Why: n.why})
		}
		for _, child := range n.children {
			all = append(all, Guard{Path: n.name + "/" + child, Class: Protected, Why: n.why})
		}
	}
	return all
}

// Packages ship files with protected names, and nothing runs them from there.
var dependencyFolders = [...]string{
	"node_modules", "bower_components", "site-packages", ".venv", ".tox", ".terraform", ".build", "Pods", "_deps",
}

// DependencyFolders lists the names of the folders in which no name is
// protected, if they lie beneath the granted folder.
func DependencyFolders() []string { return slices.Clone(dependencyFolders[:]) }

func (p *Policy) isDependencyFolder(name string) bool {
	return slices.ContainsFunc(dependencyFolders[:], func(folder string) bool {
		return name == folder || p.Fold != nil && name == p.Fold(folder)
	})
}

// guardNames reports each guard that the names in q's target call for. Names
// match in any letter case, since the file system may. Only a dependency folder
// beneath root, the granted folder, is exempt: a project may itself lie in one.
func (p *Policy) guardNames(q Query, root string, report func(Guard)) {
	exempt := len(q.Target)
	for end, rest := 0, q.Target[1:]; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		end += 1 + len(part)
		if end > len(root) && p.isDependencyFolder(part) {
			exempt = end
			break
		}
		if strings.EqualFold(part, ".git") {
			guardGitDir(q, q.Target[:end], report)
			continue
		}
		for i := range protectedNames {
			if n := &protectedNames[i]; len(part) >= len(n.name) && strings.EqualFold(part, n.name) {
				n.guard(q, end, rest, report)
			}
		}
	}
	for _, repo := range q.Repos {
		if len(repo.GitDir) <= exempt && Within(q.Target, repo.GitDir) {
			guardGitDir(q, repo.GitDir, report)
		}
		if len(path.Dir(repo.GitDir)) >= exempt && exempt < len(q.Target) {
			continue
		}
		for _, runs := range repo.Runs {
			if Within(q.Target, runs) || q.diverts(runs) {
				report(Guard{Path: runs, Class: Protected, Why: "a git hook or git config, which git runs or obeys outside the sandbox"})
			}
		}
	}
}

func (n *name) guard(q Query, end int, rest string, report func(Guard)) {
	child, _, _ := strings.Cut(rest, "/")
	switch {
	case n.children == nil, rest == "" && q.Object == Link:
	case slices.ContainsFunc(n.children, func(c string) bool { return strings.EqualFold(c, child) }):
		end += 1 + len(child)
	default:
		return
	}
	report(Guard{Path: q.Target[:end], Class: Protected, Why: n.why})
}
