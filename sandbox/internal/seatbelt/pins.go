package seatbelt

import (
	"slices"

	"nd7/sandbox/policy"
)

// A pathSet keeps paths in the order in which they came.
type pathSet struct {
	paths []string
	has   map[string]bool
}

// add adds p and the folders above it, as far as they lie in within.
func (s *pathSet) add(p place, within *tree) {
	for dir, key := p.path, p.key; within.covers(key) && !s.has[dir]; dir, key = parent(dir), parent(key) {
		if s.has == nil {
			s.has = map[string]bool{}
		}
		s.paths, s.has[dir] = append(s.paths, dir), true
	}
}

func (s *pathSet) addAbove(p place, within *tree) {
	if p.depth > 0 {
		s.add(place{path: parent(p.path), key: parent(p.key)}, within)
	}
}

// pins are the paths that must stay as they are for the rules, which go by path,
// to keep their meaning. What no grant covers needs no pin.
type pins struct {
	guarded pathSet // what a rule shuts, and the folders above it
	fixed   pathSet // neither made, removed nor renamed
	noLinks pathSet
}

func (r *renderer) pins(grants, guards *tree) *pins {
	p := &pins{noLinks: pathSet{make([]string, 0, len(grants.all)), make(map[string]bool, len(grants.all))}}
	for _, guarded := range [...][]place{r.sealed, r.binaries, r.refused[policy.Read], r.refused[policy.Write], guards.all} {
		for _, g := range guarded {
			p.guarded.add(g, grants)
			p.fixed.addAbove(g, grants)
			p.noLinks.add(g, grants)
		}
	}
	for _, link := range places(r.Policy.Links) {
		p.fixed.addAbove(link, grants)
		p.noLinks.add(link, grants)
	}
	for _, repo := range r.Repos {
		if !repo.Own {
			p.fixed.add(placeAt(repo.GitDir), grants)
		}
	}
	for _, shut := range append(places(r.OutsideSockets), r.refused[policy.Socket]...) {
		p.fixed.add(shut, grants)
		p.noLinks.add(shut, grants)
	}
	for _, kind := range [...]policy.Kind{policy.Write, policy.Read, policy.Socket} {
		for _, grant := range r.granted[kind] {
			p.noLinks.add(grant, grants)
		}
	}
	return p
}

// holdsGuard reports whether a rule shuts something at or beneath dir.
func (p *pins) holdsGuard(dir place) bool {
	return slices.ContainsFunc(p.guarded.paths, func(path string) bool { return policy.FoldPath(path) == dir.key })
}

func (r *renderer) writePins(p *pins) {
	r.deny(renames, each(p.fixed.paths, r.literal)...)
	for _, some := range split(each(p.noLinks.paths, r.literal)) {
		r.deny(writes, allOf(symlink, anyOf(some...)))
	}
	r.deny("file-write-create", allOf(symlink, anyOf(each(places(r.Policy.Linkless), r.outsideScratch)...)))
	r.denyTwins(p.guarded.paths)
	// A second name would take a link or a socket out from under its rule.
	r.deny("file-link", symlink, socket)
	r.deny("file-write-unlink", allOf(socket, not(anyOf(each(r.SocketDirs, r.subpath)...))))
}

// denyTwins stops a guarded path from being made under another spelling. Once it
// exists, the kernel knows it by its own.
func (r *renderer) denyTwins(guarded []string) {
	var ls levels
	for _, path := range guarded {
		l := ls.at(placeAt(path).depth)
		l.shut = append(l.shut, each(twinPrefixes(path), r.prefix)...)
	}
	for _, l := range ls {
		for _, some := range split(l.shut) {
			// Were the kernel to fold twins after all, a prefix alone would match plain names too.
			r.deny("file-write-create", allOf(anyOf(some...), r.regex(atDepth(l.depth-1)+"/[^/]*[^ -~][^/]*$")))
		}
	}
}
