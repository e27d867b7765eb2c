package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"nd7/helper/paths"
)

// programs is the folder that holds nd7's programs, built for these tests.
var programs string

func TestMain(m *testing.M) { os.Exit(buildAndTest(m)) }

func buildAndTest(m *testing.M) int {
	var err error
	if programs, err = os.MkdirTemp("", "nd7-programs"); err == nil {
		defer os.RemoveAll(programs)
		build := exec.Command("go", "build", "-buildvcs=false", "-o", programs, "nd7/cmd/...")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "building the programs:", err)
		return 1
	}
	return m.Run()
}

// needsScratchHome skips a test where HOME would not keep nd7 out of the real home.
func needsScratchHome(t testing.TB) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does nd7 take its home from HOME")
	}
}

// A scratchHome is a user with nothing but a home folder.
type scratchHome struct{ paths.Dirs }

func (h scratchHome) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(programs, "nd7"), args...)
	cmd.Dir, cmd.Env = h.Home, []string{"HOME=" + h.Home, "TERM=xterm", "PATH=" + programs + ":" + os.Getenv("PATH")}
	return cmd
}

func (h scratchHome) nd7(args ...string) error {
	if said, err := h.command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("nd7 %v: %w: %s", args, err, said)
	}
	return nil
}

// holdsSoon reports whether a condition comes to hold within a time that any machine meets.
func holdsSoon(condition func() bool) bool {
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}
