// Package blackbox tests the built nd7, nd7-exec and nd7-helper as a user meets
// them. A test's name begins with its group: Boundary, Everyday, Terminal, Rules,
// Requests, Record, Agent, Claude, Codex, Gemini or Layout.
//
// Each test has a scratch home. On Linux the whole suite also runs in namespaces
// of its own, with a loopback and no other network.
//
// A test that lacks a tool is skipped, or fails if CI is set. On Linux, root can set
// ND7_TEST_UID to run the tests as that ordinary user, who need not exist. ND7_TEST_BASE
// moves the scratch homes to another file system.
package blackbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// suiteVariable names the folder that holds the binaries and every test's home.
const suiteVariable = "ND7_TEST_SUITE"

// raceVariable has the programs built with the race detector.
const raceVariable = "ND7_TEST_RACE"

// module is the root of the source tree, seen from this package's folder.
const module = "../../../.."

func suitePath(name string) string { return filepath.Join(os.Getenv(suiteVariable), name) }

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "probe" {
		os.Exit(probe(os.Args[1:]))
	}
	// Under nohup, or in a script's background, the programs would ignore these too.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	status, err := runSuite(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "setting up the tests:", err)
		status = 1
	}
	os.Exit(status)
}

func runSuite(m *testing.M) (int, error) {
	if os.Getenv(suiteVariable) == "" {
		// Not /tmp, of which the sandbox makes a special case, nor TMPDIR, which on
		// macOS is too long for a socket's path.
		base, err := filepath.EvalSymlinks(cmp.Or(os.Getenv("ND7_TEST_BASE"), "/var/tmp"))
		if err != nil {
			return 0, err
		}
		dir, err := os.MkdirTemp(base, "nd7-")
		if err != nil {
			return 0, err
		}
		defer removeTree(dir)
		if err := errors.Join(os.Chmod(dir, 0o755), os.Setenv(suiteVariable, dir), build()); err != nil {
			return 0, err
		}
	}
	return isolate(m)
}

func build() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-ec", `umask 022; cd "$1"; suite=$2
		go build -ldflags "$3" -o "$suite/bin/" ./cmd/nd7 ./cmd/nd7-exec ./cmd/nd7-helper
		mkdir "$suite/tools"; mkdir -m 777 "$suite/homes"
		cp "$4" "$suite/tools/probe"; chmod 755 "$suite/tools/probe"
		ln -s "$(go env GOROOT)/bin/go" "$suite/tools/go"`, "sh", module, suitePath(""), linkerFlags(), self)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if os.Getenv(raceVariable) != "" {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=1", "GOFLAGS=-race")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// dependOnSource lists the source folders. go test takes note of what a test
// opens, and would otherwise reuse a result after the product has changed.
func dependOnSource() {
	_ = filepath.WalkDir(module, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != module && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
}

// removeTree also removes read-only folders.
func removeTree(dir string) {
	if os.RemoveAll(dir) != nil {
		_ = exec.Command("chmod", "-R", "u+rwx", dir).Run()
		_ = os.RemoveAll(dir)
	}
}

// long skips a test that costs several seconds and repeats much of another.
func long(t *testing.T) {
	if os.Getenv("ND7_TEST_LONG") == "" {
		t.Skip("set ND7_TEST_LONG=1")
	}
}

func lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing; scripts/test installs it", what)
	}
	t.Skipf("%s is missing; scripts/test installs it", what)
}
