package seatbelt

import (
	"path"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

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

	// Git would write through a link. By one called tXXXXXX, git init learns that the file system has them.
	beside := allOf(r.regex(dir+anyName+"$"), not(r.regex(dir+"/t"+sixRandom+"$")))
	nested := allOf(r.regex(dir+v.keeps+"/"), not(r.regex(anyDir+v.hooks+"/")))
	r.deny("file-write-create", allOf(where, symlink, r.deeperThan(opened), anyOf(beside, r.regex(dir+v.written+"/"), nested)))
}

// ownRepos matches the git directories that the session made and may remove,
// less any other that lies in one.
func (r *renderer) ownRepos(pins *pins) (own []filter) {
	for _, repo := range r.Repos {
		if !repo.Own {
			continue
		}
		dir := placeAt(repo.GitDir)
		entangled := strings.Contains(dir.key, "/.git/") || pins.holdsGuard(dir) || slices.ContainsFunc(r.Repos, func(other policy.Repo) bool {
			key := policy.FoldPath(other.GitDir)
			return !other.Own && (policy.Within(key, dir.key) || policy.Within(dir.key, key))
		})
		remove := policy.Query{Kind: policy.Write, Target: dir.path, Object: policy.Dir, Change: policy.Remove, Repos: r.Repos}
		if !entangled && r.Policy.Decide(remove).Allowed {
			own = append(own, allOf(r.outsideScratch(dir), not(r.regex(past(dir.depth)+words().git+subtree))))
		}
	}
	return own
}
