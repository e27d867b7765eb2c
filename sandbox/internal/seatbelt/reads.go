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

func (r *renderer) readRules() {
	var hidden []place
	var ls levels
	for _, g := range r.Policy.Guards {
		if g.Class == policy.Hidden {
			p := placeAt(g.Path)
			l := ls.at(p.depth)
			hidden, l.shut = append(hidden, p), append(l.shut, r.subpath(g.Path))
		}
	}
	guards := guardTree(hidden)
	var onTheWay pathSet
	for _, grant := range r.grants(policy.Read, policy.Write).all {
		guard, guarded := guards.around(grant.key)
		if !guarded {
			continue
		}
		l := ls.at(grant.depth)
		if !grant.opens(guard) {
			l.shut = append(l.shut, r.subpath(grant.path))
			continue
		}
		l.open = append(l.open, r.subpath(grant.path))
		onTheWay.addAbove(grant.path, guards)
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
	r.deny(reads, slices.Concat(each(r.targets(policy.Deny, policy.Read), r.outsideScratch), each(r.Policy.Sealed, r.subpath))...)
	// A folder is cloned with all that it holds, and only the folder is checked.
	r.deny("file-clone", allOf(folder, not(r.scratch())))
}

func (r *renderer) scratch() filter { return anyOf(each(r.Policy.Scratch, r.subpath)...) }
