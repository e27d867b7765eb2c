package seatbelt

import (
	"strings"
	"sync"

	"nd7/sandbox/policy"
)

// Pieces of regexes. None uses a dot, which may not match a newline in a name.
const (
	anyName  = "/[^/]+"
	anyNames = "(/[^/]+)*"
	subtree  = "(/|$)"
	// sixRandom is what mkstemp makes of XXXXXX.
	sixRandom = "[A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9]"
)

// atDepth matches the first n names of a path. With subpath beside it, it says
// where a folder ends without putting the folder into a regex.
func atDepth(n int) string { return "^" + strings.Repeat(anyName, n) }

// past leads up to any name that lies deeper than n.
func past(n int) string {
	if n <= 0 {
		return ""
	}
	return atDepth(n) + anyNames
}

// vocabulary is the policy's names, as regexes that begin with a slash.
type vocabulary struct {
	leaves, holders, dependency string
	held                        []string // a holder and one of its protected children

	git, hooks, sample, config, pointer, keeps, nested, written string

	// The same names folded, to tell which grants they bear on.
	roles map[string]role
}

type role uint8

const (
	isProtected role = iota + 1
	isHolder
	isDependency
)

var words = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{roles: map[string]role{".git": isProtected}}
	var leaves, holders []string
	children := map[string][]string{}
	for _, g := range policy.ProtectedNames() {
		v.roles[policy.FoldPath(g.Path)] = isProtected
		holder, child, held := strings.Cut(g.Path, "/")
		if !held {
			leaves = append(leaves, g.Path)
			continue
		}
		if children[holder] == nil {
			holders, v.roles[policy.FoldPath(holder)] = append(holders, holder), isHolder
		}
		children[holder] = append(children[holder], child)
	}
	for _, holder := range holders {
		v.held = append(v.held, "/"+anySpelling(holder)+"/"+oneOf(anySpelling, children[holder]...))
	}
	for _, name := range policy.DependencyFolders() {
		v.roles[policy.FoldPath(name)] = isDependency
	}
	v.leaves, v.holders = "/"+oneOf(anySpelling, leaves...), "/"+oneOf(anySpelling, holders...)
	v.dependency = "/" + oneOf(escape, policy.DependencyFolders()...) + "/"

	v.git, v.hooks, v.sample = "/"+anySpelling(".git"), "/"+anySpelling("hooks"), escape(".sample")
	v.config = "/" + anySpelling("config") + "(" + anySpelling(".worktree") + ")?"
	v.pointer = "/" + oneOf(anySpelling, "commondir", "gitdir")
	v.keeps = "/" + oneOf(anySpelling, "modules", "worktrees")
	v.nested = v.keeps + "(/" + noneOf(gitData[:]...) + ")*"
	v.written = "/" + oneOf(anySpelling, policy.GitFolders()...)
	return v
})

// gitData are the folders of a nested git directory that hold no further one.
var gitData = [...]string{"refs", "logs", "objects", "hooks"}

// bearsOnNames reports whether names count otherwise under a grant than they do
// at large: it lies in a dependency folder, or is of a protected thing itself.
func bearsOnNames(grant place) bool {
	roles, very, holder := words().roles, grant.opens == grant.depth, ""
	for name := range strings.SplitSeq(strings.TrimPrefix(grant.key, "/"), "/") {
		is := roles[name]
		if is == isDependency || very && (is == isProtected || holder != "" && roles[holder+"/"+name] == isProtected) {
			return true
		}
		if holder = ""; is == isHolder {
			holder = name
		}
	}
	return very && holder != ""
}

// guardBeneath guards the names under grants of one depth. Those that end within
// the first opened names of a path are the very thing that was granted.
func (r *renderer) guardBeneath(grants []filter, depth, opened int) {
	for _, some := range split(grants) {
		r.guardGit(anyOf(some...), depth, opened)
		r.guardNames(anyOf(some...), depth, opened)
	}
}

// counts matches where a name is protected: not in scratch, and not in a
// dependency folder beneath the grant, unless that itself lies in one of outer.
func (r *renderer) counts(depth int, outer ...string) filter {
	dependency := words().dependency
	within := each(outer, func(name string) filter { return r.regex(name + anyNames + dependency) })
	scratch := anyOf(each(r.scratch, r.beneath)...)
	return allOf(not(scratch), anyOf(append(within, not(r.regex(past(depth)+dependency)))...))
}

// deeperThan matches the paths that have more than n names.
func (r *renderer) deeperThan(n int) filter {
	if n == 0 {
		return always
	}
	return r.regex(atDepth(n) + "/")
}

func (r *renderer) guardNames(where filter, depth, opened int) {
	v := words()
	names := []string{past(opened) + v.leaves}
	for _, held := range v.held {
		names = append(names, past(opened-1)+held)
	}
	protected := each(names, func(name string) filter { return r.regex(name + subtree) })
	holder := allOf(r.deeperThan(opened), r.regex(v.holders+"$"))
	r.deny(writes, allOf(where, anyOf(append(protected, allOf(symlink, holder))...), r.counts(depth, names...)))
	// A folder that is renamed brings along what it holds, and mkdir looks the same.
	r.deny(renames, allOf(where, folder, holder, r.counts(depth)))
}
