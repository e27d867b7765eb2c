package policy

import (
	"slices"
	"strings"
)

// A Repo is a git repository as the file system has it at the moment of a query.
type Repo struct {
	GitDir string
	// Runs are the paths outside GitDir that its config or its links make git
	// run or obey, such as core.hooksPath.
	Runs []string
	// Own is set if the session made the repository, which makes it its own to remove.
	Own bool
}

// GitPointer is the Format of a .git file, and of commondir and gitdir in a git
// directory. What git writes there may go through if it leads to a guarded place.
const GitPointer Format = "git-pointer"

const (
	whyHook    = "a git hook, which git runs outside the sandbox"
	whyConfig  = "git config, which can name programs for git to run"
	whyPointer = "a pointer, which tells git where a repository's config and hooks are"
	whyThrough = "a link in a git directory, through which git would write outside the sandbox"
)

var gitFolders = [...]string{"logs", "refs", "reftable", "objects", "info", "lfs", "rr-cache", "rebase-merge", "rebase-apply", "sequencer"}

// GitFolders lists the folders of a git directory in which git writes files by
// names that can be foreseen. No link may be made in them, or beside them.
func GitFolders() []string { return slices.Clone(gitFolders[:]) }

// isWrittenByGit reports whether git may write the entry of a git directory that
// is called top, or what lies at rest beneath it. It follows a link when it does.
func isWrittenByGit(top, rest string) bool {
	if rest == "" {
		return len(top) != len("tXXXXXX") || top[0] != 't' // by which git init learns that the file system has links
	}
	return slices.Contains(gitFolders[:], top)
}

// guardGitDir guards the parts of a git directory, and of those that it keeps
// for submodules and worktrees, that decide what git runs.
func guardGitDir(q Query, gitDir string, report func(Guard)) {
	own := func(r Repo) bool { return r.Own && Within(r.GitDir, gitDir) && Within(q.Target, r.GitDir) }
	if q.Change == Remove && slices.ContainsFunc(q.Repos, own) {
		return
	}
	if q.Target == gitDir {
		if q.Object != Dir {
			report(Guard{Path: gitDir, Class: Protected, Why: whyPointer, Format: GitPointer})
		}
		return
	}
	nested := false
	for end, rest := len(gitDir), q.Target[len(gitDir)+1:]; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		end += 1 + len(part)
		g := Guard{Path: q.Target[:end], Class: Protected, Why: whyPointer}
		switch part = strings.ToLower(part); {
		case part == "hooks":
			makesFolder := rest == "" && q.Object == Dir && q.Change == Create
			sample := q.Object == File && !strings.Contains(rest, "/") && strings.HasSuffix(rest, ".sample")
			if !makesFolder && !sample {
				g.Why = whyHook
				report(g)
			}
		case rest == "" && q.Object != Dir && (part == "config" || part == "config.worktree"):
			g.Why, g.Format = whyConfig, GitConfig
			report(g)
		case rest == "" && (part == "commondir" || part == "gitdir"):
			g.Format = GitPointer
			report(g)
		case part == "modules" || part == "worktrees" || nested && part != "refs" && part != "logs" && part != "objects":
			nested = true
			if rest == "" && q.Object == Link {
				report(g)
			}
			continue
		case q.Object == Link && q.Change != Remove && (nested || isWrittenByGit(part, rest)):
			report(Guard{Path: q.Target, Class: Protected, Why: whyThrough})
		}
		return
	}
}
