package rules

import (
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nd7/helper/api"
	"nd7/sandbox/policy"
)

const whyUnreachable = "no session may reach a link-local or multicast address"

// Subject returns what a denied query is really about: the file that a
// temporary copy would have become, if it is one.
func (s *Set) Subject(q policy.Query, d policy.Decision) (policy.Query, policy.Decision) {
	if q.Kind != policy.Write {
		return q, d
	}
	if target := savedAs(q.Target); target != "" {
		saved := policy.Query{Kind: policy.Write, Target: target}
		if about := s.Decide(saved); !about.Allowed {
			return saved, about
		}
	}
	return q, d
}

// Offer returns the grants that would each allow a denied query, narrowest
// first. It returns none if no grant can.
func (s *Set) Offer(q policy.Query, d policy.Decision) []api.Choice {
	exact := q.Rule()
	candidates := []policy.Rule{exact}
	switch {
	case q.Kind == policy.Host && !reachable(q):
		return nil
	case d.Class == policy.Refused:
		candidates = []policy.Rule{{Effect: policy.Allow, Kind: q.Kind, Target: d.Rule.Target}}
	case q.Kind == policy.Write || q.Kind == policy.Read:
		for dir := path.Dir(exact.Target); dir != "/" && (dir == s.home || !policy.Within(s.home, dir)); dir = path.Dir(dir) {
			candidates = append(candidates, policy.Rule{Effect: policy.Allow, Kind: q.Kind, Target: dir})
		}
		if len(candidates) > 1 && q.Kind == policy.Write && randomName(path.Base(q.Target)) {
			candidates = candidates[1:] // the next try will have another name
		}
	}
	var choices []api.Choice
	for _, r := range candidates[:min(3, len(candidates))] {
		if r.Validate() == nil && (d.Class == policy.Refused || s.wouldAllow(r, q)) {
			choices = append(choices, api.Choice{Rule: r, Warning: s.warning(r, d)})
		}
	}
	return choices
}

func (s *Set) wouldAllow(r policy.Rule, q policy.Query) bool {
	p := *s.Policy()
	p.Entries = append(slices.Clip(p.Entries), policy.Entry{Rule: r, From: policy.FromSession})
	if q.Kind == policy.Write {
		q.Repos = s.repos.Around(q.Target)
	}
	return p.Decide(q).Allowed
}

// reachable is false for an address that even an exact grant does not reach.
func reachable(q policy.Query) bool {
	addr, err := netip.ParseAddr(q.Target)
	return err != nil || policy.Decision{Allowed: true, Class: policy.Granted}.Reaches(addr)
}

// warning says what is dangerous about granting r, which answers the denial d.
func (s *Set) warning(r policy.Rule, d policy.Decision) string {
	switch {
	case d.Class == policy.Hidden && r.Kind == policy.Env:
		return "The agent could read this secret and send it to any allowed host."
	case d.Class == policy.Hidden:
		return "This is " + d.Why + ". The agent could read it and send it to any allowed host."
	case d.Class == policy.Protected:
		return "Dangerous: " + d.Why + ". Whoever writes it can run code as you, outside the sandbox."
	case r.Kind == policy.Socket:
		return socketWarning(r.Target)
	case r.Kind == policy.Port && (r.Target == "2375" || r.Target == "2376"):
		return socketWarning("docker")
	case r.Kind == policy.Port && r.Target == "9222":
		return "This is usually a browser's debugging port, which gives its logins and its files."
	case r.Kind == policy.Host && strings.HasPrefix(r.Target, "*"):
		return "This opens every host under that name, for sending as well as fetching."
	case r.Kind == policy.Host && (strings.HasPrefix(r.Target, "xn--") || strings.Contains(r.Target, ".xn--")):
		return "This name has letters outside ASCII, and may be posing as another."
	case r.Kind != policy.Write:
		return ""
	case policy.Within(s.home, r.Target):
		return "This is your whole home folder: every project and document in it could be changed or deleted."
	case path.Dir(r.Target) == "/" || r.Target == s.home+"/.config" || r.Target == s.home+"/.local" || r.Target == s.home+"/.cache":
		return "Other programs keep files here, and may run what they find."
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path.IsAbs(dir) && (policy.Within(dir, r.Target) || dir == path.Dir(r.Target)) {
			return "Programs on your PATH are kept here, and you would run them outside the sandbox."
		}
	}
	return ""
}

func socketWarning(target string) string {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(target, word) })
	}
	switch {
	case has("docker", "podman", "containerd", "colima", "orbstack", "lxd", "incus", "libvirt"):
		return "A Docker or other container socket can run any program on this machine: allowing it amounts to leaving the sandbox."
	case target == os.Getenv("SSH_AUTH_SOCK") || has("ssh"):
		return "The ssh agent signs with your ssh keys: this permits logins as you, not only signed commits."
	case has("gpg-agent"):
		return "The gpg agent signs and decrypts as you."
	case has("tmux", "screen", "/bus", "dbus", "X11", "wayland", "systemd", "emacs", "nvim", "vscode", "app-server", "daemon"):
		return "This socket can start programs outside the sandbox: allowing it amounts to leaving it."
	}
	return "Whatever listens on this socket acts outside the sandbox."
}

// Quiet reports whether a denial is known noise, which raises no request.
// command is that of the tool call in progress: what it names was meant.
func (s *Set) Quiet(q policy.Query, d policy.Decision, command string) bool {
	if d.Class == policy.Refused { // the user has answered already
		return true
	}
	if q.Kind == policy.Write && path.Base(path.Dir(q.Target)) == "__pycache__" || path.Base(q.Target) == "__pycache__" {
		return true
	}
	return slices.ContainsFunc(s.now().noise, func(r policy.Rule) bool {
		// Making a folder above a noisy path is part of the same attempt.
		above := q.Kind == policy.Write && q.Object == policy.Dir && q.Change == policy.Create && policy.Within(r.Target, q.Target)
		return (above || r.Covers(q.Rule())) && !strings.Contains(command, path.Base(q.Target))
	})
}

// savedAs returns the file that p is a temporary copy or the lock of, going by
// the names that git, editors and the agents give those, or "".
func savedAs(p string) string {
	dir, name := path.Split(p)
	mustExist := false
	if i := strings.LastIndex(name, ".tmp"); i > 0 && (i+4 == len(name) || name[i+4] == '.' || name[i+4] == '-') {
		name = name[:i]
	} else if base, ok := strings.CutSuffix(name, ".lock"); ok && base != "" {
		name, mustExist = base, base[0] != '.' && base != "config" // Cargo.lock is a file of its own
	} else if base, ok := strings.CutSuffix(name, ".swp"); ok && len(base) > 1 && base[0] == '.' {
		name = base[1:]
	} else {
		return ""
	}
	info, err := os.Lstat(dir + name)
	if err == nil && !info.Mode().IsRegular() || err != nil && mustExist {
		return ""
	}
	return dir + name
}

// randomName recognises the names that sed -i, mktemp and their like make up.
func randomName(name string) bool {
	for _, form := range [...]struct {
		prefix string
		length int
	}{{"sed", 6}, {"tmp", 8}, {"tmp.", 10}, {".tmp", 6}} {
		if rest, ok := strings.CutPrefix(name, form.prefix); ok && len(rest) == form.length && !strings.ContainsAny(rest, ".-") {
			return true
		}
	}
	return false
}
