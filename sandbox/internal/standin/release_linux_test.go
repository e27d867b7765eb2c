package standin

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// listSources notes the files of nd7's own that go into a release for a Mac, and into the programs under test.
func listSources() (err error) {
	const files = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	for name, env := range map[string][]string{"release": {"GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=1"}, "tested": {"GOFLAGS=-tags=nd7standin"}} {
		var list bytes.Buffer
		err = errors.Join(err, goOnPrograms(env, &list, "list", "-buildvcs=false", "-deps", "-f", files), os.WriteFile(suitePath(name), list.Bytes(), 0o600))
	}
	return err
}

func TestReleaseHasNoStandIns(t *testing.T) {
	t.Parallel()
	// go test notes what a test opens, and would otherwise reuse a result after the product has changed.
	_ = filepath.WalkDir(module, func(path string, e fs.DirEntry, _ error) error {
		if path != module && e.IsDir() && strings.HasPrefix(e.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
	for build, want := range map[string]bool{"tested": true, "release": false} {
		list, err := os.ReadFile(suitePath(build))
		files := strings.Split(string(list), "\n")
		if err != nil || len(files) < 100 {
			t.Fatalf("the %s build has %d files: %v", build, len(files), err)
		}
		for _, name := range []string{"client/standin_linux.go", "confined/standin_linux.go", "sandboxexec/tool_standin.go"} {
			if has := slices.ContainsFunc(files, func(file string) bool { return strings.HasSuffix(file, name) }); has != want {
				t.Errorf("the %s build has %s: %v", build, name, has)
			}
		}
		// The linker's -X sets only variables.
		if has := slices.ContainsFunc(files, func(file string) bool {
			return filepath.Base(filepath.Dir(file)) == "sandboxexec" && hasVariable(t, file)
		}); has != want {
			t.Errorf("in the %s build, a variable may name the system's programs: %v", build, has)
		}
	}
}

func hasVariable(t *testing.T, name string) bool {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(file.Decls, func(d ast.Decl) bool {
		general, is := d.(*ast.GenDecl)
		return is && general.Tok == token.VAR
	})
}
