package seatbelt

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

// A place is a path that a grant or a guard names. Of those around a file the
// deepest decides, so places in order of depth make rules in which the last wins.
type place struct {
	path, key string // as the policy spells it, and folded
	depth     int
	// Of a grant:
	from policy.Origin
	// Of a guard:
	userOnly bool // no grant but the user's opens it
	runs     bool // git runs it, which does not count in scratch folders
}

func placeAt(path string) place {
	return place{path: path, key: policy.FoldPath(path), depth: strings.Count(strings.TrimSuffix(path, "/"), "/")}
}

// upward yields path and then each folder above it.
func upward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && len(path) > 1 {
			path = path[:max(strings.LastIndexByte(path, '/'), 1)]
		}
	}
}

// A tree is a set of places that can be looked up by any spelling.
type tree struct {
	all   []place
	byKey map[string]place // the one that counts, of those at a path
}

// around returns the deepest place at or above a folded path.
func (t tree) around(key string) (place, bool) {
	for dir := range upward(key) {
		if p, ok := t.byKey[dir]; ok {
			return p, true
		}
	}
	return place{}, false
}

func (t tree) covers(key string) bool {
	_, ok := t.around(key)
	return ok
}

func guardTree(guards []place) tree {
	t := tree{guards, make(map[string]place, len(guards))}
	for _, g := range guards {
		g.userOnly = g.userOnly || t.byKey[g.key].userOnly
		t.byKey[g.key] = g
	}
	return t
}

// grants gathers the grants of some kinds. Of two at one path the user's counts, else the first.
func (r *renderer) grants(kinds ...policy.Kind) tree {
	t := tree{make([]place, 0, len(r.entries)), make(map[string]place, len(r.entries))}
	for _, e := range r.entries {
		if e.Rule.Effect != policy.Allow || !slices.Contains(kinds, e.Rule.Kind) {
			continue
		}
		g := placeAt(e.Rule.Target)
		g.from = e.From
		if _, taken := t.byKey[g.key]; !taken || e.From.IsUser() {
			t.byKey[g.key] = g
		}
		t.all = append(t.all, g)
	}
	for i, g := range t.all {
		t.all[i].from = t.byKey[g.key].from
	}
	return t
}

// opens reports whether a grant at or beneath guard is one of that very thing.
func (grant place) opens(guard place) bool {
	return grant.from != policy.FromProject && (!guard.userOnly || grant.from.IsUser())
}

// A level is the rules for the places of one depth, in the order in which they are written.
type level struct {
	depth  int
	copies []filter // allowed, unless a guard names one
	shut   []filter
	open   []filter
	// Of open, those that are grants of the very thing, and those that are not.
	very, project []filter
}

type levels []*level

func (ls *levels) at(depth int) *level {
	i, found := slices.BinarySearchFunc(*ls, depth, func(l *level, depth int) int { return cmp.Compare(l.depth, depth) })
	if !found {
		*ls = slices.Insert(*ls, i, &level{depth: depth})
	}
	return (*ls)[i]
}

func (r *renderer) writeLevel(operations string, l *level) {
	r.allow(operations, l.copies...)
	r.deny(operations, l.shut...)
	r.allow(operations, l.open...)
}
