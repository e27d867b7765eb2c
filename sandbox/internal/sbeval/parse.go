package sbeval

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	// maxFilters stays under the 17,000 or so at which Apple's compiler crashes.
	maxFilters = 16000
	// maxRuleText bounds the strings of one rule, which the compiler packs into
	// an object with a 16-bit length.
	maxRuleText = 65535
)

// A Profile is a parsed profile. It is safe for concurrent use.
type Profile struct {
	rules map[string][]rule // by operation, in the order written
}

type rule struct {
	match   matcher // nil if the rule has no filter
	verdict Verdict
}

type parser struct {
	params  map[string]string
	filters int // so far; a rule with none counts as one

	// Of the rule being read:
	operations []string
	text       int
	negated    bool // inside require-not
}

// Parse reads a profile, with params as sandbox-exec takes them from -D.
func Parse(text string, params map[string]string) (*Profile, error) {
	forms, err := read(text)
	if err != nil {
		return nil, err
	}
	if len(forms) == 0 || forms[0].head() != "version" || len(forms[0].items) != 2 || forms[0].items[1].symbol() != "1" {
		return nil, node{line: 1}.fail("a profile starts with (version 1)")
	}
	p, profile := parser{params: params}, &Profile{rules: map[string][]rule{}}
	for _, form := range forms[1:] {
		r, err := p.rule(form)
		if err != nil {
			return nil, err
		}
		for _, name := range p.operations {
			profile.rules[name] = append(profile.rules[name], r)
		}
	}
	return profile, nil
}

func (p *parser) rule(form node) (r rule, err error) {
	if form.head() != "allow" && form.head() != "deny" {
		return r, form.fail(fmt.Sprintf("unknown form %q", cmp.Or(form.head(), form.text)))
	}
	r.verdict = Verdict{Allowed: form.head() == "allow", Line: form.line}
	p.operations, p.text = nil, 0
	var filters, modifiers []node
	for _, n := range form.items[1:] {
		name := cmp.Or(aliases[n.symbol()], n.symbol())
		_, known := operations[name]
		switch {
		case n.head() == "with":
			modifiers = append(modifiers, n)
		case n.kind == listNode:
			filters = append(filters, n)
		case !known:
			return r, n.fail(fmt.Sprintf("unknown operation %q", n.text))
		case len(filters) > 0:
			return r, n.fail("operation " + name + " comes after a filter")
		default:
			p.operations = append(p.operations, name)
		}
	}
	if len(p.operations) == 0 {
		return r, form.fail("the rule names no operation")
	}
	for _, n := range modifiers {
		if err := p.modifier(n, &r.verdict); err != nil {
			return r, err
		}
	}
	if len(filters) == 0 {
		p.filters++
	} else if r.match, err = p.combine(filters, anyOf); err != nil {
		return r, err
	}
	if p.filters > maxFilters || p.text > maxRuleText {
		return r, form.fail("too large for the compiler")
	}
	return r, nil
}

func (p *parser) modifier(n node, v *Verdict) (err error) {
	with := node{items: n.items[1:]}
	switch name, count := with.head(), len(with.items); {
	case name == "message" && count == 2:
		v.Message, err = p.value(with.items[1])
	case name == "no-log" && count == 1 && !v.Allowed:
		v.NoLog = true
	case name == "no-sandbox" && count == 1 && v.Allowed && len(p.operations) == 1 && p.operations[0] == "process-exec":
		v.NoSandbox = true
	default:
		err = n.fail(fmt.Sprintf("modifier %q is unknown or does not apply here", name))
	}
	return err
}

// value evaluates an expression that gives a string.
func (p *parser) value(n node) (string, error) {
	if n.kind == stringNode {
		return n.text, nil
	}
	if n.head() != "string-append" && (n.head() != "param" || len(n.items) != 2) {
		return "", n.fail("expected a string")
	}
	var joined strings.Builder
	for _, item := range n.items[1:] {
		s, err := p.value(item)
		if err != nil {
			return "", err
		}
		joined.WriteString(s)
	}
	if n.head() == "string-append" {
		return joined.String(), nil
	}
	s, defined := p.params[joined.String()]
	if !defined || strings.Contains(s, "\x00") {
		return "", n.fail(fmt.Sprintf("parameter %q is undefined or holds a NUL byte", joined.String()))
	}
	return s, nil
}
