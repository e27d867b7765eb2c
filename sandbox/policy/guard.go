package policy

import "slices"

const (
	whyLink   = "a link that decides where one of nd7's rules leads"
	whyShared = "a link in a folder that your own tools write too"
)

// guard returns the guard that shuts the query's target, given the narrowest
// grant that matches, and the narrowest that is not merely the project's: that
// a path is the project opens nothing, since the user only stood in it.
func (p *Policy) guard(q Query, grant, named *Entry) (shut Guard, found bool) {
	consider := func(g Guard) {
		if !named.opens(g, q) && (!found || g.outranks(shut)) {
			shut, found = g, true
		}
	}
	switch {
	case q.Kind == Env && LooksSecret(q.Target):
		consider(Guard{Path: q.Target, Class: Hidden, Why: "its name looks like a secret's"})
	case q.Kind == Read, q.Kind == Write, q.Kind == Socket && grant != nil:
		target, isWrite, isLink := q.Target, q.Kind == Write, q.Object == Link
		for i := range p.Guards {
			if g := &p.Guards[i]; Within(target, g.Path) && (isWrite || g.Class == Hidden) || isLink && q.diverts(g.Path) {
				consider(*g)
			}
		}
	}
	if q.Kind != Write || p.isScratch(q) {
		return shut, found
	}
	root := ""
	if grant != nil {
		root = grant.Rule.Target
	}
	p.guardNames(q, root, consider)
	if q.Object == Link && q.Change != Remove && anyHolds(p.Linkless, q.Target) {
		return Guard{Path: q.Target, Class: Protected, Why: whyShared}, true
	}
	if q.Object == Link && !found && p.pins(q) {
		return Guard{Path: q.Target, Class: Protected, Why: whyLink}, true
	}
	return shut, found
}

// outranks picks among guards that hold. One that lets harmless changes through
// must not speak for one that lets none. Then comes the deepest, then the hidden.
func (g Guard) outranks(other Guard) bool {
	switch {
	case (g.Format == "") != (other.Format == ""):
		return g.Format == ""
	case len(g.Path) != len(other.Path):
		return len(g.Path) > len(other.Path)
	}
	return g.Class == Hidden && other.Class != Hidden
}

// opens reports whether e is a grant of the very thing that g shuts.
func (e *Entry) opens(g Guard, q Query) bool {
	switch {
	case e == nil, g.Format != "" && g.Format != GitPointer && !e.From.IsUser():
		return false
	case q.diverts(g.Path) && q.Target != g.Path:
		return e.Rule.Target == q.Target
	}
	return Within(e.Rule.Target, g.Path)
}

// pins reports whether the link that q makes or removes would send a rule elsewhere.
func (p *Policy) pins(q Query) bool {
	return slices.ContainsFunc(p.Links, q.diverts) || q.Change != Remove && slices.ContainsFunc(p.Entries, func(e Entry) bool {
		return e.Rule.Kind.IsPath() && q.diverts(e.Rule.Target)
	})
}
