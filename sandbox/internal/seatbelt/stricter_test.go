package seatbelt

import (
	"path"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

// stricter names the difference, of those in the package comment, by which a
// profile may deny a query that Decide allows. It gives "" if there is none.
func stricter(s Spec, p *policy.Policy, q policy.Query) string {
	if q.Kind != policy.Write {
		return ""
	}
	target := policy.FoldPath(q.Target)
	shut, held, runs := slices.Concat(p.Sealed, p.Binaries, p.Links), []string(nil), []string(nil)
	var granted, own []string
	for _, g := range p.Guards {
		shut = append(shut, g.Path)
	}
	for _, e := range p.Entries {
		switch {
		case e.Rule.Effect == policy.Allow:
			granted = append(granted, e.Rule.Target)
		case e.Rule.Kind == policy.Socket:
			held = append(held, e.Rule.Target)
		default:
			shut = append(shut, e.Rule.Target)
		}
	}
	// The part of the target from the first git directory around it, or "".
	_, inGit, isGit := strings.Cut(target+"/", "/.git/")
	for _, repo := range s.Repos {
		shut, runs = append(shut, repo.Runs...), append(runs, repo.Runs...)
		if repo.Own {
			own = append(own, repo.GitDir)
		} else {
			held = append(held, repo.GitDir)
		}
		if path.Base(repo.GitDir) != ".git" {
			runs = append(runs, repo.GitDir)
		}
		if within(target, repo.GitDir) && !isGit || same(target, repo.GitDir) {
			inGit, isGit = target[len(policy.FoldPath(repo.GitDir)):]+"/", true
		}
	}
	atOrAbove := func(paths ...[]string) bool {
		return slices.ContainsFunc(slices.Concat(paths...), func(p string) bool { return within(p, target) })
	}
	beneath := func(paths []string) bool {
		return slices.ContainsFunc(paths, func(p string) bool { return within(target, p) })
	}
	isAbove := func(p string) bool { return within(p, target) && !same(p, target) }
	name, parent := path.Base(target), path.Base(path.Dir(target))
	renamed, keeps := q.Change != policy.Modify, []string{"modules", "worktrees"}

	switch {
	case q.SavedAs != "" && p.Decide(policy.Query{Kind: policy.Write, Target: q.SavedAs}).Format == policy.AgentState:
		return "a command's copy of the mixed file"
	case renamed && q.Object == policy.Dir && (name == ".git" || name == ".vscode" || name == ".claude" ||
		isGit && (inGit == "/" || name == "hooks" || slices.Contains(keeps, name) || slices.Contains(keeps, parent))):
		return "a folder that holds protected names"
	case renamed && (slices.ContainsFunc(shut, isAbove) || atOrAbove(held)):
		return "above a guarded path"
	case q.Change == policy.Create && q.Object == policy.Dir && slices.ContainsFunc(granted, isAbove) && !allowedWithoutSteps(p, q):
		return "missing folders above a grant"
	case q.Object == policy.Link && atOrAbove(shut, held, granted):
		return "a link on a rule's path"
	case isGit && q.Object != policy.Dir && (name == "config" || name == "config.worktree") && (atOrAbove(granted) || q.Change == policy.Remove && beneath(own)):
		return "git config"
	case hasDependency(target) && (beneath(runs) || dependencyInProtected(target)):
		return "a dependency folder that exempts nothing"
	case q.Change == policy.Remove && slices.ContainsFunc(own, func(dir string) bool {
		return within(target, dir) && !removable(s, dir, slices.Concat(shut, held), granted)
	}):
		return "its own repository, with rules in it"
	case q.Change == policy.Create && strings.ContainsFunc(name, func(c rune) bool { return c < ' ' || c > '~' }) && atOrAbove(shut):
		return "what may be a twin of a guarded name"
	case isGit && strings.Count("/"+strings.ReplaceAll(inGit, "/", "//"), "/hooks/") > 1:
		return "hooks in hooks"
	}
	return ""
}

// allowedWithoutSteps asks about a folder with the grants beneath it left out.
func allowedWithoutSteps(p *policy.Policy, q policy.Query) bool {
	less := *p
	less.Entries = slices.DeleteFunc(slices.Clone(p.Entries), func(e policy.Entry) bool { return !within(q.Target, e.Rule.Target) })
	return less.Decide(q).Allowed
}

func hasDependency(target string) bool {
	return strings.Contains(target+"/", "/node_modules/") || strings.Contains(target+"/", "/pods/")
}

func dependencyInProtected(target string) bool {
	return slices.ContainsFunc([]string{".git", ".envrc", ".mcp.json", ".vscode/tasks.json", ".claude/skills", ".claude/hooks"}, func(name string) bool {
		_, rest, found := strings.Cut(target, "/"+name+"/")
		return found && hasDependency("/"+rest)
	})
}

// removable reports whether nothing but plain grants bears on a git directory.
func removable(s Spec, dir string, shut, granted []string) bool {
	remove := policy.Query{Kind: policy.Write, Target: dir, Object: policy.Dir, Change: policy.Remove, Repos: s.Repos}
	return s.Policy.Decide(remove).Allowed && !strings.Contains(policy.FoldPath(dir), "/.git/") &&
		!slices.ContainsFunc(s.Repos, func(r policy.Repo) bool { return r.GitDir != dir && (within(dir, r.GitDir) || within(r.GitDir, dir)) }) &&
		!slices.ContainsFunc(slices.Concat(shut, granted), func(p string) bool { return within(p, dir) }) &&
		!slices.ContainsFunc(granted, func(p string) bool {
			return within(dir, p) && (hasDependency(policy.FoldPath(p)) || strings.Contains(p, "/."))
		})
}
