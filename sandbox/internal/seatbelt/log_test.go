package seatbelt

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"nd7/sandbox/policy"
)

func logged(message string) string {
	text, _ := json.Marshal(message) // a string always can be
	return `{"processImagePath":"\/kernel","senderImagePath":"` + strings.ReplaceAll(sender, "/", `\/`) + `","eventMessage":` + string(text) + `,"processID":0}`
}

var reports = map[string]Report{
	"Sandbox: gh(64174) deny(1) mach-lookup com.apple.trustd.agent":                       {"gh", 64174, "mach-lookup", "com.apple.trustd.agent", "", 1},
	"3 duplicate reports for Sandbox: perl(34685) deny(1) file-write-create /Users/dev/x": {"perl", 34685, "file-write-create", "/Users/dev/x", "", 3},
	"1 duplicate report for Sandbox: a(1) deny(1) process-exec* /x":                       {"a", 1, "process-exec*", "/x", "", 1},
	"Sandbox: Helper (GPU)(812) deny(1) file-read-data /a b/c (1).txt\ns-1":               {"Helper (GPU)", 812, "file-read-data", "/a b/c (1).txt", "s-1", 1},
	"Sandbox: cat(7) deny(1) file-read-data /a\nother\ns-1":                               {"cat", 7, "file-read-data", "/a\nother", "s-1", 1},
	"Sandbox: open(7) deny(1) lsopen\ns-1":                                                {"open", 7, "lsopen", "", "s-1", 1},
}

const denial = "Sandbox: cat(7) deny(1) file-read-data /x"

var notReports = []string{
	"", "null", "{}", "Filtering the log data using " + Predicate, logged(denial)[:90], logged(denial) + "x",
	strings.Replace(logged(denial), `"processID":0`, `"processID":41`, 1),
	strings.Replace(logged(denial), `,"processID":0`, "", 1),
	strings.Replace(logged(denial), `\/System`, `\/tmp\/System`, 1),
	logged(denial + strings.Repeat("x", maxLogLine)),
	logged("System Policy: cat(7) deny(1) file-read-data /x"),
	logged("Sandbox: cat(7) allow file-read-data /x"),
	logged("Sandbox: a(1) deny(1) file-link /x(7) deny(1) lsopen"),
	logged("Sandbox: cat(-7) deny(1) file-read-data /x"),
	logged("Sandbox: 7) deny(1) file-read-data /x"),
	logged("Sandbox: cat(7) deny(x) file-read-data /x"),
	logged("Sandbox: cat(7) deny(1) \x1b[2J /x"),
	logged("0 duplicate reports for " + denial),
	logged("said " + denial),
}

func TestParseLog(t *testing.T) {
	for message, want := range reports {
		if got, ok := ParseLog([]byte(logged(message) + "\n")); !ok || got != want {
			t.Errorf("%q gives %+v, %t", message, got, ok)
		}
	}
	for _, line := range notReports {
		if got, ok := ParseLog([]byte(line)); ok {
			t.Errorf("%.200q gives %+v", line, got)
		}
	}
}

func TestQuery(t *testing.T) {
	for text, want := range map[string]policy.Query{
		"file-read-data /a b":                             {Kind: policy.Read, Target: "/a b"},
		"process-exec* /a":                                {Kind: policy.Read, Target: "/a"},
		"file-write-mode /a":                              {Kind: policy.Write, Target: "/a"},
		"file-link /a":                                    {Kind: policy.Write, Target: "/a"},
		"file-write-create /a":                            {Kind: policy.Write, Target: "/a", Change: policy.Create},
		"file-write-unlink /a":                            {Kind: policy.Write, Target: "/a", Change: policy.Remove},
		"network-outbound /a.sock":                        {Kind: policy.Socket, Target: "/a.sock"},
		"network-outbound remote:*:5432":                  {Kind: policy.Port, Target: "5432", Port: 5432},
		"network-outbound localhost:80":                   {Kind: policy.Port, Target: "80", Port: 80},
		"network-outbound 192.0.2.1:443":                  {},
		"network-outbound remote:*:0":                     {},
		"network-outbound /private/var/run/mDNSResponder": {},
		"network-bind /a.sock":                            {},
		"mach-lookup com.apple.x":                         {},
		"file-read-data a":                                {},
		"file-write-data /a/../b":                         {},
	} {
		op, target, _ := strings.Cut(text, " ")
		if got, ok := (Report{Operation: op, Target: target}).Query(); ok != (want.Kind != "") || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s gives %+v, %t", text, got, ok)
		}
	}
}

func FuzzParseLog(f *testing.F) {
	for message := range reports {
		f.Add(message)
	}
	for _, line := range notReports {
		f.Add(line[:min(len(line), 400)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, line := range []string{text, logged(text)} {
			r, ok := ParseLog([]byte(line))
			if !ok {
				continue
			}
			if r.Count == 0 || r.PID < 0 || r.Operation == "" || r.Tag != "" && !isTag(r.Tag) {
				t.Fatalf("%q gives %+v", line, r)
			}
			if q, ok := r.Query(); ok && q.Rule().Validate() != nil && q.Kind == policy.Port || ok && q.Kind.IsPath() && q.Target[0] != '/' {
				t.Fatalf("%q asks %+v", line, q)
			}
		}
		if r, ok := ParseLog([]byte(strings.Replace(logged(text), `"processID":0}`, `"processID":9}`, 1))); ok {
			t.Fatalf("a process's own %q gives %+v", text, r)
		}
	})
}
