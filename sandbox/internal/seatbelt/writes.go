package seatbelt

import (
	"path"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

const (
	// renames are what a rename is checked as, at its two ends.
	renames = "file-write-create file-write-unlink"
	// writes names, like reads, each operation that some rule allows alone.
	// file-link is checked on the old name, whose file the new one would open.
	writes = "file-write* file-write-data " + renames + " file-link"
)

func (r *renderer) writeRules(unreadable []filter) {
	grants, guards := grantTree(r.granted[policy.Write]), r.writeGuards()
	var names []place
	for _, grant := range grants.all {
		if bearsOnNames(grant) {
			names = append(names, grant)
		}
	}
	// What lies under such a grant is decided apart, after the names have had their say elsewhere.
	special := guardTree(names)
	var plain, apart levels
	levelOf := func(p place, depth int) *level {
		if special.covers(p.key) {
			return apart.at(depth)
		}
		return plain.at(depth)
	}

	for _, guard := range guards.all {
		if !grants.covers(guard.key) {
			continue // the default denies it
		}
		shut := r.beneath
		if guard.runs {
			shut = r.outsideScratch
		}
		l := levelOf(guard, guard.depth)
		l.shut = append(l.shut, shut(guard))
	}
	for _, grant := range grants.all {
		l := levelOf(grant, grant.depth)
		switch {
		case l.put(grant, r.beneath(grant), guards):
			if copies := r.copiesOf(grant, guards); copies != never {
				l.copies = append(l.copies, copies)
			}
		case path.Base(grant.path) == "shell-snapshots" && slices.Contains(r.Private, grant.path):
			inside := levelOf(grant, grant.depth+1)
			inside.copies = append(inside.copies, r.snapshots(grant))
		}
	}

	r.section("Writing: grants and guards, the deepest last")
	for _, l := range plain {
		r.writeLevel(writes, l)
	}
	pins := r.pins(grants, guards)
	r.section("Names that are protected in any folder")
	r.guardGit(always, 0, 0)
	r.allow("file-write-unlink", r.ownRepos(pins)...)
	r.guardNames(always, 0, 0)
	for _, l := range apart {
		r.writeLevel(writes, l)
		for opened, some := range l.open {
			r.guardBeneath(some, l.depth, opened)
		}
	}
	r.section("Refusals, nd7's own files, and what keeps each rule in its place")
	r.deny(writes, unreadable...)
	r.deny(writes, append(each(r.refused[policy.Write], r.outsideScratch), each(r.binaries, r.beneath)...)...)
	r.writePins(pins)
}

func (r *renderer) writeGuards() *tree {
	all := make([]place, 0, len(r.Policy.Guards)+len(r.Private))
	for _, g := range r.Policy.Guards {
		p := placeAt(g.Path)
		p.userOnly = g.Format != "" && (!r.agent || g.Format != policy.AgentState)
		all = append(all, p)
	}
	for _, repo := range r.Repos {
		for _, runs := range repo.Runs {
			p := placeAt(runs)
			p.runs = true
			all = append(all, p)
		}
	}
	if !r.agent {
		for _, dir := range r.Private {
			p := placeAt(dir)
			p.userOnly = true
			all = append(all, p)
		}
	}
	return guardTree(all)
}

// snapshots matches the files in which Claude Code has a command save the
// shell's functions and aliases: snapshot-SHELL-TIME-RANDOM.sh.
func (r *renderer) snapshots(dir place) filter {
	return allOf(regular, r.subpath(dir.path), r.regex(atDepth(dir.depth)+`/snapshot-[a-z]+-[0-9]+-[a-z0-9-]+\.sh$`))
}

// copiesOf matches the temporary copies and the lock of a granted file, by the
// names that rules.Set.Decide knows them by.
func (r *renderer) copiesOf(file place, guards *tree) filter {
	exists, isFile := r.Files[file.path]
	isMixed := guards.at(file.key) != nil &&
		slices.ContainsFunc(r.Policy.Guards, func(g policy.Guard) bool { return g.Format == policy.AgentState && g.Path == file.path })
	if !isFile && !isMixed || file.opens != file.depth {
		return never
	}
	dir, name := path.Split(file.path)
	folded, key := path.Split(file.key)
	// A guard on one of the copies must hold, wherever its rule stands.
	if strings.Contains(key, ".tmp") || slices.ContainsFunc(guards.all, func(g place) bool {
		rest, beside := strings.CutPrefix(g.key, folded)
		return beside && (strings.HasPrefix(rest, key+".tmp") || rest == key+".lock" || rest == "."+key+".swp")
	}) {
		return never
	}
	lock := never
	if exists || name[0] == '.' || name == "config" {
		lock = r.literal(file.path + ".lock")
	}
	// A prefix also matches what lies in such a folder, and a copy of a copy.
	numbered := allOf(anyOf(r.prefix(file.path+".tmp."), r.prefix(file.path+".tmp-")),
		r.regex(atDepth(file.depth)+"$"), not(r.regex(`\.tmp[^/]*\.tmp[^/]*$`)))
	unnamed, random := never, func(prefix string) filter { // Codex's
		return allOf(regular, r.prefix(dir+prefix), r.regex(atDepth(file.depth-1)+`/\`+prefix+sixRandom+"$"))
	}
	if isMixed && path.Ext(name) != ".json" {
		unnamed = random(".tmp")
	} else if name == "auth.json" &&
		slices.ContainsFunc(r.Policy.Entries, func(e policy.Entry) bool { return e.From == policy.FromAgent && e.Rule.Target == file.path }) {
		unnamed = anyOf(random(".tmp"), random(".auth-"))
	}
	return allOf(not(symlink), anyOf(r.literal(file.path+".tmp"), r.literal(dir+"."+name+".swp"), lock, numbered, unnamed))
}
