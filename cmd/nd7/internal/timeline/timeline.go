// Package timeline turns the frames of a log into lines for people, one frame
// at a time and in constant memory.
package timeline

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"nd7/helper/api"

	"nd7/chain"
	"nd7/cmd/nd7/internal/out"
	"nd7/helper/safetext"
)

// textLimit is how many characters of an agent's text a line shows.
const textLimit = 160

// A Timeline prints one session.
type Timeline struct {
	Out  *out.Printer
	Zone *time.Location
	All  bool // fold nothing

	day          string // of the last line; empty before the first
	quiet, hooks uint64 // frames folded
}

// An entry is the safe text of one frame.
type entry struct {
	ink         out.Ink
	label, text string
	fold        *uint64 // the count that stands in for it, if it is noise
}

// Add prints a frame, or counts it if it is noise.
func (t *Timeline) Add(f chain.Frame) {
	e := t.describe(f)
	if e.fold != nil && !t.All {
		*e.fold++
		return
	}
	p, at := t.Out, time.Unix(0, f.TS).In(t.Zone)
	if t.day == "" {
		p.Linef("%s on %s", p.Paint(out.Bold, "Session "+safetext.Short(f.SessionID, 128)), safetext.Short(f.Host, 64))
		p.Linef("%s", p.Paint(out.Dim, "A claim is the agent's word. nd7 itself saw each attempt and effect. Control is what you or nd7 decided."))
	}
	if day := at.Format("Mon 2 Jan 2006 MST"); day != t.day {
		t.day = day
		p.Linef("\n%s", p.Paint(out.Bold, day))
	}
	class, ink := standing(f.Source)
	line := fmt.Sprintf("%s  %s  %s %s",
		p.Paint(out.Dim, fmt.Sprintf("%4d  %s", f.Seq, at.Format(time.TimeOnly))),
		p.Paint(ink, fmt.Sprintf("%-7s", class)),
		p.Paint(e.ink, e.label)+strings.Repeat(" ", max(0, 8-len(e.label))), e.text)
	p.Linef("%s", strings.TrimRight(line, " "))
}

// Finish says what was folded.
func (t *Timeline) Finish() {
	var folded []string
	if t.quiet > 0 {
		folded = append(folded, out.Count(t.quiet, "quiet denial"))
	}
	if t.hooks > 0 {
		folded = append(folded, out.Count(t.hooks, "routine hook"))
	}
	if len(folded) > 0 {
		t.Out.Linef("\n%s", t.Out.Paint(out.Dim, "Folded: "+strings.Join(folded, " and ")+". Show everything with --all."))
	}
}

// standing says how far a frame from this source can be believed.
func standing(source string) (string, out.Ink) {
	switch class, _, _ := strings.Cut(source, ":"); class {
	case "intent":
		return "claim", out.Dim
	case "attempt", "effect", "control":
		return class, out.Bold
	}
	return "unknown", out.Dim
}

func (t *Timeline) describe(f chain.Frame) entry {
	// An agent chooses all of a claim's body, so only the kinds that nd7 itself
	// writes as claims are read as nd7's bodies.
	claim := strings.HasPrefix(f.Source, "intent:")
	switch {
	case f.Kind == chain.KindCommand:
		return t.command(f)
	case f.Kind == chain.KindDenial:
		return t.denial(f)
	case f.Kind == chain.KindGap:
		return t.gap(f)
	case claim:
		return t.claim(f)
	case f.Kind == chain.KindSessionStart:
		return t.start(f)
	case f.Kind == chain.KindSessionEnd:
		return t.end(f)
	case f.Kind == chain.KindRestart:
		return entry{ink: out.Bold, label: "restart", text: t.short(strings.Join(decode[api.RestartBody](f.Body).Command, " "))}
	case f.Kind == chain.KindConnect:
		return t.connect(f)
	case f.Kind == chain.KindGrant || f.Kind == chain.KindRevoke:
		return t.change(f)
	}
	return t.other(f)
}

// other shows a kind that has no wording of its own.
func (t *Timeline) other(f chain.Frame) entry {
	return entry{label: safetext.Short(f.Kind, 24), text: t.short(string(f.Body))}
}

// short shows text that may be of any length.
func (t *Timeline) short(text string) string {
	return t.Out.Prose(safetext.Short(strings.TrimSpace(text), textLimit))
}

// decode takes from data what fits T. A member of another type, which a later
// version or an agent may write, is passed over like one that is unknown.
func decode[T any](data json.RawMessage) (v T) {
	_ = json.Unmarshal(data, &v)
	return v
}

// join puts sep between the parts that are not empty.
func join(sep string, parts ...string) (text string) {
	for _, part := range parts {
		if text != "" && part != "" {
			text += sep
		}
		text += part
	}
	return text
}

// noted adds the notes that are not empty to text, in brackets.
func noted(text string, notes ...string) string {
	if all := join("; ", notes...); all != "" {
		return join(" ", text, "("+all+")")
	}
	return text
}
