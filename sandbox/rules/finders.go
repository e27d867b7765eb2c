package rules

import (
	"crypto/sha1" //nolint:gosec // gpg's way to name a folder
	"encoding/binary"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// maxSettings bounds the small files of other programs that nd7 reads.
const maxSettings = 1 << 20

// find returns the addresses that a data file calls <name>, which no variable holds as they are.
func (p places) find(name string) []string {
	switch name {
	case "claude-editor":
		return p.claudeEditors()
	case "docker-contexts":
		return p.dockerContexts()
	case "gpg-agent":
		return []string{p.gpgSockets() + "/S.gpg-agent.extra"}
	case "agents-keys":
		return p.agentsKeys()
	case "identity-agents":
		return p.identityAgents()
	case "mise-configs":
		return p.miseConfigs()
	case "session-bus":
		rest, _ := strings.CutPrefix(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), "unix:path=")
		socket, _, _ := strings.Cut(rest, ",")
		return []string{socket}
	}
	return nil
}

// readAll calls found with each file that matches pattern in dir and holds JSON.
func readAll[T any](p places, dir, pattern string, found func(name string, content T)) {
	dir = p.expand(dir)[0]
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		var content T
		if data, err := realpath.ReadFile(realpath.Of(dir+"/"+name), maxSettings); err == nil && json.Unmarshal(data, &content) == nil {
			found(name, content)
		}
	}
}

// claudeEditors returns the ports of the editors that have this project open. Each leaves a PORT.lock.
func (p places) claudeEditors() (ports []string) {
	type lock struct {
		Folders []string `json:"workspaceFolders"`
	}
	readAll(p, "~/.claude/ide", "*.lock", func(name string, l lock) {
		if p.root != "" && slices.ContainsFunc(l.Folders, func(dir string) bool {
			return path.IsAbs(dir) && (policy.Within(p.root, realpath.Of(dir)) || policy.Within(realpath.Of(dir), p.root))
		}) {
			ports = append(ports, strings.TrimSuffix(name, ".lock"))
		}
	})
	return ports
}

func (p places) dockerContexts() (sockets []string) {
	type context struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	readAll(p, "~/.docker/contexts/meta", "*/meta.json", func(_ string, c context) { sockets = append(sockets, c.Endpoints.Docker.Host) })
	return sockets
}

// identityAgents returns the sockets that ssh's settings name, as those of a password manager's agent do.
func (p places) identityAgents() (sockets []string) {
	data, _ := realpath.ReadFile(realpath.Of(p.home+"/.ssh/config"), maxSettings) // with none, it names none
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if end := strings.IndexAny(line, " \t="); end > 0 && strings.EqualFold(line[:end], "IdentityAgent") {
			sockets = append(sockets, strings.Replace(strings.Trim(line[end:], " \t=\""), "%d", "~", 1))
		}
	}
	return sockets
}

// agentsKeys returns the private keys that an ssh agent may stand in for, if there is one.
func (p places) agentsKeys() (keys []string) {
	if !realpath.Exists(os.Getenv("SSH_AUTH_SOCK")) && p.identityAgents() == nil {
		return nil
	}
	public, _ := fs.Glob(os.DirFS(p.home+"/.ssh"), "*.pub")
	for _, name := range public {
		keys = append(keys, p.home+"/.ssh/"+strings.TrimSuffix(name, ".pub"))
	}
	return keys
}

// gpgSockets returns the folder that gpgconf --list-dirs socketdir names.
func (p places) gpgSockets() string {
	home, run := filepath.Clean(p.expand("~/.gnupg")[0]), "/run/user/"+strconv.Itoa(os.Getuid())
	switch {
	case !realpath.Exists(run):
		return home
	case home == p.home+"/.gnupg":
		return run + "/gnupg"
	}
	sum := sha1.Sum([]byte(home)) //nolint:gosec // as above
	name := make([]byte, 24)      // z-base-32, for which encoding/base32 would slow each start
	for i := range name {
		name[i] = "ybndrfg8ejkmcpqxot1uwisza345h769"[binary.BigEndian.Uint16(sum[i*5/8:])>>(11-i*5%8)&31]
	}
	return run + "/gnupg/d." + string(name)
}
