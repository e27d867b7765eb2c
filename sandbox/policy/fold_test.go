package policy

import (
	"strings"
	"testing"
)

func TestFoldPath(t *testing.T) {
	for path, want := range map[string]string{
		"/Users/Me": "/users/me", "/CAFE\u0301": "/caf\u00e9", "/.\u00dfh": "/.ssh", "/con\ufb01g": "/config", "/hoo\u212a\u017f": "/hooks",
		"/\u03a3\u03c2": "/\u03c3\u03c3", "/\u1112\u1161\u11ab": "/\ud55c", "/.g\u0131t": "/.g\u0131t", "/A\xff": "/a\xff",
	} {
		if got := FoldPath(path); got != want {
			t.Errorf("%+q: got %+q, want %+q", path, got, want)
		}
	}
}

func TestFoldedDecisionsKeepTheirSpelling(t *testing.T) {
	p := sample("write /O/Caf\u00e9, write /X, deny write /x, env A_TOKEN")
	p.Fold = FoldPath
	p.Guards = append(p.Guards, Guard{Path: "/h/Library/Mail", Class: Hidden})
	for query, want := range map[string]string{
		"write /o/CAFE\u0301/a":      "yes granted /O/Caf\u00e9",
		"write /X/a":                 "no refused /x",
		"read /H/LIBRARY/mail/a":     "no hidden /h/Library/Mail",
		"read /h/.STATE/nd7":         "no sealed /h/.state/nd7",
		"write /H/p/.Git/con\ufb01g": "no protected git-config /H/p/.Git/con\ufb01g",
		"write /h/p/Tools/A":         "no protected /h/P/tools",
		"write /h/p/Pods/.envrc":     "yes default /h/p",
		"write /T/.envrc":            "yes default /t",
		"socket /Run/S":              "no default /Run/S",
		"env a_token":                "no hidden a_token",
	} {
		q := rule(query).Query()
		q.Repos = []Repo{{GitDir: "/h/P/.git", Runs: []string{"/h/P/tools"}}}
		if d := p.Decide(q); verdict(d)+" "+d.Rule.Target != want {
			t.Errorf("%s: got %+v, want %s", query, d, want)
		}
	}
}

func FuzzFoldPath(f *testing.F) {
	f.Add("/A\u0301/\u1e9e/\u0130\xff")
	f.Fuzz(func(t *testing.T, path string) {
		if folded := FoldPath(path); strings.Count(folded, "/") != strings.Count(path, "/") || FoldPath(folded) != folded {
			t.Errorf("%+q became %+q, then %+q", path, folded, FoldPath(folded))
		}
	})
}
