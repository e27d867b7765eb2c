package policy

import (
	"slices"
	"strings"
)

// Decide answers a query.
func (p *Policy) Decide(q Query) Decision {
	if p.Fold != nil && q.Kind.IsPath() {
		return p.decideFolded(q)
	}
	return p.decide(q)
}

// Refuses reports whether a refusal speaks of a request to a host or with a secret, be it
// the user's, the project's or the ceiling's. What only lacks a grant is not refused.
func (p *Policy) Refuses(q Query) bool {
	return slices.ContainsFunc(p.Entries, func(e Entry) bool { return e.Rule.Effect == Deny && e.Rule.matches(q) })
}

func (p *Policy) decide(q Query) Decision {
	if d, sealed := p.seal(q); sealed {
		return d
	}
	d := p.decideByRules(q)
	if !d.Allowed && d.Class != Ceiling {
		return p.bound(q, d)
	}
	return d
}

func (p *Policy) decideByRules(q Query) Decision {
	var grant, named *Entry
	onlyAbove := q.Kind.IsPath() && q.Object != Dir && q.SavedAs == "" // no other rule can bear on it
	for i := range p.Entries {
		e := &p.Entries[i]
		switch {
		case onlyAbove && !Within(q.Target, e.Rule.Target):
		case !e.Rule.matches(q) && !e.Rule.incidental(q):
		case e.Rule.Effect == Deny:
			switch {
			case p.isScratch(q):
			case e.From == FromCeiling:
				return Decision{Class: Ceiling, Entry: *e}
			default:
				return Decision{Class: Refused, Entry: *e}
			}
		default:
			if e.outranks(grant) {
				grant = e
			}
			if e.From != FromProject && e.outranks(named) {
				named = e
			}
		}
	}
	if g, ok := p.guard(q, grant, named); ok {
		d := denial(g.Class, q.Kind, g.Path, g.Why)
		if grant != nil && q.Object == File {
			d.Format = g.Format
		}
		return d
	}
	switch {
	case grant != nil && grant.From.IsUser():
		return Decision{Allowed: true, Class: Granted, Entry: *grant}
	case grant != nil:
		return Decision{Allowed: true, Class: Default, Entry: *grant}
	}
	return fallback(q)
}

func (p *Policy) isScratch(q Query) bool {
	return q.Kind.IsPath() && anyHolds(p.Scratch, q.Target)
}

func anyHolds(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return Within(path, root) })
}

func denial(class Class, kind Kind, target, why string) Decision {
	if class == Hidden && kind == Write {
		kind = Read
	}
	return Decision{Class: class, Entry: Entry{Rule: Rule{Effect: Deny, Kind: kind, Target: target}, From: FromDefault, Why: why}}
}

func (p *Policy) seal(q Query) (Decision, bool) {
	if !q.Kind.IsPath() {
		return Decision{}, false
	}
	for _, root := range p.Sealed {
		if Within(q.Target, root) || q.diverts(root) {
			return denial(Sealed, q.Kind, root, "nd7's own state, config and keys"), true
		}
	}
	for _, file := range p.Binaries {
		if q.Kind == Write && (Within(q.Target, file) || q.diverts(file)) {
			return denial(Sealed, Write, file, "one of nd7's programs"), true
		}
	}
	return Decision{}, false
}

// diverts reports whether q makes or removes a link on the way to path, which
// would change what that path names.
func (q Query) diverts(path string) bool {
	return q.Kind == Write && q.Object == Link && Within(path, q.Target)
}

// incidental reports whether q is a step that the grant r is useless without:
// writing a temporary copy of its file, or making a missing folder above it.
func (r Rule) incidental(q Query) bool {
	if r.Effect != Allow || r.Kind != Write || q.Kind != Write {
		return false
	}
	return q.SavedAs == r.Target || q.Object == Dir && q.Change == Create && Within(r.Target, q.Target)
}

// outranks picks among grants that match: the narrowest, and of equals the user's.
func (e *Entry) outranks(other *Entry) bool {
	if other == nil {
		return true
	}
	if e.Rule.Kind == Host {
		return e.exactness() > other.exactness()
	}
	if a, b := len(e.Rule.Target), len(other.Rule.Target); a != b {
		return a > b
	}
	return e.From.IsUser()
}

func (e *Entry) exactness() int {
	switch {
	case !e.From.IsUser():
		return 0
	case strings.HasPrefix(e.Rule.Target, "*"):
		return 1
	}
	return 2
}

func fallback(q Query) Decision {
	var why string
	switch q.Kind {
	case Read:
		return Decision{Allowed: true, Class: Default, Entry: Entry{Rule: Rule{Effect: Allow, Kind: Read, Target: "/"}, From: FromDefault, Why: "all that is not hidden"}}
	case Env:
		return Decision{Allowed: true, Class: Default, Entry: Entry{Rule: q.Rule(), From: FromDefault, Why: "its name does not look like a secret's"}}
	case Write:
		return denial(Default, Write, "/", "outside the project")
	case Host:
		why = "not one of the agent's own hosts"
	case Port:
		why = "a service outside the session"
	case Socket:
		why = "a socket outside the session"
	case Open:
		why = "a page for your browser, which is outside the sandbox"
	case Preset, Secret:
		why = "not granted to this session"
	}
	return denial(Default, q.Kind, q.Rule().Target, why)
}
