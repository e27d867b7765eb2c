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

func (p *Policy) decide(q Query) Decision {
	if d, sealed := p.seal(q); sealed {
		return d
	}
	var grant *Entry
	for i := range p.Entries {
		e := &p.Entries[i]
		switch {
		case !e.Rule.matches(q) && !e.Rule.incidental(q):
		case e.Rule.Effect == Deny:
			if !p.isScratch(q) {
				return Decision{Class: Refused, Entry: *e}
			}
		case grant == nil || e.outranks(grant):
			grant = e
		}
	}
	if g, ok := p.guard(q, grant); ok && !grant.opens(g, q) {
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
	return q.Kind.IsPath() && slices.ContainsFunc(p.Scratch, func(dir string) bool { return Within(q.Target, dir) })
}

// NeedsRefusal reports whether nd7 deny must add r as a refusal, p being the
// policy once it has taken back what grants it could. That is so if the thing is
// still allowed, or if nothing was taken back and the user has allowed a part of it.
func (p *Policy) NeedsRefusal(r Rule, tookBack bool) bool {
	return p.Decide(r.Query()).Allowed || slices.ContainsFunc(p.Entries, func(e Entry) bool {
		counts := r.Kind == Host || !tookBack && e.From.IsUser()
		return counts && e.Rule.Effect == Allow && r.overlaps(e.Rule) && p.Decide(e.Rule.Query()).Allowed
	})
}

func (r Rule) overlaps(grant Rule) bool {
	if r.Kind == Host && grant.Kind == Host {
		q := r.Query()
		_, q.Port = splitTarget(grant.Target)
		if r.matches(q) && grant.matches(q) {
			return true
		}
	}
	return r.Covers(grant)
}

func denial(class Class, kind Kind, target, why string) Decision {
	if class == Hidden && kind == Write {
		kind = Read
	}
	return Decision{Class: class, Entry: Entry{Rule{Effect: Deny, Kind: kind, Target: target}, FromDefault, why}}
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

// opens reports whether e is a grant of the very thing that g shuts. That a
// path is the project is no such grant: the user only stood in it.
func (e *Entry) opens(g Guard, q Query) bool {
	switch {
	case e == nil, e.From == FromProject, g.Why == whyLink, g.Format != "" && !e.From.IsUser():
		return false
	case q.diverts(g.Path) && q.Target != g.Path:
		return e.Rule.Target == q.Target
	}
	return Within(e.Rule.Target, g.Path)
}

const whyLink = "a link here decides where one of nd7's rules leads"

// guard returns the deepest guard on the query's target.
func (p *Policy) guard(q Query, grant *Entry) (deepest Guard, found bool) {
	if q.Kind == Env {
		return Guard{Path: q.Target, Class: Hidden, Why: "its name looks like a secret's"}, looksSecret(q.Target)
	}
	if q.Kind != Read && q.Kind != Write {
		return Guard{}, false
	}
	consider := func(g Guard) {
		if !found || len(g.Path) > len(deepest.Path) || len(g.Path) == len(deepest.Path) && g.Class == Hidden {
			deepest, found = g, true
		}
	}
	for i := range p.Guards {
		g := &p.Guards[i]
		if (g.Class == Hidden || q.Kind == Write) && Within(q.Target, g.Path) || q.diverts(g.Path) {
			consider(*g)
		}
	}
	if q.Kind == Read || p.isScratch(q) {
		return deepest, found
	}
	root := ""
	if grant != nil {
		root = grant.Rule.Target
	}
	p.guardNames(q, root, consider)
	if q.Object == Link && (!found || grant.opens(deepest, q)) && p.pins(q) {
		return Guard{Path: q.Target, Class: Protected, Why: whyLink}, true
	}
	return deepest, found
}

// pins reports whether the link that q makes or removes would send a rule elsewhere.
func (p *Policy) pins(q Query) bool {
	return slices.ContainsFunc(p.Links, q.diverts) || q.Change != Remove && slices.ContainsFunc(p.Entries, func(e Entry) bool {
		return e.Rule.Kind.IsPath() && q.diverts(e.Rule.Target)
	})
}

func fallback(q Query) Decision {
	var why string
	switch q.Kind {
	case Read:
		return Decision{Allowed: true, Class: Default, Entry: Entry{Rule{Effect: Allow, Kind: Read, Target: "/"}, FromDefault, "all that is not hidden"}}
	case Env:
		return Decision{Allowed: true, Class: Default, Entry: Entry{q.Rule(), FromDefault, "its name does not look like a secret's"}}
	case Write:
		return denial(Default, Write, "/", "outside the project")
	case Host:
		why = "not one of the agent's own hosts"
	case Port:
		why = "a service outside the session"
	case Socket:
		why = "a socket outside the session"
	}
	return denial(Default, q.Kind, q.Rule().Target, why)
}
