package policy

import (
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nd7/sandbox/internal/seeded"
)

var (
	somePaths = rapid.Custom(func(t *rapid.T) string {
		start := rapid.SampledFrom([]string{"/", "/h", "/h/p", "/h/p/.git", "/h/.ssh", "/h/.zsh", "/h/.state", "/t"}).Draw(t, "start")
		parts := rapid.SampledFrom([]string{"a", "p", "nd7", "hooks", "config", ".git", ".envrc", ".claude", "skills"})
		return path.Join(append([]string{start}, rapid.SliceOfN(parts, 0, 3).Draw(t, "parts")...)...)
	})
	someKinds   = rapid.SampledFrom([]Kind{Write, Write, Read, Socket})
	someQueries = rapid.Custom(func(t *rapid.T) Query {
		return Query{
			Kind: someKinds.Draw(t, "kind"), Target: somePaths.Draw(t, "target"),
			Object: Object(rapid.IntRange(0, 2).Draw(t, "object")), Change: Change(rapid.IntRange(0, 2).Draw(t, "change")),
		}
	})
	somePolicies = rapid.Custom(func(t *rapid.T) *Policy {
		p := sample("")
		for range rapid.IntRange(0, 5).Draw(t, "rules") {
			effect := rapid.SampledFrom([]Effect{Allow, Allow, Allow, Deny}).Draw(t, "effect")
			p = with(p, Rule{Effect: effect, Kind: someKinds.Draw(t, "kind"), Target: somePaths.Draw(t, "path")})
		}
		return p
	})
)

func with(p *Policy, r Rule) *Policy {
	more := *p
	more.Entries = append(slices.Clip(p.Entries), Entry{Rule: r, From: FromSession})
	return &more
}

// forAll checks a property on many queries for each policy.
func forAll(t *testing.T, holds func(*Policy, Query, Decision) bool) {
	seeded.Check(t, func(t *rapid.T) {
		p := somePolicies.Draw(t, "policy")
		for _, q := range rapid.SliceOfN(someQueries, 30, 30).Draw(t, "queries") {
			if d := p.Decide(q); !holds(p, q, d) {
				t.Fatalf("%+v gave %+v under %+v", q, d, p.Entries)
			}
		}
	})
}

func TestAWiderGrantOpensNothingThatIsShut(t *testing.T) {
	forAll(t, func(p *Policy, q Query, d Decision) bool {
		if d.Allowed || d.Class == Default {
			return true
		}
		for dir := d.Rule.Target; dir != "/"; {
			// A link on the way to a guarded path is itself the thing to grant.
			if dir = path.Dir(dir); (q.Object != Link || dir != q.Target) && with(p, Rule{Effect: Allow, Kind: q.Kind, Target: dir}).Decide(q).Allowed {
				return false
			}
		}
		return true
	})
}

func TestTheExactGrantOpensAllButTheSealedAndTheRefused(t *testing.T) {
	forAll(t, func(p *Policy, q Query, d Decision) bool {
		return q.Object == Link || with(p, q.Rule()).Decide(q).Allowed == (d.Class != Sealed && d.Class != Refused)
	})
}

func TestWhatCanBeWrittenCanBeRead(t *testing.T) {
	forAll(t, func(p *Policy, q Query, d Decision) bool {
		writes := q.Kind == Write && q.Object == File && (d.Allowed || d.Format != "")
		return !writes || p.Decide(Query{Kind: Read, Target: q.Target}).Allowed
	})
}

func TestTheOrderOfRulesDoesNotCount(t *testing.T) {
	forAll(t, func(p *Policy, q Query, d Decision) bool {
		back := *p
		back.Entries, back.Guards = slices.Clone(p.Entries), slices.Clone(p.Guards)
		slices.Reverse(back.Entries)
		slices.Reverse(back.Guards)
		return verdict(back.Decide(q)) == verdict(d)
	})
}

func TestFoldedItDecidesAsForThePlainSpelling(t *testing.T) {
	forAll(t, func(p *Policy, q Query, d Decision) bool {
		folded := *p
		folded.Fold, q.Target = FoldPath, strings.ToUpper(q.Target)
		got := folded.Decide(q)
		return verdict(got) == verdict(d) && strings.EqualFold(got.Rule.Target, d.Rule.Target) && (!d.Allowed || got == d)
	})
}

func TestParseIsIdempotent(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Fields("~ / . .. a B.test *. :80 : [ ] ::2 192.0.2.1 localhost https:// git@ _ 7"))
	seeded.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 1, 5), 20, 20).Draw(t, "texts") {
			checkParse(t, strings.Join(parts, ""))
		}
	})
}

// The Linux broker rests on this, and so need not look at what it removes.
func TestWhereALinkCanBeRemovedAFileCan(t *testing.T) {
	forAll(t, func(p *Policy, q Query, _ Decision) bool {
		q.Kind, q.Change = Write, Remove
		file, link := q, q
		file.Object, link.Object = File, Link
		return !p.Decide(link).Allowed || p.Decide(file).Allowed
	})
}
