package project

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// homeWith runs a script in a scratch home that has a repository called main.
func homeWith(t *testing.T, script string) string {
	home := realpath.Of(t.TempDir())
	sh := exec.Command("sh", "-ec", `
		printf '[user]\nname=A\nemail=a@a.test\n[protocol "file"]\nallow=always\n' >.gitconfig
		git init -q main && git -C main commit -q --allow-empty -m first
		`+script)
	sh.Dir, sh.Env = home, []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "PATH=/usr/bin:/bin:/usr/local/bin"}
	if out, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return home
}

func TestFind(t *testing.T) {
	home := homeWith(t, `
		git init -q .
		git clone -q --bare main bare.git && git -C bare.git worktree add -q ../of-bare
		git -C main worktree add -q ../linked
		git -C main submodule -q add ../bare.git lib/sub
		git init -q main/nested
		git init -q --separate-git-dir apart.git apart
		mkdir -p plain/a main/a/b main/empty/.git claims-main claims-linked claims-sub dot-link forged/own
		echo 'gitdir: ../main/.git' >claims-main/.git
		cp linked/.git claims-linked/.git
		echo 'gitdir: ../main/.git/modules/lib/sub' >claims-sub/.git
		ln -s ../main/.git dot-link/.git
		echo 'gitdir: own' >forged/.git; echo ../../main/.git >forged/own/commondir; echo ../.git >forged/own/gitdir
		ln -s main/a shortcut`)
	for dir, want := range map[string]string{ // root, git directory, key
		"main/a/b":      "main,,main/.git",
		"main/.git":     "main,,main/.git",
		"main/empty":    "main,,main/.git",
		"shortcut/b":    "main,,main/.git",
		"main/nested":   "main/nested,,main/nested/.git",
		"linked":        "linked,main/.git,main/.git",
		"of-bare":       "of-bare,bare.git,bare.git",
		"main/lib/sub":  "main/lib/sub,main/.git/modules/lib/sub,main/.git/modules/lib/sub",
		"plain/a":       "plain/a,,plain/a",
		"apart":         "apart,,apart",
		"claims-main":   "claims-main,,claims-main",
		"claims-linked": "claims-linked,,claims-linked",
		"claims-sub":    "claims-sub,,claims-sub",
		"dot-link":      "dot-link,,dot-link",
		"forged":        "forged,,forged",
	} {
		p, err := Find(home+"/"+dir, home)
		if got := strings.ReplaceAll(p.Root+","+p.GitDir+","+p.Key, home+"/", ""); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", dir, got, err, want)
		}
	}
	for _, dir := range []string{"/", home, home + "/.."} {
		if p, err := Find(dir, home); err == nil {
			t.Errorf("%s gave %+v", dir, p)
		}
	}
}

func TestWhatRepositoriesRun(t *testing.T) {
	home := homeWith(t, `
		git clone -q --bare main bare.git
		git -C main submodule -q add ../bare.git lib/sub
		git -C main/lib/sub config core.hooksPath githooks
		git -C main config core.hooksPath .husky/_
		git -C main config includeIf.onbranch:x.path ../common.cfg
		printf '[include]\npath=common.cfg\npath=~/second.cfg\n' >main/common.cfg
		mkdir -p main/.git/hooks dotfiles/config/git && ln -s ../../scripts/check main/.git/hooks/pre-commit
		ln -s dotfiles/config .config
		printf '[include]\npath=work\n[core]\nhooksPath=~/hooks\n' >.config/git/config`)
	repos := NewRepos(home+"/main", home, []string{"~/.config/git/config"})
	runs := func(all []policy.Repo, names string) {
		t.Helper()
		for name := range strings.FieldsSeq(names) {
			if !slices.ContainsFunc(all, func(r policy.Repo) bool { return slices.Contains(r.Runs, home+"/"+name) }) {
				t.Errorf("%s is not in %+v", name, all)
			}
		}
	}
	const ofMain = "main/.husky main/common.cfg second.cfg main/scripts/check dotfiles/config/git/config dotfiles/config/git/work hooks "
	runs(repos.Around(home+"/main/a"), ofMain)
	runs(repos.Around(home+"/elsewhere/a"), ofMain)
	runs(repos.Around(home+"/main/lib/sub/a"), ofMain+"main/lib/sub/githooks")
	runs(repos.Known(), ofMain+"main/lib/sub/githooks")
	runs(NewRepos("", home, []string{"~/.config/git/config"}).Known(), "hooks")
	if all := repos.Around(home + "/bare.git/hooks/update"); !slices.ContainsFunc(all, func(r policy.Repo) bool { return r.GitDir == home+"/bare.git" }) {
		t.Errorf("the bare repository is not in %+v", all)
	}
}

func TestARepositoryStaysTheSessionsOwnWhenMoved(t *testing.T) {
	home := homeWith(t, "")
	repos := NewRepos(home+"/main", home, nil)
	own := func() bool {
		return slices.ContainsFunc(repos.Around(home+"/main/.git/config"), func(r policy.Repo) bool { return r.Own })
	}
	repos.SetOwn(home+"/new/.git", true)
	before := own()
	repos.Moved(home+"/new", home+"/main")
	moved := own()
	if repos.SetOwn(home+"/main/.git", false); before || !moved || own() {
		t.Errorf("own before the move: %v; after it: %v; once removed: %v", before, moved, own())
	}
}

func TestAMemoIsKeptOnlyForWhatIsUnchanged(t *testing.T) {
	file, m, reads := t.TempDir()+"/config", memo[int]{}, 0
	look := func(age time.Duration, want int) {
		t.Helper()
		if got, _ := m.of(file, os.O_RDONLY, time.Now().Add(age), func(*os.File) (int, error) { reads++; return reads, nil }); got != want {
			t.Errorf("got read %d, want %d", got, want)
		}
	}
	put := func(content string) {
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	look(time.Hour, 0)
	put("a")
	look(-time.Hour, 1) // too young to keep
	look(time.Hour, 2)
	look(time.Hour, 2)
	put("bb")
	look(time.Hour, 3)
}

func TestWhatIsKeptOfARepositoryLosesNoHooks(t *testing.T) {
	home := homeWith(t, "git -C main config core.hooksPath .checks; mkdir main/.checks; ln -s ../lint main/.checks/pre-commit")
	root := home + "/main"
	guards := func(r *Repos) bool {
		r.Forget()
		runs := r.Around(root + "/lint")[1].Runs
		return slices.Contains(runs, root+"/lint") || slices.Contains(runs, root)
	}
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Error(err)
		}
	}
	time.Sleep(settled)

	t.Run("read while it is moved away and back", func(t *testing.T) {
		var over atomic.Bool
		var mover sync.WaitGroup
		mover.Go(func() {
			for !over.Load() {
				must(errors.Join(syscall.Rename(root, home+"/away"), syscall.Rename(home+"/away", root)))
			}
		})
		finders := make([]*Repos, 5000)
		for i := range finders {
			finders[i] = NewRepos(home, home, nil)
			finders[i].Around(root + "/lint")
		}
		over.Store(true)
		mover.Wait()
		if slices.ContainsFunc(finders, func(r *Repos) bool { return !guards(r) }) {
			t.Error("its hook is not protected")
		}
	})

	t.Run("read with no descriptor left", func(t *testing.T) {
		r := NewRepos(root, home, nil)
		must(os.WriteFile(root+"/.checks/new", nil, 0o644)) // so that the config is kept, and this folder is not
		guards(r)
		var old syscall.Rlimit
		must(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old))
		must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: old.Max}))
		guarded := guards(r)
		if must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old)); !guarded {
			t.Error("its hook is not protected")
		}
	})
}
