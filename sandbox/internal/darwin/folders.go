package darwin

import (
	"path"
	"slices"
	"strings"

	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// Assist implements backend.Sandbox. A profile cannot tell mkdir from moving a
// full folder in, so it refuses a folder that holds protected names, such as
// .vscode, and one above a granted path. The supervisor makes such a folder empty.
func (s *Sandbox) Assist(dir string) bool {
	holdsNames := slices.ContainsFunc(policy.ProtectedNames(), func(g policy.Guard) bool { return strings.HasPrefix(g.Path, path.Base(dir)+"/") })
	aboveGrant := slices.ContainsFunc(s.spec.Rules.Policy().Entries, func(e policy.Entry) bool {
		return e.Rule.Effect == policy.Allow && e.Rule.Kind == policy.Write && e.Rule.Target != dir && policy.Within(e.Rule.Target, dir)
	})
	q := policy.Query{Kind: policy.Write, Target: dir, Object: policy.Dir, Change: policy.Create}
	return (holdsNames || aboveGrant) && s.spec.Rules.Decide(q).Allowed && (makeDir(dir) == nil || realpath.Exists(dir))
}
