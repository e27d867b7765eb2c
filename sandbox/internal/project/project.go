// Package project finds the project that a session works in, and the git
// repositories around a path. It reads git's files and never runs git, which a
// project can configure to run anything.
package project

import (
	"os"
	"path"
	"strings"
	"syscall"

	"nd7/helper/api"
	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// A Project is what a session may write. Its paths have no links.
type Project struct {
	Root string
	// GitDir is the common git directory if it lies outside Root, as a linked
	// worktree's or a submodule's does.
	GitDir string
	// Key names the project in stored grants. Worktrees of one repository share it.
	Key string
}

// Find returns the project around dir: its git work tree, else its bare repository, else dir itself.
func Find(dir, home string) (Project, error) {
	dir = realpath.Of(dir)
	if policy.Within(home, dir) {
		return Project{}, api.Failf("cd into a project, or name this folder with --project if you mean it",
			"%s is too wide to be a project: the agent could write all of it", dir)
	}
	// A repository of dotfiles at home is not the project of every folder in it.
	for root := dir; !policy.Within(home, root); root = path.Dir(root) {
		dotGit := path.Join(root, ".git")
		info, err := os.Lstat(dotGit)
		if err == nil && (!info.IsDir() || realpath.Exists(dotGit+"/HEAD")) && trusted(info, dir) {
			return At(root), nil
		}
	}
	for root := path.Dir(dir); !policy.Within(home, root); root = path.Dir(root) {
		if info, err := os.Lstat(root + "/HEAD"); err == nil && IsGitDir(root, "") && trusted(info, dir) {
			return At(root), nil
		}
	}
	return At(dir), nil
}

// trusted keeps a stranger's /tmp/.git from making all of /tmp the project.
func trusted(dotGit os.FileInfo, dir string) bool {
	var st syscall.Stat_t
	found, ok := dotGit.Sys().(*syscall.Stat_t)
	return ok && (int(found.Uid) == os.Getuid() || syscall.Stat(dir, &st) == nil && found.Uid == st.Uid)
}

// At returns the project whose root is the given folder, which has no links.
func At(root string) Project {
	p := Project{Root: root, Key: root}
	gitDir := GitDirOf(root)
	switch common := commonDirOf(gitDir); {
	case gitDir == "":
	case policy.Within(common, root):
		p.Key = common
	case pointsBack(gitDir, common, root):
		p.Key, p.GitDir = common, common
	}
	return p
}

// GitDirOf returns the git directory that root/.git is or names, if any.
func GitDirOf(root string) string {
	var st syscall.Stat_t
	dotGit := path.Join(root, ".git")
	if syscall.Lstat(dotGit, &st) != nil {
		return ""
	}
	if st.Mode&syscall.S_IFMT == syscall.S_IFDIR {
		return dotGit
	}
	dotGit, _ = realpath.From(root, ".git")
	if named := follow(dotGit, "gitdir: ", root); named != "" {
		return named
	}
	return dotGit
}

func commonDirOf(gitDir string) string {
	if common := follow(gitDir+"/commondir", "", gitDir); common != "" {
		return common
	}
	return gitDir
}

// OwnerOf returns the git directory whose linked worktree's gitDir is by its place, or "".
func OwnerOf(gitDir string) string {
	if dir := path.Dir(gitDir); path.Base(dir) == "worktrees" {
		return path.Dir(dir)
	}
	return ""
}

// PointerOf returns the .git file that a linked worktree's git directory names, or "".
func PointerOf(gitDir string) string { return follow(gitDir+"/gitdir", "", gitDir) }

// follow returns the path that one of git's pointer files holds, or "".
func follow(file, prefix, base string) string {
	data, err := realpath.ReadFile(file, 8192)
	named, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok || named == "" {
		return ""
	}
	named, _ = realpath.From(base, named)
	return named
}

// pointsBack reports whether a git directory elsewhere owns up to the work tree
// at root. Anyone can put a .git file in an archive, so its word is not enough.
func pointsBack(gitDir, common, root string) bool {
	if gitDir != common {
		return OwnerOf(gitDir) == common && PointerOf(gitDir) == path.Join(root, ".git")
	}
	return WorkTreeOf(gitDir) == root
}

// WorkTreeOf returns what a git directory's core.worktree names, or "".
func WorkTreeOf(gitDir string) (workTree string) {
	shared := readConfig(gitDir + "/config")
	own := readConfig(gitDir + "/config.worktree")
	for _, s := range append(shared, own...) {
		if s.Key() == "core.worktree" {
			workTree, _ = realpath.From(gitDir, s.Value)
		}
	}
	return workTree
}

// readConfig gives what can be read of a file: git stops at a bad one, and so
// runs nothing that it names.
func readConfig(file string) []gitconfig.Setting {
	data, _ := realpath.ReadFile(file, gitconfig.MaxSize)
	settings, _ := gitconfig.Parse(data)
	return settings
}
