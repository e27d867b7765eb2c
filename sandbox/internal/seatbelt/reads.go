package seatbelt

import (
	"slices"

	"nd7/sandbox/policy"
)

// reads are the ways to a file's content. A rule on one operation beats any on a
// wildcard, so each rule names every operation that some other rule allows alone.
const reads = "file-read* file-read-metadata file-clone process-exec"

var (
	folder  = atom("(vnode-type DIRECTORY)")
	regular = atom("(vnode-type REGULAR-FILE)")
	symlink = atom("(vnode-type SYMLINK)")
	socket  = atom("(vnode-type SOCKET)")
)

func (r *renderer) hidden() *tree {
	var all []place
	for _, g := range r.Policy.Guards {
		if g.Class == policy.Hidden {
			all = append(all, placeAt(g.Path))
		}
	}
	return guardTree(all)
}

func (r *renderer) readRules(hidden *tree, unreadable []filter) {
	var ls levels
	for _, guard := range hidden.all {
		l := ls.at(guard.depth)
		l.shut = append(l.shut, r.beneath(guard))
	}
	var inside []place
	for _, kind := range []policy.Kind{policy.Read, policy.Write} {
		for _, grant := range r.granted[kind] {
			if hidden.covers(grant.key) {
				inside = append(inside, grant)
			}
		}
	}
	var onTheWay pathSet
	for _, grant := range grantTree(inside).all {
		if ls.at(grant.depth).put(grant, r.beneath(grant), hidden) {
			onTheWay.addAbove(grant, hidden)
		}
	}

	r.section("Reading: all that is not hidden")
	r.allow(reads, always)
	// The same folders by way of their volume, in case the kernel leaves a firmlink unresolved.
	r.deny(reads, r.regex(`^/System/Volumes/Data/(Users|private)/`))
	for _, l := range ls {
		r.writeLevel(reads, l)
	}
	// realpath looks at each folder on the way to what a grant has opened.
	r.allow("file-read-metadata", each(onTheWay.paths, func(dir string) filter { return allOf(folder, r.literal(dir)) })...)
	r.allow("file-read-metadata", each(r.Followed, func(link string) filter { return allOf(symlink, r.literal(link)) })...)
	r.deny(reads, unreadable...)
	r.deny("file-clone", allOf(folder, not(r.cloneable(slices.Concat(hidden.all, r.sealed)))))
}

// cloneable matches the scratch folders in which all is readable. A folder is
// cloned with what it holds, and only the folder is checked.
func (r *renderer) cloneable(unreadable []place) filter {
	return anyOf(each(r.scratch, func(dir place) filter {
		if slices.ContainsFunc(unreadable, func(p place) bool { return policy.Within(p.key, dir.key) }) {
			return never
		}
		return r.beneath(dir)
	})...)
}
