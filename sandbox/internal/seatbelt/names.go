package seatbelt

import (
	"path"
	"slices"
	"strings"
	"sync"

	"nd7/sandbox/policy"
)

// Pieces of regexes. None uses a dot, which may not match a newline in a name.
const (
	anyName  = "/[^/]+"
	anyNames = "(/[^/]+)*"
	subtree  = "(/|$)"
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

	git, hooks, sample, config, pointer, keeps, nested string

	// The same names folded, to tell which grants they bear on.
	isLeaf, isHolder, isDependency map[string]bool
}

var words = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{isLeaf: map[string]bool{}, isHolder: map[string]bool{}, isDependency: map[string]bool{}}
	var leaves, holders []string
	children := map[string][]string{}
	for _, g := range policy.ProtectedNames() {
		v.isLeaf[policy.FoldPath(g.Path)] = true
		holder, child, held := strings.Cut(g.Path, "/")
		if !held {
			leaves = append(leaves, g.Path)
			continue
		}
		if children[holder] == nil {
			holders, v.isHolder[policy.FoldPath(holder)] = append(holders, holder), true
		}
		children[holder] = append(children[holder], child)
	}
	for _, holder := range holders {
		v.held = append(v.held, "/"+anySpelling(holder)+"/"+oneOf(anySpelling, children[holder]...))
	}
	for _, name := range policy.DependencyFolders() {
		v.isDependency[policy.FoldPath(name)] = true
	}
	v.leaves, v.holders = "/"+oneOf(anySpelling, leaves...), "/"+oneOf(anySpelling, holders...)
	v.dependency = "/" + oneOf(escape, policy.DependencyFolders()...) + "/"

	v.git, v.hooks, v.sample = "/"+anySpelling(".git"), "/"+anySpelling("hooks"), escape(".sample")
	v.config = "/" + anySpelling("config") + "(" + anySpelling(".worktree") + ")?"
	v.pointer = "/" + oneOf(anySpelling, "commondir", "gitdir")
	v.keeps = "/" + oneOf(anySpelling, "modules", "worktrees")
	v.nested = v.keeps + "(/" + noneOf(gitData[:]...) + ")*"
	return v
})

// gitData are the folders of a nested git directory that hold no further one.
var gitData = [...]string{"refs", "logs", "objects", "hooks"}

// bearsOnNames reports whether names count otherwise under a grant than they do
// at large: it lies in a dependency folder, or is of a protected thing itself.
func bearsOnNames(grant place) bool {
	v, very, before := words(), grant.opens == grant.depth, ""
	for name := range strings.SplitSeq(grant.key, "/") {
		if v.isDependency[name] || very && (name == ".git" || v.isLeaf[name] || v.isHolder[before] && v.isLeaf[before+"/"+name]) {
			return true
		}
		before = name
	}
	return very && v.isHolder[before]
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

func (r *renderer) guardGit(where filter, depth, opened int) {
	v := words()
	// A git directory is known by its name, or else by its path.
	r.guardGitDir(allOf(where, r.counts(depth, v.git)), v.git, opened)
	for _, repo := range r.Repos {
		switch dir := placeAt(repo.GitDir); {
		case path.Base(dir.key) == ".git":
		case isNested(dir.key):
			r.deny(writes, allOf(where, not(folder), r.deeperThan(opened), r.outsideScratch(dir), r.literal(dir.path)))
		default:
			r.guardGitDir(allOf(where, r.outsideScratch(dir)), atDepth(dir.depth), opened)
		}
	}
}

// isNested reports whether the rules for .git take in what the git directory at a folded path holds.
func isNested(gitDir string) bool {
	_, inside, _ := strings.Cut(gitDir, "/.git/")
	names := strings.Split(inside, "/")
	return len(names) > 1 && (names[0] == "modules" || names[0] == "worktrees") &&
		!slices.ContainsFunc(names, func(name string) bool { return slices.Contains(gitData[:], name) })
}

// guardGitDir guards the git directories that the regex dir matches.
func (r *renderer) guardGitDir(where filter, dir string, opened int) {
	v := words()
	anyDir := dir + "(" + v.nested + ")?"
	sample := allOf(regular, r.regex(v.sample+"$"), not(r.regex(dir+anyNames+v.hooks+anyName+"/")))
	hooks := allOf(r.regex(anyDir+v.hooks+subtree), not(sample))
	if opened > 0 {
		hooks = allOf(hooks, r.regex(past(opened)+v.hooks+subtree))
	}
	pointers := allOf(r.deeperThan(opened), anyOf(
		r.regex(anyDir+v.pointer+"$"), allOf(not(folder), r.regex(dir+"$")), allOf(symlink, r.regex(dir+v.nested+"$"))))
	r.deny(writes, allOf(where, anyOf(hooks, pointers, allOf(not(folder), r.regex(anyDir+v.config+"$")))))
	r.deny(renames, allOf(where, folder, r.deeperThan(opened), anyOf(r.regex(dir+"$"), r.regex(anyDir+v.keeps+"("+anyName+")?$"))))
}

// ownRepos matches the git directories that the session made and may remove.
func (r *renderer) ownRepos(pins *pins) (own []filter) {
	for _, repo := range r.Repos {
		remove := policy.Query{Kind: policy.Write, Target: repo.GitDir, Object: policy.Dir, Change: policy.Remove, Repos: r.Repos}
		if repo.Own && !pins.holdsGuard(repo.GitDir) && r.Policy.Decide(remove).Allowed {
			own = append(own, r.outsideScratch(placeAt(repo.GitDir)))
		}
	}
	return own
}
