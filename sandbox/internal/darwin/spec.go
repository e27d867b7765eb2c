package darwin

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/internal/seatbelt"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// specFor returns the part of a profile's input that the rules decide.
func specFor(set *rules.Set, sessionDir, exec string) seatbelt.Spec {
	setup := set.Setup()
	spec := seatbelt.Spec{
		Policy: set.Policy(), Repos: append(set.KnownRepos(), bareRepos(set)...), Private: setup.Private, Keychain: setup.Keychain,
		Exec: exec, Tag: filepath.Base(sessionDir), SocketDirs: []string{sessionDir + "/tmp"}, Files: map[string]bool{},
		Services: set.Services(), AppleDirs: set.CacheName(),
	}
	if set.Root() != "" {
		spec.SocketDirs = append(spec.SocketDirs, set.Root())
	}
	for _, e := range spec.Policy.Entries {
		if e.Rule.Effect != policy.Allow || e.Rule.Kind != policy.Write {
			continue
		}
		if info, err := os.Lstat(e.Rule.Target); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() {
			spec.Files[e.Rule.Target] = err == nil
		}
	}
	reading := func(p string) policy.Decision { return spec.Policy.Decide(policy.Query{Kind: policy.Read, Target: p}) }
	for _, link := range spec.Policy.Links {
		if reading(link).Class == policy.Hidden && reading(realpath.Of(link)).Allowed {
			spec.Followed = append(spec.Followed, link)
		}
	}
	return spec
}

// maxSnapshots bounds the guards on other runs' files, each of which is a rule.
const maxSnapshots = 200

// othersSnapshots guards what runs outside the sandbox have left in the agent's
// private folders. Commands must be able to write their own shell snapshot there,
// and another run would source its own again.
func othersSnapshots(private []string) (guards []policy.Guard) {
	for _, dir := range private {
		entries, _ := os.ReadDir(dir)
		for _, e := range slices.Backward(entries) { // their names sort by age
			if e.Type().IsRegular() && len(guards) < maxSnapshots {
				guards = append(guards, policy.Guard{Path: dir + "/" + e.Name(), Class: policy.Protected, Why: "another run's shell snapshot"})
			}
		}
	}
	return guards
}

// inProject picks the sockets that a profile would otherwise take for the
// session's own. One in its TMPDIR is its own, even if its process has been lost.
func inProject(spec backend.Spec, sockets map[string]bool) (picked []string) {
	root := policy.FoldPath(spec.Rules.Root())
	for socket := range sockets {
		socket = realpath.Of(socket)
		if root != "" && policy.Within(policy.FoldPath(socket), root) && !policy.Within(socket, spec.SessionDir) {
			picked = append(picked, socket)
		}
	}
	return picked
}

// Profiles renders both profiles for a person to read.
func Profiles(set *rules.Set, sessionDir string) ([]api.Profile, error) {
	exec, err := paths.Binary("nd7-exec")
	if err != nil {
		return nil, err
	}
	spec := specFor(set, sessionDir, realpath.Of(exec))
	agent, agentErr := seatbelt.Agent(spec)
	command, commandErr := seatbelt.Command(spec)
	return []api.Profile{{ID: "agent", Text: agent.String()}, {ID: "command", Text: command.String()}}, cmp.Or(agentErr, commandErr)
}

// terminalName returns the device that a standard stream is on, or "".
func terminalName() string {
	var st, named syscall.Stat_t
	for fd := range 3 {
		if syscall.Fstat(fd, &st) != nil || st.Mode&syscall.S_IFMT != syscall.S_IFCHR {
			continue
		}
		entries, _ := os.ReadDir("/dev")
		for _, e := range entries {
			if name := "/dev/" + e.Name(); strings.HasPrefix(name, "/dev/ttys") && syscall.Stat(name, &named) == nil && named.Rdev == st.Rdev {
				return name
			}
		}
	}
	return ""
}
