package main

import (
	"strings"
	"testing"
	"time"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/sandbox/policy"
)

func TestParseSpan(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "2d": 48 * time.Hour, "1d12h": 36 * time.Hour, "3650d": longestSpan,
		"": 0, "10": 0, "0s": 0, "0d": 0, "-5m": 0, "-1d": 0, "1d-1h": 0, "d": 0, "1.5d": 0, "2days": 0, "3650d1s": 0, "65535d2562047h": 0,
	} {
		if got, err := parseSpan(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("parseSpan(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func FuzzParseSpan(f *testing.F) {
	f.Add("1d12h")
	f.Fuzz(func(t *testing.T, text string) {
		if span, err := parseSpan(text); err == nil && (span <= 0 || span > longestSpan) {
			t.Fatalf("parseSpan(%q) = %v", text, span)
		}
	})
}

func TestLooksLikeHost(t *testing.T) {
	for arg, want := range map[string]bool{
		"https://example.com/a": true, "example.com": true, "localhost:3000": true, "[::1]:80": true, "10.0.0.1": true, "db.internal:5432/x": true,
		"./example.com": false, "notes.md": false, "example.com/page.html": false, "a:b": false, "/srv/a:80": false, "~": false, ".io": false, "": false,
	} {
		if got := looksLikeHost(arg); got != want {
			t.Errorf("looksLikeHost(%q) = %v", arg, got)
		}
	}
}

func TestAnAgentIsToldWhatCameOfAsking(t *testing.T) {
	plea := api.Plea{Rule: policy.Rule{Kind: policy.Host, Target: "pkgs.test"}}
	for result, want := range map[api.Result]string{
		api.Granted:     "Granted: you may connect to pkgs.test. It applies now.",
		api.Rejected:    "the user rejected the request to connect to pkgs.test",
		api.Ungrantable: "cannot be granted",
		api.Unanswered:  "the request stays open",
		"newer":         "no answer yet",
	} {
		got, err := wordOutcome(out.Style{}, plea, api.Outcome{Result: result})
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || (err == nil) != (result == api.Granted) {
			t.Errorf("%s gave %q, %v", result, got, err)
		}
	}
}

func TestEveryVerbHasItsNameAndAnExample(t *testing.T) {
	for _, v := range verbs() {
		if cmd := v.build(); cmd.Name() != v.name || !cmd.Hidden && !strings.Contains(cmd.Example, "nd7 "+v.name) {
			t.Errorf("the verb %s is the command %s, with the examples %q", v.name, cmd.Name(), cmd.Example)
		}
	}
}
