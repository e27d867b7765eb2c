package gitshim

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, w := range want {
		if !strings.Contains(got, w) {
			t.Errorf("no %q in:\n%s", w, got)
		}
	}
}

func TestGitAloneCannotWriteConfigInTheseTests(t *testing.T) {
	t.Parallel()
	contains(t, newWorld(t, "", true).sh(`fails "$REAL_GIT" config user.name A`), "could not lock config file")
}

func TestRefusalSaysWhyAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir ../empty", true)
	before := w.snapshot()
	for script, key := range map[string]string{
		"git config core.editor e":                     "core.editor",
		"git remote add e ext::e":                      "remote.e.url",
		`git config "$(printf 'a.\033[2J.b')" c`:       "[2J.b",
		"git init --shared ../empty":                   "core.sharedrepository",
		"git clone -c core.pager=p ../up.git ../a/b/c": "core.pager",
	} {
		out := w.sh("fails " + script)
		contains(t, out, "nd7: git's config was not saved", key, "\nhint: ", "status 128")
		if strings.Contains(out, "\x1b") {
			t.Errorf("an escape reached the terminal: %q", out)
		}
	}
	w.checkTidy()
	sameFiles(t, w.snapshot(), before)
}

func TestChangesMadeMeanwhileAreKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `git config branch.main.remote old
		printf '#!/bin/sh\n"$SHIM" config user.name Meanwhile\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`, true)
	out := w.sh(`SHIM=$(command -v git) git push -qu origin main:x
		for n in 1 2 3 4; do git remote add r$n u$n & done; wait; git config --local -l`)
	contains(t, out, "user.name=Meanwhile", "branch.main.remote=origin", "branch.main.merge=refs/heads/x",
		"r1.url=u1", "r2.url=u2", "r3.url=u3", "r4.url=u4")
	if strings.Contains(out, "=old") || strings.Contains(out, "nd7:") {
		t.Errorf("got:\n%s", out)
	}
	w.checkTidy()
}

func TestBecomesGitWhenConfigIsSafe(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `git init -q "$TMPDIR/t"; git init -q node_modules/x
		printf '#!/bin/sh\necho $$ >>"$HOME/pids"\n' >../fake; chmod +x ../fake`, true)
	for _, args := range []string{
		"", "--version", "-C", "status", "-c a.b=c commit -m x", "config user.name", "config --global a.b c", "config --get a.b c",
		"branch -vv", "branch --contains HEAD", "remote -v", "remote get-url origin", "fetch origin", "checkout -- sub/f", "checkout -",
		`-C "$TMPDIR/t" push -u`, "-C node_modules/x config a.b c", `init "$TMPDIR/n"`, "clone u node_modules/y", "clone --mirror u",
	} {
		pids := strings.Fields(w.sh(`: >"$HOME/pids"; REAL_GIT=../fake git ` + args + ` & wait $!; echo $!; cat "$HOME/pids"`))
		if len(pids) != 2 || pids[0] != pids[1] {
			t.Errorf("git %s: the shim and the gits that it ran were %v", args, pids)
		}
	}
	contains(t, w.sh("export REAL_GIT=/absent; fails git status"), "nd7: run /absent", "status 127")
}

func TestSignalReachesGit(t *testing.T) {
	t.Parallel()
	// The editor waits for its input to close, and git waits for the editor.
	w := newWorld(t, "", true)
	cmd := w.command(`export GIT_EDITOR='echo ready; read line; :'; exec git config -e`)
	in, err := cmd.StdinPipe()
	w.check(err)
	out, err := cmd.StdoutPipe()
	w.check(errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(out).ReadString('\n')
	w.check(errors.Join(err, cmd.Process.Signal(syscall.SIGTERM)))
	err = cmd.Wait()
	in.Close()
	if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("the shim ended with %v", err)
	}
	w.checkTidy()
}

func TestGitHasTheTerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", true)
	cmd := w.command(`GIT_EDITOR='test -t 0 && test -t 1 && test -t 2 && read name && echo "[user] name = $name" >>' git config -e
		git clone --no-local ../up.git ../c`)
	terminal, err := pty.Start(cmd)
	w.check(err)
	defer terminal.Close()
	_, err = terminal.WriteString("Typed\n")
	w.check(err)
	screen, _ := io.ReadAll(terminal) // a terminal ends with an error
	w.check(cmd.Wait())
	contains(t, string(screen), "Cloning into '../c'...", "Receiving objects")
	contains(t, w.sh("git config user.name"), "Typed")
}

func TestTMPDIROnAnotherVolume(t *testing.T) {
	t.Parallel()
	tmp, err := os.MkdirTemp("/dev/shm", "")
	if err != nil {
		t.Skip("no second file system:", err)
	}
	defer os.RemoveAll(tmp)
	const script = "git clone -q --no-local ../up.git ../c; git branch -m trunk; git init -q ../n"
	plain, shimmed := newWorld(t, "", false), newWorld(t, "", true)
	plain.sh(script)
	shimmed.sh("TMPDIR=" + quote(tmp) + "; " + script)
	shimmed.checkTidy()
	sameFiles(t, shimmed.snapshot(), plain.snapshot())
}

func FuzzSplitAlias(f *testing.F) {
	f.Add(`push "-u"  'a b'\ c`, "it's")
	f.Add(`a\`, "")
	f.Fuzz(func(t *testing.T, text, last string) {
		words, ok := splitAlias(text)
		if !ok {
			return
		}
		words = append(words, last)
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, quote(word))
		}
		if again, ok := splitAlias(strings.Join(quoted, " \t")); !ok || !slices.Equal(again, words) {
			t.Fatalf("%q came back as %q", words, again)
		}
	})
}

func FuzzArguments(f *testing.F) {
	f.Add("-qb x --depth 1 -obar a -- -b")
	f.Add("--dep")
	f.Fuzz(func(t *testing.T, line string) {
		args := arguments(strings.Split(line, " "))
		flags, operands, options := args.split("bo", "depth")
		if lost := len(args) - len(operands) - len(options); lost < 0 || lost > 1 || len(flags) > len(options) {
			t.Fatalf("%q became %q and %q", args, options, operands)
		}
	})
}

func BenchmarkCommand(b *testing.B) {
	for name, args := range map[string][]string{"passed on": {"rev-parse", "HEAD"}, "shadowed": {"branch", "-u", "origin/main"}} {
		for way, shimmed := range map[string]bool{"plain": false, "shim": true} {
			b.Run(name+"/"+way, func(b *testing.B) {
				w, git := newWorld(b, "", shimmed), "git"
				if shimmed {
					git = w.root + "/bin/git"
				}
				for b.Loop() {
					cmd := exec.Command(git, args...)
					cmd.Dir, cmd.Env = w.root+"/work/p", w.env
					w.check(cmd.Run())
				}
			})
		}
	}
}
