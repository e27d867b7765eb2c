package gitconfig

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A Scope is what is known of the repository whose config changes. The zero
// Scope lets the least through.
type Scope struct {
	// Own is set if the session made the repository, as a clone does.
	Own bool
	// Dormant, if set, reports whether a config.worktree holds more than harmless settings.
	Dormant func() bool
	// WorkTree, set for a submodule, reports whether a value of core.worktree names the submodule's own folder.
	WorkTree func(value string) bool
}

// A Change is the first setting that is not harmless and is added, altered or taken out.
type Change struct{ Setting }

func (c *Change) Error() string { return fmt.Sprintf("it changes %.200s", c.Key()) }

// Check is Scope.Check for a repository of which nothing is known.
func Check(before, after []byte) error { return Scope{}.Check(before, after) }

// Check returns an error unless after differs from before in harmless settings only.
func (sc Scope) Check(before, after []byte) error {
	if bytes.Equal(before, after) {
		return nil
	}
	was, err := Parse(before)
	if err != nil {
		return fmt.Errorf("the present file cannot be read: %w", err)
	}
	is, err := Parse(after)
	if err != nil {
		return err
	}
	movable := func(s Setting) bool { return sc.WorkTree != nil && s.Key() == "core.worktree" }
	had, has := indexOf(was), indexOf(is)
	old := slices.DeleteFunc(was, func(s Setting) bool { return sc.harmless(s) || movable(s) || has.lost(s) })
	now := slices.DeleteFunc(is, func(s Setting) bool {
		return sc.harmless(s) || movable(s) && (had[s] || sc.WorkTree(s.Value)) || had.carries(s)
	})
	// Order counts, since the last value of a key wins.
	for i, s := range now {
		if i >= len(old) || old[i] != s {
			if i < len(old) && slices.Contains(old, s) {
				s = old[i]
			}
			return &Change{s}
		}
	}
	if len(old) > len(now) {
		return &Change{old[len(now)]}
	}
	return nil
}

// An index holds a file's settings, each also as its section alone and as it would be in any subsection.
type index map[Setting]bool

func (s Setting) section() Setting { return Setting{Section: s.Section, Subsection: s.Subsection} }

// anywhere has for its subsection a newline, which no real one holds.
func (s Setting) anywhere() Setting { return Setting{s.Section, "\n", s.Name, s.Value} }

func indexOf(settings []Setting) index {
	all := index{}
	for _, s := range settings {
		all[s], all[s.section()] = true, true
		if s.Subsection != "" {
			all[s.anywhere()] = true
		}
	}
	return all
}

// lost reports whether s went with all else of its branch, remote or submodule.
func (x index) lost(s Setting) bool {
	return s.Subsection != "" && (s.Section == "branch" || s.Section == "remote" || s.Section == "submodule") && !x[s.section()]
}

// carries reports whether s came along when a branch or a remote was renamed or
// copied: its section is new, and the user had set the same for another.
func (x index) carries(s Setting) bool {
	return s.Subsection != "" && (s.Section == "branch" || s.Section == "remote") && !x[s.section()] && x[s.anywhere()]
}

func (sc Scope) harmless(s Setting) bool {
	key := s.Section + "." + s.Name
	if s.Subsection != "" {
		key = s.Section + ".*." + s.Name
	}
	switch key {
	case "remote.*.url", "remote.*.pushurl", "branch.*.remote", "branch.*.pushremote", "submodule.*.url":
		return plainAddress(s.Value)
	case "remote.*.fetch", "branch.*.merge", "branch.*.rebase", "branch.*.description", "user.name", "user.email":
		return true
	// What git init writes.
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.symlinks",
		"core.ignorecase", "core.precomposeunicode", "extensions.objectformat":
		return true
	case "extensions.refstorage": // which may also name any folder for git to write
		return s.Value == "files" || s.Value == "reftable"
	// What git submodule, worktree and sparse-checkout write, and what git-lfs notes of a repository and its server.
	case "submodule.active", "submodule.*.active", "extensions.relativeworktrees",
		"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
		"lfs.repositoryformatversion", "lfs.*.access", "lfs.*.locksverify":
		return true
	// What gh notes of a pull request's base.
	case "remote.*.gh-resolved", "branch.*.gh-merge-base":
		return true
	case "extensions.worktreeconfig": // which brings those files to life
		return sc.Dormant != nil && !sc.Dormant()
	case "submodule.*.update": // which may also be a command
		return slices.Contains([]string{"checkout", "rebase", "merge", "none"}, s.Value)
	case "remote.*.tagopt":
		return s.Value == "--no-tags" || s.Value == "--tags"
	// What git clone writes. In the user's own repository these would change what a push does, and fetch unasked.
	case "remote.*.mirror", "remote.*.promisor", "remote.*.partialclonefilter":
		return sc.Own
	}
	return false
}

// plainAddress refuses what makes git start a remote helper, which a transport
// and an unknown scheme both do, and what ssh could take for an option.
func plainAddress(url string) bool {
	scheme, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		scheme, rest = "file", url
	}
	transport, _, hasTransport := strings.Cut(url, "::")
	return slices.Contains([]string{"https", "http", "ssh", "git", "file", "git+ssh"}, scheme) &&
		(!hasTransport || strings.Contains(transport, "[")) && // [::1] is an address
		!strings.HasPrefix(rest, "-") && !strings.ContainsAny(url, "\n\b")
}
