package gitshim

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/realpath"
)

// The test binary is the shim when it is called git.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "git" {
		os.Exit(Main(os.Getenv("REAL_GIT"), os.Args[1:], Supervisor{Save: supervise}))
	}
	os.Exit(m.Run())
}

// supervise saves as the supervisor does. It also leaves the same bytes in
// config.lock, which makes each write by git itself fail, even for root, and
// shows afterwards that the config came this way.
func supervise(file string, before, after []byte) error {
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if now, err := readConfig(file); err != nil || !bytes.Equal(now, before) || (now == nil) != (before == nil) {
		return errors.New("the file has changed")
	}
	scope := gitconfig.Scope{Own: before == nil, Dormant: func() bool { return false }}
	if strings.Contains(file, "/modules/") {
		scope.WorkTree = func(string) bool { return true }
	}
	if err := scope.Check(before, after); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(file+".lock", after, 0o666), os.WriteFile(file+".new", after, 0o666), os.Rename(file+".new", file))
}

// A world is a scratch home, with a remote up.git and its clone in work/p.
type world struct {
	testing.TB
	root string
	env  []string
}

// prepare runs with plain git, before the rest of a case's own set-up.
const prepare = `
printf '[user]\nname=N\nemail=n@example.com\n[init]\ndefaultBranch=main\n[advice]\ndetachedHead=false\n' >"$HOME/.gitconfig"
git init -q p; cd p; mkdir sub; echo 1 >sub/f; git add .; git commit -qm one; echo 2 >sub/f; git commit -qam two
git init -q --bare ../up.git; git remote add origin ../up.git; git push -q origin main main~:refs/heads/topic
`

func newWorld(t testing.TB, setUp string, shimmed bool) *world {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	// The name has what is special to a shell, a glob, -c and a config file.
	w := &world{TB: t, root: filepath.Join(realpath.Of(t.TempDir()), `a b'[c]=*`)}
	for _, dir := range []string{"bin", "home", "tmp", "work"} {
		w.check(os.MkdirAll(filepath.Join(w.root, dir), 0o777))
	}
	w.env = []string{
		"PATH=" + w.root + "/bin:" + os.Getenv("PATH"), "HOME=" + w.root + "/home", "TMPDIR=" + w.root + "/tmp", "REAL_GIT=" + git,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=1700000000 +0000", "GIT_COMMITTER_DATE=1700000000 +0000", "LC_ALL=C",
		"GIT_CEILING_DIRECTORIES=" + w.root, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir(),
	}
	w.sh("cd ..\n" + prepare + setUp)
	if shimmed {
		self, err := os.Executable()
		w.check(errors.Join(err, os.Symlink(self, w.root+"/bin/git")))
		w.configs(func(file string, data []byte) { w.check(os.WriteFile(file+".lock", data, 0o666)) })
	}
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", `fails() { if "$@"; then exit 99; else echo "status $?"; fi; }`+"\n"+script)
	cmd.Dir, cmd.Env = w.root+"/work/p", w.env
	w.check(os.MkdirAll(cmd.Dir, 0o777))
	return cmd
}

// sh runs a script in the clone, and returns what it printed.
func (w *world) sh(script string) string {
	w.Helper()
	out, err := w.command(script).CombinedOutput()
	if err != nil {
		w.Fatalf("%v\n%s", err, out)
	}
	return w.anywhere(string(out))
}

func (w *world) anywhere(s string) string { return strings.ReplaceAll(s, w.root, "ROOT") }

func (w *world) walk(visit func(path string, info fs.FileInfo, data []byte)) {
	w.check(filepath.Walk(w.root+"/work", func(path string, info fs.FileInfo, err error) error {
		var data []byte
		if err == nil && info.Mode().IsRegular() {
			data, err = os.ReadFile(path)
		}
		visit(path, info, data)
		return err
	}))
}

// configs visits each config that the sandbox would protect.
func (w *world) configs(visit func(file string, data []byte)) {
	w.walk(func(path string, _ fs.FileInfo, data []byte) {
		if strings.Contains(path, "/.git/") && filepath.Base(path) == "config" && !strings.Contains(path, "node_modules") {
			visit(path, data)
		}
	})
}

// checkTidy fails if a config was not written by supervise, or a shadow is left.
func (w *world) checkTidy() {
	w.Helper()
	w.configs(func(file string, data []byte) {
		if saved, err := os.ReadFile(file + ".lock"); err != nil || !bytes.Equal(saved, data) {
			w.Errorf("%s was written directly", file)
		}
	})
	if left := w.sh(`ls "$TMPDIR"`); strings.Contains(left, "nd7-git-") {
		w.Errorf("left in TMPDIR: %s", left)
	}
}

// snapshot describes every file. The index holds inode numbers, so only its presence counts.
func (w *world) snapshot() map[string]string {
	files := map[string]string{}
	w.walk(func(path string, info fs.FileInfo, data []byte) {
		if info.Name() == "index" {
			data = nil
		}
		if !strings.HasSuffix(info.Name(), ".lock") {
			files[w.anywhere(path)] = fmt.Sprintf("%v %q", info.Mode(), w.anywhere(string(data)))
		}
	})
	return files
}
