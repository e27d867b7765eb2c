package packaging

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A macBuild type-checks the packages of a macOS build with cgo, which only a
// Mac can compile. It cannot check a selector's name or a C type.
type macBuild struct {
	files   *token.FileSet
	sources map[string][]string
	checked map[string]*types.Package
}

// Import reads only declarations, some of which name C's and so have errors.
func (b *macBuild) Import(name string) (*types.Package, error) {
	if b.sources[name] == nil && b.checked[name] == nil {
		name = "vendor/" + name
	}
	// AppKit names a dozen more frameworks, which are large and which nd7 does not use.
	if strings.Contains(name, "/darwinkit/macos/") && !slices.Contains([]string{"appkit", "foundation", "coregraphics"}, path.Base(name)) {
		return nil, os.ErrNotExist
	}
	if b.checked[name] == nil {
		b.checked[name], _, _ = b.check(name, false, strings.NewReplacer())
	}
	return b.checked[name], nil
}

// check returns the errors in a package's files, once edit has had its way with their text.
func (b *macBuild) check(name string, bodies bool, edit *strings.Replacer) (p *types.Package, files []*ast.File, problems []error) {
	for _, file := range b.sources[name] {
		files = append(files, ok(parser.ParseFile(b.files, file, edit.Replace(read(file)), parser.SkipObjectResolution)))
	}
	config := types.Config{Importer: b, FakeImportC: !bodies, IgnoreFuncBodies: !bodies, Error: func(err error) { problems = append(problems, err) }}
	p, _ = config.Check(name, b.files, files, nil)
	return p, files, problems
}

func TestTheCodeThatNeedsCgoTypeChecks(t *testing.T) {
	t.Parallel()
	noteSource()
	const desktop, keystore = "nd7/app/internal/desktop", "nd7/helper/internal/keystore"
	list := exec.Command("go", "list", "-deps", "-f", "{{.ImportPath}}{{range .GoFiles}}\t{{$.Dir}}/{{.}}{{end}}{{range .CgoFiles}}\t{{$.Dir}}/{{.}}{{end}}", desktop, keystore)
	list.Env, list.Stderr = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=1"), os.Stderr
	b := &macBuild{token.NewFileSet(), map[string][]string{}, map[string]*types.Package{"unsafe": types.Unsafe}}
	for line := range strings.Lines(string(ok(list.Output()))) {
		words := strings.Split(strings.TrimSpace(line), "\t")
		b.sources[words[0]] = words[1:]
	}
	for name, mistakes := range map[string]map[string]string{
		desktop:  {"SetCanChooseFiles": "SetCanChoseFiles", "Width: 260": "Wide: 260"},
		keystore: {"SetAccount(name)": "SetAccount(1)"},
	} {
		_, files, problems := b.check(name, true, strings.NewReplacer())
		for _, problem := range problems {
			t.Error(problem)
		}
		for _, file := range files {
			ast.Inspect(file, func(n ast.Node) bool { checkArity(t, n); return true })
		}
		for right, wrong := range mistakes {
			if _, _, problems := b.check(name, true, strings.NewReplacer(right, wrong)); len(problems) != 1 {
				t.Errorf("%s for %s gave %q", wrong, right, problems)
			}
		}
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
