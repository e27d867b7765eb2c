package rules

import (
	"crypto/sha256"
	_ "embed" // for defaults.txt
	"encoding/hex"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"nd7/helper/paths"
	"nd7/sandbox/agents"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

//go:embed defaults.txt
var defaultsText string

// defaults is the default policy as it falls on this machine.
type defaults struct {
	base  policy.Policy
	noise []policy.Rule
	agent agents.Needs // of the session's own agent
	Setup
}

// TempRoot holds a folder for each of the user's running sessions. Each sees only its own.
func TempRoot() string { return realpath.Of("/tmp") + "/nd7-" + strconv.Itoa(os.Getuid()) }

// A builder works out the defaults.
type builder struct {
	defaults
	home, root string
}

func (s *Set) buildDefaults() (defaults, error) {
	b := &builder{home: s.home, root: s.project.Root}
	sum := sha256.Sum256([]byte(s.project.Key))
	b.CacheDir, b.Env = realpath.Of(s.opts.Dirs.Cache)+"/"+hex.EncodeToString(sum[:8]), map[string]string{}

	if s.opts.Fold || runtime.GOOS == "darwin" {
		b.base.Fold = policy.FoldPath
	}
	b.addOwnFiles(s.opts)
	b.addListed()
	b.addSSH()
	for _, a := range agents.All() {
		b.addAgent(a.Needs(agents.Place{Home: s.home, Project: b.root, Key: s.project.Key, Getenv: os.Getenv}), a.Name, a.Name == s.opts.Agent)
	}
	if b.root != "" {
		b.allow(policy.Write, b.root, policy.FromProject, "the project")
		if s.project.GitDir != "" {
			b.allow(policy.Write, s.project.GitDir, policy.FromProject, "the project's git directory")
		}
		// The names themselves are protected everywhere. This adds where they lead.
		for _, g := range policy.ProtectedNames() {
			if first, _, _ := strings.Cut(g.Path, "/"); realpath.Exists(b.root + "/" + first) {
				b.guard(b.root+"/"+g.Path, g.Class, g.Why)
			}
		}
	}
	err := b.addToolchains()
	return b.defaults, err
}

func (b *builder) addOwnFiles(o Options) {
	// A session may be started with other XDG variables than the user's usual ones.
	for _, d := range []paths.Dirs{o.Dirs, paths.Under(b.home)} {
		for _, p := range []string{d.State, d.Config, d.ConfigFile()} {
			resolved, links := realpath.Resolve(p)
			b.base.Binaries = append(b.base.Binaries, links...)
			if !slices.ContainsFunc(b.base.Sealed, func(root string) bool { return policy.Within(resolved, root) }) {
				b.base.Sealed = append(b.base.Sealed, resolved)
			}
		}
	}
	for _, name := range []string{"nd7", "nd7-exec", "nd7-helper", "nd7-menu"} {
		if file, err := paths.Binary(name); err == nil {
			resolved, links := realpath.Resolve(file)
			b.base.Binaries = append(append(b.base.Binaries, links...), resolved)
		}
	}
	b.base.Guards = append(b.base.Guards,
		policy.Guard{Path: TempRoot(), Class: policy.Hidden, Why: "other sessions' temporary files"},
		policy.Guard{Path: path.Dir(b.CacheDir), Class: policy.Protected, Why: "other projects' caches, which their sessions run code from"})
	b.allow(policy.Write, b.CacheDir, policy.FromDefault, "this project's toolchain caches")
	b.base.Scratch = []string{b.CacheDir, "/dev"}
	if o.SessionDir != "" {
		b.allow(policy.Read, o.SessionDir, policy.FromDefault, "the session's own files")
		b.allow(policy.Write, o.SessionDir+"/tmp", policy.FromDefault, "TMPDIR")
		b.base.Scratch = append(b.base.Scratch, o.SessionDir+"/tmp")
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"} {
		b.allow(policy.Write, "/dev/"+device, policy.FromDefault, "a harmless device, or the session's own")
	}
}

func (b *builder) addListed() {
	var class, why string
	for line := range strings.Lines(defaultsText) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			class, why, _ = strings.Cut(line[1:], "]")
		case strings.HasPrefix(class, "quiet "):
			b.quiet(policy.Kind(class[len("quiet "):]), line)
		default:
			for _, p := range b.expand(line) {
				b.guard(p, policy.Class(class), strings.TrimSpace(why))
			}
		}
	}
}

// expand returns the places that a line of a data file stands for.
func (b *builder) expand(line string) (all []string) {
	switch first, rest, _ := strings.Cut(line, "/"); {
	case first == "":
		return []string{line}
	case first[0] == '$':
		if dir := os.Getenv(first[1:]); path.IsAbs(dir) {
			all = append(all, path.Join(dir, rest))
		}
		return all
	}
	for _, moved := range [...][2]string{
		{"~/.config", "XDG_CONFIG_HOME"}, {"~/.local/share", "XDG_DATA_HOME"}, {"~/.local/state", "XDG_STATE_HOME"}, {"~/.cache", "XDG_CACHE_HOME"},
		{"~/.gnupg", "GNUPGHOME"}, {"~/.cargo", "CARGO_HOME"}, {"~/.docker", "DOCKER_CONFIG"}, {"~/.codex", "CODEX_HOME"},
		{"~/.config/gh", "GH_CONFIG_DIR"}, {"~/.config/gcloud", "CLOUDSDK_CONFIG"}, {"~/.password-store", "PASSWORD_STORE_DIR"},
		{"~/.bash_history", "HISTFILE"}, {"~/.kube", "KUBECONFIG"}, {"~/.aws", "AWS_SHARED_CREDENTIALS_FILE"},
	} {
		if policy.Within(line, moved[0]) {
			if dir := os.Getenv(moved[1]); path.IsAbs(dir) {
				all = append(all, path.Join(dir, line[len(moved[0]):]))
			}
		}
	}
	return append(all, path.Join(b.home, line[1:]))
}

func (b *builder) resolve(p string) (string, []string) {
	if policy.Within(p, b.home) && p != b.home {
		return realpath.From(b.home, strings.TrimPrefix(p[len(b.home):], "/"))
	}
	return realpath.Resolve(p)
}

// guard shuts p wherever it leads, and wherever the links directly in it lead,
// as they do into a repository of dotfiles.
func (b *builder) guard(p string, class policy.Class, why string) {
	dir := b.guardOne(p, policy.Guard{Class: class, Why: why})
	if dir == "" {
		return
	}
	entries, _ := os.ReadDir(dir) // most are absent, or are files
	for _, e := range entries {
		if e.Type()&fs.ModeSymlink != 0 && (p != b.home+"/.ssh" || !publicSSH(e.Name())) {
			b.guardOne(dir+"/"+e.Name(), policy.Guard{Class: class, Why: why})
		}
	}
}

func (b *builder) guardOne(p string, g policy.Guard) string {
	resolved, links := b.resolve(p)
	b.base.Links = append(b.base.Links, links...)
	// People link their history to /dev/null. No guard may swallow a whole home or project.
	if policy.Within(resolved, "/dev") || policy.Within(b.home, resolved) || len(links) > 0 && b.root != "" && policy.Within(b.root, resolved) {
		return ""
	}
	if g.Path = resolved; !slices.Contains(b.base.Guards, g) {
		b.base.Guards = append(b.base.Guards, g)
	}
	return resolved
}

// addSSH opens what ssh and git need of ~/.ssh that is no secret.
func (b *builder) addSSH() {
	dir, _ := b.resolve(b.home + "/.ssh")
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !publicSSH(e.Name()) {
			continue
		}
		b.allow(policy.Read, dir+"/"+e.Name(), policy.FromDefault, "ssh's settings and public keys")
		if e.Type()&fs.ModeSymlink != 0 {
			b.guard(dir+"/"+e.Name(), policy.Protected, "ssh's settings, which can name programs for ssh to run")
		}
	}
}

func publicSSH(name string) bool {
	return strings.HasSuffix(name, ".pub") || slices.Contains([]string{"config", "config.d", "conf.d", "known_hosts", "allowed_signers"}, name)
}

func (b *builder) addAgent(n agents.Needs, name string, running bool) {
	for _, g := range n.Guards {
		b.guard(g.Path, g.Class, g.Why)
	}
	for _, g := range policy.ProtectedNames() { // its settings may be links, two folders down
		if strings.HasPrefix(g.Path, "."+name+"/") && realpath.Exists(b.home+"/"+g.Path) {
			b.guard(b.home+"/"+g.Path, g.Class, g.Why)
		}
	}
	mixed := policy.Guard{Class: policy.Protected, Why: "the agent's state, some keys of which name programs for it to run"}
	if !running {
		for _, p := range n.Logins {
			b.guard(p, policy.Hidden, "another agent's login")
		}
		b.guardOne(n.Mixed, mixed)
		return
	}
	mixed.Format, b.agent, b.Keychain = policy.AgentState, n, n.Keychain
	b.Mixed = b.guardOne(n.Mixed, mixed)
	for _, host := range n.Hosts {
		b.allow(policy.Host, host, policy.FromAgent, name+"'s own host")
	}
	for _, key := range n.Keys {
		b.allow(policy.Env, key, policy.FromAgent, name+"'s own key")
	}
	for _, p := range slices.Concat(n.State, n.Private) {
		// Only the folder is resolved: an earlier session could write the entry itself.
		dir, _ := b.resolve(path.Dir(p))
		resolved := path.Join(dir, path.Base(p))
		if p == n.Mixed {
			resolved, _ = b.resolve(p)
		}
		b.allow(policy.Write, resolved, policy.FromAgent, name+"'s own state")
		if slices.Contains(n.Private, p) {
			b.Private, b.base.Scratch = append(b.Private, resolved), append(b.base.Scratch, resolved)
		}
	}
	b.Dirs = slices.Concat(b.Dirs, n.Dirs, b.Private)
	for _, r := range n.Noise {
		b.quiet(r.Kind, r.Target)
	}
}

func (b *builder) allow(kind policy.Kind, target string, from policy.Origin, why string) {
	b.base.Entries = append(b.base.Entries, policy.Entry{Rule: policy.Rule{Effect: policy.Allow, Kind: kind, Target: target}, From: from, Why: why})
}

// quiet notes noise as a refusal, whose Covers takes in every port of a host.
func (b *builder) quiet(kind policy.Kind, target string) {
	targets := []string{target}
	if kind.IsPath() {
		targets = b.expand(target)
	}
	for _, target := range targets {
		if kind.IsPath() {
			target, _ = b.resolve(target)
		}
		b.noise = append(b.noise, policy.Rule{Effect: policy.Deny, Kind: kind, Target: target})
	}
}
