package desktop

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A macBuild type-checks the packages of a macOS build with cgo, which only a
// Mac can compile. It cannot check a selector's name or a C type.
type macBuild struct {
	t       *testing.T
	files   *token.FileSet
	checked map[string]*types.Package
}

type listed struct {
	ImportPath, Dir   string
	GoFiles, CgoFiles []string
	ImportMap         map[string]string
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

// check returns the errors in p's files, once edit has had its way with their text.
func (b *macBuild) check(p listed, bodies bool, edit *strings.Replacer) (files []*ast.File, problems []string) {
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		source, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			b.t.Fatal(err)
		}
		file, err := parser.ParseFile(b.files, name, edit.Replace(string(source)), parser.SkipObjectResolution)
		if err != nil {
			b.t.Fatal(err)
		}
		files = append(files, file)
	}
	config := types.Config{
		FakeImportC:      !bodies,
		IgnoreFuncBodies: !bodies,
		Error:            func(err error) { problems = append(problems, err.Error()) },
		Importer: importer(func(path string) (*types.Package, error) {
			if vendored, ok := p.ImportMap[path]; ok {
				path = vendored
			}
			return b.checked[path], nil
		}),
	}
	b.checked[p.ImportPath], _ = config.Check(p.ImportPath, b.files, files, nil)
	return files, problems
}

func TestTheMacCodeTypeChecks(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,CgoFiles,ImportMap", ".")
	list.Env, list.Stderr = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=1"), os.Stderr
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	b := macBuild{t, token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}}
	var p listed // This package comes last.
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		if p = (listed{}); packages.Decode(&p) != nil {
			t.Fatalf("go list printed %.200s", out)
		}
		if p.ImportPath != "unsafe" {
			b.check(p, false, strings.NewReplacer()) // Only the declarations matter, and some of those name C's.
		}
	}
	files, problems := b.check(p, true, strings.NewReplacer())
	for _, problem := range problems {
		t.Error(problem)
	}
	for _, file := range files {
		ast.Inspect(file, func(n ast.Node) bool { checkArity(t, n); return true })
	}
	if _, problems := b.check(p, true, strings.NewReplacer("SetCanChooseFiles", "SetCanChoseFiles")); len(problems) != 1 {
		t.Errorf("a misspelt method of AppKit's gave %q", problems)
	}
}

// checkArity wants a message to have an argument for each colon in its selector.
func checkArity(t *testing.T, n ast.Node) {
	call, ok := n.(*ast.CallExpr)
	if !ok || types.ExprString(call.Fun) != "send" {
		return
	}
	if selector, err := strconv.Unquote(types.ExprString(call.Args[1])); err != nil || strings.Count(selector, ":") != len(call.Args)-2 {
		t.Errorf("%s has %d arguments", types.ExprString(call.Args[1]), len(call.Args)-2)
	}
}
