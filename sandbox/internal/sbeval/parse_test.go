package sbeval

import (
	"strings"
	"testing"
)

var rejected = map[string]string{
	`(allow file-eat)`:                              "unknown operation",
	`(allow "file-read*")`:                          "unknown operation",
	`(allow (literal "/a"))`:                        "no operation",
	`(allow file-read* (literal "/a") file-write*)`: "after a filter",
	`(import "system.sb")`:                          "unknown form",
	`(allow file-read* (glob "/a"))`:                "unknown filter",
	`(allow file-read* (require-any))`:              "expected a filter",
	`(allow file-read* (with sugar))`:               "modifier",
	`(allow file-read* (with no-log))`:              "modifier",
	`(allow file-read* (with no-sandbox))`:          "modifier",
	`(deny process-exec (with no-sandbox))`:         "modifier",
	`(allow file-read* (literal (param "Q")))`:      "undefined",
	`(allow file-read* (subpath "/a/"))`:            "not a clean",
	`(allow file-read* (prefix "a"))`:               "not a clean",
	`(allow file-read* (subpath ""))`:               "not a clean",
	`(allow file-read* (regex #""))`:                "empty",
	`(allow file-read* (literal "/\u00e9"))`:        "unknown escape",
	`(allow file-read* (vnode-type FILE))`:          "unknown vnode",
	`(allow file-read* signal (literal "/a"))`:      "does not apply to signal",
	`(allow default (literal "/a"))`:                "does not apply",
	`(allow mach-lookup (sysctl-name "a"))`:         "does not apply",
	`(allow file-read* (remote ip))`:                "does not apply",
	`(allow signal (target friends))`:               "unknown target",
	`(deny system-fcntl (fcntl-command 0x50))`:      "unknown constant",
	`(allow network* (remote ip "127.0.0.1:80"))`:   "host must be",
	`(allow network* (remote ip "*:65536"))`:        "bad port",
	`(allow network* (remote sctp))`:                "unknown protocol",
	`(allow file-read*`:                             "missing )",
	`)`:                                             "unexpected )",
	`"a`:                                            "not closed",
	"; \x00":                                        "NUL",
}

func wantRejected(t *testing.T, rules, problem string) {
	t.Helper()
	if _, err := Parse("(version 1)"+rules, nil); err == nil || !strings.Contains(err.Error(), problem) {
		t.Errorf("%.80s: got %v, want %q", rules, err, problem)
	}
}

func TestRejected(t *testing.T) {
	for rules, problem := range rejected {
		wantRejected(t, rules, problem)
	}
	for _, re := range []string{`(?:a)`, `(?i)a`, `a{2}`, `\d`, `(a)\1`, `a*?`, `[[:alpha:]]`, `[\.]`, `[a`, "\u00e9"} {
		wantRejected(t, `(allow file-read* (regex #"`+re+`"))`, "engine lacks")
	}
	for _, text := range []string{"", "(deny default)", "(version 2)"} {
		if _, err := Parse(text, nil); err == nil {
			t.Errorf("%q has no (version 1) and was accepted", text)
		}
	}
}

func TestLimits(t *testing.T) {
	const one = `(allow file-read* (literal "/a"))`
	long := `(literal "/` + strings.Repeat("a", 999) + `")`
	parse(t, strings.Repeat(one, maxFilters-1))
	parse(t, strings.Repeat("(allow file-read* "+long+")", 66))
	wantRejected(t, strings.Repeat(one, maxFilters+1), "too large")
	wantRejected(t, "(allow file-read* "+strings.Repeat(long, 66)+")", "too large")
	wantRejected(t, `"`+strings.Repeat("a", maxString+1)+`"`, "too long")
	wantRejected(t, strings.Repeat("(", 1000), "too deeply")
}

// FuzzParse checks that whatever parses answers every operation, and that a
// closing deny with a filter, on the very operation, has the last word.
func FuzzParse(f *testing.F) {
	for rules := range rejected {
		f.Add(rules)
	}
	f.Add(`(allow file-read-data (require-all (subpath (param "P")) (require-not (regex #"^/a(b|[c-d])+$"))) (with message "m\n"))`)
	f.Add(`(allow network* (local tcp "localhost:*") (remote unix-socket (prefix "/p"))) (deny signal (target others)) ; end`)
	names := Operations()
	f.Fuzz(func(t *testing.T, rules string) {
		p, err := Parse("(version 1)"+rules+"\n(deny file-read-data (literal \"/p\"))", map[string]string{"P": "/p"})
		if err != nil {
			return
		}
		for _, op := range names {
			v, err := p.Decide(Request{Op: op, Path: "/p", Name: "n", Domain: "AF_UNIX", Target: Self})
			if err != nil || op == "file-read-data" && v.Allowed {
				t.Fatalf("%s: got %+v, %v", op, v, err)
			}
		}
	})
}
