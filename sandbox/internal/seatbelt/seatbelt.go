package seatbelt

import (
	"strings"

	"nd7/sandbox/policy"
)

// A Spec is what a session's profiles are made from. Its paths have no links in them.
type Spec struct {
	Policy *policy.Policy
	// Repos are the known repositories, with the paths that they make git run.
	Repos []policy.Repo
	// Private are the agent's folders that hold code shared with its runs outside the sandbox.
	Private []string
	// Files are the granted paths that hold a regular file (true) or nothing yet
	// (false). Only these, and the agent's mixed file, may have temporary copies.
	Files map[string]bool
	// Followed are hidden links that lead to something readable. To follow a link is to read it.
	Followed []string
	// Exec is the path of nd7-exec.
	Exec string
	// Tag marks the session's denials in the log. It is made of a-z, 0-9 and -.
	Tag string
	// SessionSocket is the one socket of nd7's that may be connected to.
	SessionSocket string
	// SocketDirs are where the session may make and reach Unix sockets of its own.
	SocketDirs []string
	// OutsideSockets lie in SocketDirs but are held from outside. They need a grant.
	OutsideSockets []string
	ProxyPort      uint16
	// OutsidePorts are the loopback ports that are held from outside. They need a grant.
	OutsidePorts []uint16
	// Terminal is the user's own /dev/ttysNNN, or "".
	Terminal string
	// Keychain is set if the agent keeps its login there. Commands reach it only by Services.
	Keychain bool
	// Services are those of the granted presets: "keychain", or an operation and a name that may end in *.
	Services []string
	// AppleDirs names the project's own folders under /var/folders. It is made like Tag, or is "".
	AppleDirs string
}

// Agent renders the profile around the agent and all that it starts. Its only way out is Exec.
func Agent(s Spec) (Profile, error) { return render(s, true) }

// Command renders the profile that nd7-exec applies to one command. It has no way out.
func Command(s Spec) (Profile, error) { return render(s, false) }

// A renderer writes one profile. Later rules win, so each part goes from the
// widest rule to the narrowest, and what nothing may open comes last.
type renderer struct {
	Spec
	builder
	agent bool

	// The policy's paths, folded once.
	granted, refused          map[policy.Kind][]place
	scratch, sealed, binaries []place
}

func render(s Spec, agent bool) (Profile, error) {
	if !isTag(s.Tag) {
		return Profile{}, &refusal{"the session's tag is not made of a-z, 0-9 and -", "this is a bug in nd7; please report it"}
	}
	if len(s.Policy.Entries) > maxFilters {
		return Profile{}, errTooLarge
	}
	r := &renderer{
		Spec: s, agent: agent, granted: map[policy.Kind][]place{policy.Write: make([]place, 0, len(s.Policy.Entries))}, refused: map[policy.Kind][]place{},
		scratch: places(s.Policy.Scratch), sealed: places(s.Policy.Sealed), binaries: append(places(s.Policy.Binaries), placeAt(s.Exec)),
	}
	r.start(s.Tag, len(s.Policy.Entries)+len(s.Policy.Guards))
	for _, e := range s.Policy.Entries {
		r.addRule(e.Rule.Effect, e.Rule.Kind, e.Rule.Target, e.From)
	}
	r.system()
	r.openKeychain()
	r.presetServices()
	r.appleDirs()
	hidden, unreadable := r.hidden(), append(each(r.refused[policy.Read], r.outsideScratch), each(r.sealed, r.beneath)...)
	r.readRules(hidden, unreadable)
	r.writeRules(unreadable)
	r.closeDevices()
	r.loopback()
	r.sockets(hidden)
	if agent {
		r.section("The one way out")
		r.rule("allow process-exec (with no-sandbox)", r.literal(s.Exec))
	}
	return r.profile()
}

func isTag(s string) bool {
	return s != "" && len(s) <= 64 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func (r *renderer) addRule(effect policy.Effect, kind policy.Kind, target string, from policy.Origin) {
	rules := r.refused
	if effect == policy.Allow {
		rules = r.granted
	}
	p := placeAt(target)
	p.from = from
	rules[kind] = append(rules[kind], p)
}

func (r *renderer) beneath(p place) filter { return r.subpath(p.path) }

// outsideScratch matches what lies at or beneath p and is not the session's own scratch.
func (r *renderer) outsideScratch(p place) filter {
	inner := never
	for _, dir := range r.scratch {
		switch {
		case policy.Within(p.key, dir.key):
			return never
		case policy.Within(dir.key, p.key):
			inner = anyOf(inner, r.beneath(dir))
		}
	}
	return allOf(r.beneath(p), not(inner))
}

func each[T any](list []T, f func(T) filter) []filter {
	all := make([]filter, len(list))
	for i, item := range list {
		all[i] = f(item)
	}
	return all
}
