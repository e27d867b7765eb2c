package packaging

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const version = "1.2.3-rc.1"

var programs = []string{"nd7", "nd7-exec", "nd7-helper", "nd7-menu"}

// scratch holds what tests share. Its name has a space, and so has every path in it.
var scratch string

func TestMain(m *testing.M) {
	scratch = ok(os.MkdirTemp("", "nd7 packaging "))
	defer os.RemoveAll(scratch)
	m.Run()
}

func ok[T any](v T, err error) T {
	must(err)
	return v
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func newFolder() string { return ok(os.MkdirTemp(scratch, "")) }

func read(path ...string) string { return string(ok(os.ReadFile(filepath.Join(path...)))) }

func write(path, text string) {
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(text), 0o644))
}

func names(dir string) (all []string) {
	entries, _ := os.ReadDir(dir) // A folder that is not there has none.
	for _, e := range entries {
		all = append(all, e.Name())
	}
	return all
}

// tool finds a program, in sbin too.
func tool(t *testing.T, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	lacking := t.Skipf
	if os.Getenv("CI") != "" {
		lacking = t.Fatalf
	}
	lacking("%s is missing; scripts/test installs it", name)
	return ""
}

// output is all that cmd prints. It must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, said)
	}
	return string(said)
}

// appConstant is the value of a string constant in a file of the app's desktop edge.
func appConstant(t *testing.T, file, name string) (value string) {
	ast.Inspect(ok(parser.ParseFile(token.NewFileSet(), "../app/internal/desktop/"+file, nil, 0)), func(n ast.Node) bool {
		if spec, is := n.(*ast.ValueSpec); is && spec.Names[0].Name == name {
			value = ok(strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value))
		}
		return true
	})
	if value == "" {
		t.Fatalf("%s has no constant %s", file, name)
	}
	return value
}

// standins is a PATH on which the named tools are testdata/standin, and the file of their calls.
type standins struct{ path, log string }

func standIn(names ...string) standins {
	dir := newFolder()
	for _, name := range names {
		must(os.Symlink(ok(filepath.Abs("testdata/standin")), filepath.Join(dir, name)))
	}
	s := standins{dir + ":" + os.Getenv("PATH"), dir + "/calls"}
	write(s.log, "")
	return s
}

func (s standins) env() []string { return []string{"PATH=" + s.path, "CALLS=" + s.log} }

func (s standins) calls() (all [][]string) {
	for line := range strings.Lines(read(s.log)) {
		all = append(all, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return all
}

// A release is a finished run of scripts/release.
type release struct {
	standins
	out, tmp, said string
	status         int
}

// noteSource opens the source folders, so that go test does not reuse a result after they change.
var noteSource = sync.OnceFunc(func() {
	for _, tree := range []string{"Resources", "app", "chain", "cmd", "helper", "packaging", "sandbox", "scripts"} {
		_ = fs.WalkDir(os.DirFS(".."), tree, func(string, fs.DirEntry, error) error { return nil })
	}
})

// runRelease runs the script from outside the checkout, with the system's own bash: on a Mac, 3.2.
func runRelease(s standins, env []string, args ...string) release {
	noteSource()
	dir := newFolder()
	r := release{standins: s, out: dir + "/out", tmp: newFolder()}
	cmd := exec.Command("/bin/bash", append([]string{ok(filepath.Abs("../scripts/release")), "--version", "v" + version, "--out", "out"}, args...)...)
	// With -trimpath, nothing that other builds have left in Go's cache would serve.
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "TMPDIR="+r.tmp, "GOFLAGS="+os.Getenv("GOFLAGS")+" -trimpath=false"), append(s.env(), env...)...)
	said, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		must(err)
	}
	r.said, r.status = string(said), cmd.ProcessState.ExitCode()
	return r
}

func (r release) passed(t *testing.T) release {
	t.Helper()
	if r.status != 0 {
		t.Fatalf("scripts/release: status %d\n%s", r.status, r.said)
	}
	if left := names(r.tmp); left != nil {
		t.Errorf("it left %q in TMPDIR", left)
	}
	return r
}

// failed checks that the script said why, and left nothing that could be taken for a release.
func (r release) failed(t *testing.T, status int, why string) {
	t.Helper()
	if r.status != status || !strings.Contains(r.said, why) {
		t.Errorf("got status %d, want %d and %q:\n%s", r.status, status, why, r.said)
	}
	if left := append(names(r.out), names(r.tmp)...); left != nil {
		t.Errorf("it left %q", left)
	}
}
