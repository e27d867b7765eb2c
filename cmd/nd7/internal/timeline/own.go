package timeline

import (
	"strings"
	"time"

	"nd7/chain"
	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/sandbox/policy"
)

// A looseRule decodes with members that are unknown. Here a rule is only shown.
type looseRule policy.Rule

func (t *Timeline) start(f chain.Frame) entry {
	b := decode[struct {
		api.StartBody
		Rules []struct {
			Rule looseRule `json:"rule"`
		} `json:"rules"`
	}](f.Body)
	words := make([]string, len(b.Command))
	for i, word := range b.Command {
		words[i] = safetext.Quote(word)
	}
	var rules []string
	for _, e := range b.Rules {
		rules = append(rules, t.short(string(e.Rule.Effect))+" "+t.Out.Action(e.Rule.Kind, e.Rule.Target))
	}
	withheld := ""
	if len(b.Withheld) > 0 {
		withheld = "withheld " + t.short(strings.Join(b.Withheld, ", "))
	}
	text := join(" in ", t.short(strings.Join(words, " ")), t.Out.Path(b.Project))
	return entry{ink: out.Bold, label: "start", text: noted(text, strings.Join(rules, ", "), withheld)}
}

func (t *Timeline) end(f chain.Frame) entry {
	b := decode[api.EndBody](f.Body)
	return entry{ink: out.Bold, label: "end", text: join(": ", out.Ending(b), t.short(b.Error))}
}

func (t *Timeline) command(f chain.Frame) entry {
	command := decode[api.CommandBody](f.Body).Command
	if inner, ok := unwrap(command); ok && !t.All {
		command = inner
	}
	if t.All {
		// The wrapper alone is longer than the usual limit.
		return entry{label: "command", text: safetext.Short(command, 25*textLimit)}
	}
	return entry{label: "command", text: t.short(command)}
}

func (t *Timeline) connect(f chain.Frame) entry {
	b := decode[api.ConnectBody](f.Body)
	target := t.Out.Path(b.Target)
	if b.Kind == policy.Port {
		target = "local port " + target
	}
	return entry{label: "connect", text: noted(target, t.short(b.Address))}
}

func (t *Timeline) denial(f chain.Frame) entry {
	if f.Source == api.SourceUser {
		b := decode[api.AnswerBody](f.Body)
		label := "rejected"
		if b.Verdict == api.Mute {
			label = "muted"
		}
		return entry{ink: out.Yellow, label: label, text: noted(t.Out.Action(b.Kind, b.Target), t.by(b.By, b.Request))}
	}
	b := decode[struct {
		api.DenialBody
		Choices struct{} `json:"choices"` // not shown, and strict about their members
	}](f.Body)
	var times, reason string
	if b.Count > 1 {
		times = out.Count(b.Count, "time")
	}
	if b.Reason != "" {
		reason = "the agent says " + out.Quoted(b.Reason, textLimit)
	}
	e := entry{ink: out.Red, label: "denied", text: noted(t.Out.Action(b.Kind, b.Target), t.short(b.Why), t.short(b.Who), times, reason)}
	if f.Source == api.SourceAsk {
		e.ink, e.label = out.Yellow, "asked"
	}
	if b.Quiet {
		e.ink, e.fold = out.Dim, &t.quiet
	}
	return e
}

func (t *Timeline) change(f chain.Frame) entry {
	b := decode[struct {
		api.RuleBody
		Rule      looseRule   `json:"rule"`
		TakenBack []looseRule `json:"taken_back"`
	}](f.Body)
	var taken []policy.Rule
	for _, r := range b.TakenBack {
		if r.Kind != b.Rule.Kind || r.Target != b.Rule.Target {
			taken = append(taken, policy.Rule(r))
		}
	}
	action := t.Out.Action(b.Rule.Kind, b.Rule.Target)
	if b.By == "expiry" {
		return entry{ink: out.Yellow, label: "lapsed", text: action}
	}
	var tookBack, applies string
	if len(taken) > 0 {
		tookBack = "took back " + t.Out.Actions(taken)
	}
	if b.Applies != api.Now && b.Applies != "" {
		applies = "applies " + out.Applies(b.Applies)
	}
	reach := out.Scope(b.Scope) + out.Lasting(b.Rule.Expires, time.Unix(0, f.TS))
	e := entry{ink: out.Yellow, label: "revoked", text: noted(action, reach, t.by(b.By, b.Request), tookBack, applies)}
	if f.Kind == chain.KindGrant {
		e.ink, e.label = out.Green, "granted"
	} else if b.Refused {
		e.label = "refused"
	}
	return e
}

// by says where a decision came from.
func (t *Timeline) by(who, request string) string {
	if who != "" {
		who = "by " + t.short(who)
	}
	return join(", for request ", who, t.short(request))
}

func (t *Timeline) gap(f chain.Frame) entry {
	b := decode[api.GapBody](f.Body)
	var events, size string
	if b.Events > 0 {
		events = out.Count(b.Events, "event") + " lost"
	}
	if b.Bytes > 0 {
		size = out.Count(b.Bytes, "byte")
	}
	return entry{ink: out.Red, label: "gap", text: noted(t.short(b.Reason), events, size)}
}
