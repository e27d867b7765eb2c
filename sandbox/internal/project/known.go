package project

import (
	"cmp"
	"os"
	"slices"

	"nd7/sandbox/policy"
)

// Known returns the repositories that can be found without searching the
// project: those at and above its root, their submodules, and first a stand-in
// at /.git for the user's and the machine's git config.
func (r *Repos) Known() []policy.Repo {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known = map[string][]policy.Repo{}
	repos := slices.Clone(r.at(cmp.Or(r.root, "/")))
	for _, repo := range repos[1:] {
		repos = append(repos, r.submodules(repo.GitDir+"/modules")...)
	}
	return repos
}

// submodules describes the git directories beneath dir. A submodule's name may have slashes.
func (r *Repos) submodules(dir string) (repos []policy.Repo) {
	entries, _ := os.ReadDir(dir) // most repositories have none
	for _, e := range entries {
		switch sub := dir + "/" + e.Name(); {
		case !e.IsDir():
		case IsGitDir(sub, ""):
			repos = slices.Concat(repos, r.describe(sub, cmp.Or(workTreeOf(sub), sub)), r.submodules(sub+"/modules"))
		default:
			repos = append(repos, r.submodules(sub)...)
		}
	}
	return repos
}
