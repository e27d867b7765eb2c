package rules

import (
	"path"
	"testing"

	"pgregory.net/rapid"

	"nd7/sandbox/internal/seeded"
	"nd7/sandbox/policy"
)

func TestTheTrimmedPolicyDecidesAsTheWholeOneDoes(t *testing.T) {
	const root = "/h/p"
	under := func(least int, starts ...string) *rapid.Generator[string] {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "p", ".git", "config", ".envrc", "node_modules"}), least, 2)
		return rapid.Custom(func(t *rapid.T) string {
			return path.Join(rapid.SampledFrom(starts).Draw(t, "start"), path.Join(parts.Draw(t, "parts")...))
		})
	}
	anywhere, inside := under(0, "/", "/h", "/h/pa", root, root+"/a"), under(1, root)
	entry := rapid.Custom(func(t *rapid.T) policy.Entry {
		return policy.Entry{
			From: rapid.SampledFrom([]policy.Origin{policy.FromProject, policy.FromAgent, policy.FromSession, policy.FromCeiling}).Draw(t, "from"),
			Rule: policy.Rule{
				Effect: rapid.SampledFrom([]policy.Effect{policy.Allow, policy.Allow, policy.Deny}).Draw(t, "effect"),
				Kind:   rapid.SampledFrom([]policy.Kind{policy.Write, policy.Read, policy.Socket}).Draw(t, "kind"),
				Target: anywhere.Draw(t, "path"),
			},
		}
	})
	guard := rapid.Custom(func(t *rapid.T) policy.Guard {
		return policy.Guard{
			Path:   anywhere.Draw(t, "path"),
			Class:  rapid.SampledFrom([]policy.Class{policy.Hidden, policy.Protected}).Draw(t, "class"),
			Format: rapid.SampledFrom([]policy.Format{"", policy.AgentState}).Draw(t, "format"),
		}
	})
	seeded.Check(t, func(t *rapid.T) {
		project := policy.Entry{From: policy.FromProject, Rule: policy.Rule{Effect: policy.Allow, Kind: policy.Write, Target: root}}
		whole := policy.Policy{
			Entries: append(rapid.SliceOfN(entry, 0, 6).Draw(t, "entries"), project),
			Guards:  rapid.SliceOfN(guard, 0, 4).Draw(t, "guards"),
			Links:   rapid.SliceOfN(anywhere, 0, 3).Draw(t, "links"),
		}
		trimmed := beneath(whole, root)
		for range 50 {
			q := policy.Query{
				Kind: policy.Write, Target: inside.Draw(t, "target"),
				Object: policy.Object(rapid.IntRange(0, 2).Draw(t, "object")), Change: policy.Change(rapid.IntRange(0, 2).Draw(t, "change")),
			}
			if rapid.Bool().Draw(t, "is a copy") {
				q.SavedAs = path.Dir(q.Target) + "/a"
			}
			if got, want := trimmed.Decide(q), whole.Decide(q); got != want {
				t.Fatalf("%+v gave %+v, not %+v", q, got, want)
			}
		}
	})
}
