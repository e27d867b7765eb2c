package supervisor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/sandbox/agents"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// maxClues bounds the lines of one tool result that are looked into.
const maxClues = 20

// infer finds the denials of a tool call that the sandbox may not have reported,
// from what the call and its result say. Those are claims, so the rules must
// confirm each. It returns what to tell the model of things that are allowed by
// now and that its own tools still cannot do.
func (l *launch) infer(payload []byte) (notes []string) {
	result := agents.ParseResult(payload)
	consider := func(kind policy.Kind, file, source string) (denied bool) {
		if !filepath.IsAbs(file) {
			file = filepath.Join(result.Cwd, file)
		}
		if !filepath.IsAbs(file) {
			return false
		}
		q := l.rules.QueryFor(policy.Rule{Kind: kind, Target: realpath.Of(file)})
		d := l.rules.Decide(q)
		if subject, _ := l.rules.Subject(q, d); !d.Allowed && !l.denials.untold(subject.Target) {
			l.Denied(backend.Denial{Query: q, Decision: d, Op: "open", Source: source})
		}
		if source == api.SourceToolPath && l.sandbox.Stale(q) && len(notes) == 0 {
			notes = append(notes, fmt.Sprintf("nd7: the user has allowed you to %s %s, but your own file tools keep the sandbox that they "+
				"started with until the user runs 'nd7 restart'. Use a shell command for that path: each gets the present rules.", kind, safetext.Tail(q.Target, 200)))
		}
		return !d.Allowed
	}
	// On Linux too, a file tool gives up on a hidden file's stand-in without opening it.
	if result.Path != "" && !consider(policy.Read, result.Path, api.SourceToolPath) && result.Writes && !l.sandbox.SeesAll() {
		consider(policy.Write, result.Path, api.SourceToolPath)
	}
	if l.sandbox.SeesAll() || result.Path != "" {
		return notes
	}
	for _, file := range refusedPaths(result.Text) {
		if !consider(policy.Read, file, api.SourceToolResult) {
			consider(policy.Write, file, api.SourceToolResult)
		}
	}
	return notes
}

// refusedPaths returns the paths in the lines of a command's output that report
// EPERM, which is how Seatbelt refuses. Programs word that in a few ways:
//
//	touch: /a/b c: Operation not permitted
//	zsh:1: operation not permitted: /a/b
//	Error: EPERM: operation not permitted, open '/a/b'
//	open /a/b: operation not permitted
func refusedPaths(output string) (files []string) {
	const phrase = "peration not permitted"
	for line := range strings.Lines(output) {
		before, after, found := strings.Cut(strings.TrimSpace(line), phrase)
		if !found || len(line) > 2*4096 {
			continue
		}
		if file := cmp.Or(pathIn(after), pathIn(strings.TrimRight(before, "Oo"))); file != "" && !slices.Contains(files, file) {
			if files = append(files, file); len(files) == maxClues {
				break
			}
		}
	}
	return files
}

// pathIn returns the last quoted text in a part of a line, else its last field that looks like a path.
func pathIn(text string) string {
	for _, quote := range []string{"'", `"`, "’"} {
		if parts := strings.Split(strings.ReplaceAll(text, "‘", "’"), quote); len(parts) > 2 {
			return parts[len(parts)-2]
		}
	}
	fields := strings.Split(text, ": ")
	for i, field := range slices.Backward(fields) {
		if _, rest, ok := strings.Cut(field, " /"); ok && !strings.HasPrefix(field, "/") {
			return "/" + rest
		}
		// The first field is the program's own name.
		if i > 0 && strings.ContainsAny(field, "/.") && (field[0] == '/' || !strings.Contains(field, " ")) {
			return field
		}
	}
	return ""
}
