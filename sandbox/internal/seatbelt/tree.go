package seatbelt

import (
	"cmp"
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

// A tree is a set of places that can be looked up by any spelling.
type tree struct {
	all   []place
	byKey map[string]*place // the one that counts, of those at a path
	// lengths marks the keys' lengths, modulo 256, which spares most look-ups.
	lengths [256]bool
}

// newTree indexes places. Of two at one path, the later counts if it outranks the other.
func newTree(all []place, outranks func(later, earlier *place) bool) *tree {
	t := &tree{all: all, byKey: make(map[string]*place, len(all))}
	for i := range all {
		p := &all[i]
		if other := t.at(p.key); other == nil || outranks(p, other) {
			t.byKey[p.key], t.lengths[len(p.key)%256] = p, true
		}
	}
	return t
}

func (t *tree) at(key string) *place {
	if !t.lengths[len(key)%256] {
		return nil
	}
	return t.byKey[key]
}

// find returns the deepest place at or above a folded path that passes a test, or nil.
func (t *tree) find(key string, passes func(*place) bool) *place {
	for ; ; key = parent(key) {
		if p := t.at(key); p != nil && passes(p) {
			return p
		}
		if key == "/" {
			return nil
		}
	}
}

func (t *tree) covers(key string) bool { return t.find(key, func(*place) bool { return true }) != nil }

// shuts reports whether a guard at or above a grant holds against it.
func (t *tree) shuts(grant place) bool {
	return t.find(grant.key, func(guard *place) bool { return guard.depth > grant.opens || guard.userOnly && !grant.byUser }) != nil
}

func guardTree(guards []place) *tree {
	return newTree(guards, func(later, _ *place) bool { return later.userOnly })
}

// grantTree also works out what each grant opens.
func grantTree(grants []place) *tree {
	t := newTree(grants, func(later, earlier *place) bool { return later.from.IsUser() || earlier.from == policy.FromProject })
	for i := range grants {
		g, named := &grants[i], &grants[i]
		if !g.from.IsUser() {
			named = t.find(g.key, func(p *place) bool { return p.from != policy.FromProject })
		}
		if g.opens = -1; named != nil {
			g.opens, g.byUser = named.depth, named.from.IsUser()
		}
	}
	return t
}

// A level is the rules for the places of one depth, in the order in which they are written.
type level struct {
	depth  int
	copies []filter // allowed, unless a guard names one
	shut   []filter
	// open holds the grants, by the depth down to which each opens guards.
	open [][]filter
}

type levels []*level

func (ls *levels) at(depth int) *level {
	i, found := slices.BinarySearchFunc(*ls, depth, func(l *level, depth int) int { return cmp.Compare(l.depth, depth) })
	if !found {
		*ls = slices.Insert(*ls, i, &level{depth: depth, open: make([][]filter, depth+1)})
	}
	return (*ls)[i]
}

// put files a grant as open, or as shut if a guard holds against it.
func (l *level) put(grant place, beneath filter, guards *tree) (open bool) {
	if guards.shuts(grant) {
		l.shut = append(l.shut, beneath)
		return false
	}
	opened := max(grant.opens, 0)
	l.open[opened] = append(l.open[opened], beneath)
	return true
}

func (r *renderer) writeLevel(operations string, l *level) {
	r.allow(operations, l.copies...)
	r.deny(operations, l.shut...)
	for _, some := range l.open {
		r.allow(operations, some...)
	}
}
