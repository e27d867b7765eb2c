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
	from      policy.Origin
	// Of a grant: the depth down to which it opens guards, and whether the user says so.
	// The project opens none, but may lie under a grant that does.
	opens  int
	byUser bool
	// Of a guard:
	userOnly bool // no grant but the user's opens it
	runs     bool // git runs it, which does not count in scratch folders
}

func placeAt(path string) place {
	return place{path: path, key: policy.FoldPath(path), depth: strings.Count(strings.TrimSuffix(path, "/"), "/")}
}

func places(paths []string) []place {
	all := make([]place, len(paths))
	for i, path := range paths {
		all[i] = placeAt(path)
	}
	return all
}

func parent(path string) string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "/"
}

// upward yields path and then each folder above it.
func upward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && len(path) > 1 {
			path = parent(path)
		}
	}
}

// A tree is a set of places that can be looked up by any spelling.
type tree struct {
	all   []place
	byKey map[string]*place // the one that counts, of those at a path
}

// covers reports whether a place lies at or above a folded path.
func (t tree) covers(key string) bool {
	for dir := range upward(key) {
		if _, ok := t.byKey[dir]; ok {
			return true
		}
	}
	return false
}

// shuts reports whether a guard at or above a grant holds against it.
func (t tree) shuts(grant place) bool {
	for dir := range upward(grant.key) {
		if guard, ok := t.byKey[dir]; ok && (guard.depth > grant.opens || guard.userOnly && !grant.byUser) {
			return true
		}
	}
	return false
}

func guardTree(guards []place) tree {
	t := tree{guards, make(map[string]*place, len(guards))}
	for i, g := range guards {
		if t.byKey[g.key] == nil || g.userOnly {
			t.byKey[g.key] = &guards[i]
		}
	}
	return t
}

// grantTree also works out what each grant opens.
func grantTree(grants []place) tree {
	t := tree{grants, make(map[string]*place, len(grants))}
	for i, g := range grants {
		if other := t.byKey[g.key]; other == nil || g.from.IsUser() || other.from == policy.FromProject {
			t.byKey[g.key] = &grants[i]
		}
	}
	for i := range t.all {
		g := &t.all[i]
		g.opens = -1
		for dir := range upward(g.key) {
			if named, ok := t.byKey[dir]; ok && named.from != policy.FromProject {
				g.opens, g.byUser = named.depth, named.from.IsUser()
				break
			}
		}
	}
	return t
}

// A level is the rules for the places of one depth, in the order in which they are written.
type level struct {
	depth  int
	copies []filter // allowed, unless a guard names one
	shut   []filter
	open   []filter
	// byOpened is open again, by the depth down to which each opens guards.
	byOpened [][]filter
}

type levels []*level

func (ls *levels) at(depth int) *level {
	i, found := slices.BinarySearchFunc(*ls, depth, func(l *level, depth int) int { return cmp.Compare(l.depth, depth) })
	if !found {
		*ls = slices.Insert(*ls, i, &level{depth: depth, byOpened: make([][]filter, depth+1)})
	}
	return (*ls)[i]
}

// put files a grant as open, or as shut if a guard holds against it.
func (l *level) put(grant place, beneath filter, guards tree) (open bool) {
	if guards.shuts(grant) {
		l.shut = append(l.shut, beneath)
		return false
	}
	opened := max(grant.opens, 0)
	l.open, l.byOpened[opened] = append(l.open, beneath), append(l.byOpened[opened], beneath)
	return true
}

func (r *renderer) writeLevel(operations string, l *level) {
	r.allow(operations, l.copies...)
	r.deny(operations, l.shut...)
	r.allow(operations, l.open...)
}
