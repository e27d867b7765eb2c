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

func (r *renderer) hidden() tree {
	var all []place
	for _, g := range r.Policy.Guards {
		if g.Class == policy.Hidden {
			all = append(all, placeAt(g.Path))
		}
	}
	return guardTree(all)
}

func (r *renderer) readRules(hidden tree) {
	var ls levels
	for _, guard := range hidden.all {
		l := ls.at(guard.depth)
		l.shut = append(l.shut, r.subpath(guard.path))
	}
	var onTheWay pathSet
	for _, grant := range grantTree(r.entries, policy.Read, policy.Write).all {
		if hidden.covers(grant.key) && ls.at(grant.depth).put(grant, r.subpath(grant.path), hidden) {
			onTheWay.addAbove(grant.path, hidden)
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
	r.deny(reads, slices.Concat(each(r.targets(policy.Deny, policy.Read), r.outsideScratch), each(r.Policy.Sealed, r.subpath))...)
	r.deny("file-clone", allOf(folder, not(r.cloneable(slices.Clip(hidden.all)))))
}

// cloneable matches the scratch folders in which all is readable. A folder is
// cloned with what it holds, and only the folder is checked.
func (r *renderer) cloneable(hidden []place) filter {
	for _, root := range r.Policy.Sealed {
		hidden = append(hidden, placeAt(root))
	}
	return anyOf(each(r.Policy.Scratch, func(dir string) filter {
		key := policy.FoldPath(dir)
		if slices.ContainsFunc(hidden, func(p place) bool { return policy.Within(p.key, key) }) {
			return never
		}
		return r.subpath(dir)
	})...)
}
