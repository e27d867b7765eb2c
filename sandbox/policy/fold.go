package policy

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// FoldPath is the Fold for macOS: paths that differ only in letter case or in
// Unicode form give the same text, in lower case and NFC.
func FoldPath(path string) string {
	if !strings.ContainsFunc(path, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(path)
	}
	var b strings.Builder
	for path = norm.NFD.String(path); path != ""; {
		r, size := utf8.DecodeRuneInString(path)
		switch {
		case r == utf8.RuneError, r == 'ı': // the dotless i shares a capital with i, but does not fold to it
			b.WriteString(path[:size])
		case r == 'ß', r == 'ẞ': // full case folding, by which .ßh is .ssh
			b.WriteString("ss")
		case 'ﬀ' <= r && r <= 'ﬆ':
			b.WriteString([...]string{"ff", "fi", "fl", "ffi", "ffl", "st", "st"}[r-'ﬀ'])
		default:
			b.WriteRune(unicode.ToLower(unicode.ToUpper(r)))
		}
		path = path[size:]
	}
	return norm.NFC.String(b.String())
}

// decideFolded decides on folded copies of the policy and the query, and gives
// the answer its own spelling back.
func (p *Policy) decideFolded(q Query) Decision {
	spelling := map[string]string{}
	fold := func(path string) string {
		folded := p.Fold(path)
		if _, ok := spelling[folded]; !ok {
			spelling[folded] = path
		}
		return folded
	}
	folded := Policy{
		Sealed: mapped(p.Sealed, fold), Binaries: mapped(p.Binaries, fold),
		Scratch: mapped(p.Scratch, p.Fold), Links: mapped(p.Links, p.Fold), Linkless: mapped(p.Linkless, p.Fold),
		Guards: mapped(p.Guards, func(g Guard) Guard { g.Path = fold(g.Path); return g }),
		Entries: mapped(p.Entries, func(e Entry) Entry {
			if e.Rule.Kind.IsPath() {
				e.Rule.Target = p.Fold(e.Rule.Target)
			}
			return e
		}),
		Fold: p.Fold,
	}
	for _, b := range p.Bounds {
		b.Rules = mapped(b.Rules, func(r Rule) Rule { r.Target = p.Fold(r.Target); return r })
		folded.Bounds = append(folded.Bounds, b)
	}
	q.Repos = mapped(q.Repos, func(r Repo) Repo { return Repo{fold(r.GitDir), mapped(r.Runs, fold), r.Own} })
	// What a name protects is a part of the target.
	for end := len(q.Target); end > 0; end = strings.LastIndexByte(q.Target[:end], '/') {
		fold(q.Target[:end])
	}
	q.Target, q.SavedAs = p.Fold(q.Target), p.Fold(q.SavedAs)

	d := folded.decide(q)
	if i := slices.Index(folded.Entries, d.Entry); i >= 0 {
		d.Entry = p.Entries[i]
	} else if own, ok := spelling[d.Rule.Target]; ok {
		d.Rule.Target = own
	}
	return d
}

func mapped[T any](list []T, f func(T) T) []T {
	out := make([]T, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
