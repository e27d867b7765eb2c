package rules

import (
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"nd7/sandbox/policy"
)

// places turns the lines of data files into this machine's paths.
type places struct {
	home, root, cwd string
	checkout        string // the main work tree of the project's repository, or ""
	moves           []move
	mac             bool
}

func (s *Set) places() places {
	cwd, _ := syscall.Getwd() // which has no links, unlike $PWD
	p := places{home: s.home, root: s.project.Root, cwd: cwd, moves: findMoves(), mac: s.opts.Fold || runtime.GOOS == "darwin"}
	if checkout, ok := strings.CutSuffix(s.project.Key, "/.git"); ok {
		p.checkout = checkout
	}
	return p
}

// forPlatform returns a line less the platform that it names, or "" if that is the other one.
func (p places) forPlatform(line string) string {
	ours, other := "linux: ", "macos: "
	if p.mac {
		ours, other = other, ours
	}
	if strings.HasPrefix(line, other) {
		return ""
	}
	return strings.TrimPrefix(line, ours)
}

// A move is a usual place, and where a variable puts it instead.
type move struct{ usual, to string }

func findMoves() (moves []move) {
	for _, m := range [...]struct{ usual, variable string }{
		{"~/.local/state/mise", "MISE_STATE_DIR"}, {"~/.config/mise", "MISE_CONFIG_DIR"},
		{"~/.config", "XDG_CONFIG_HOME"}, {"~/.local/share", "XDG_DATA_HOME"}, {"~/.local/state", "XDG_STATE_HOME"}, {"~/.cache", "XDG_CACHE_HOME"},
		{"~/.gnupg", "GNUPGHOME"}, {"~/.cargo", "CARGO_HOME"}, {"~/.docker", "DOCKER_CONFIG"}, {"~/.codex", "CODEX_HOME"},
		{"~/.config/gh", "GH_CONFIG_DIR"}, {"~/.config/gcloud", "CLOUDSDK_CONFIG"}, {"~/.password-store", "PASSWORD_STORE_DIR"},
		{"~/.bash_history", "HISTFILE"}, {"~/.aws", "AWS_SHARED_CREDENTIALS_FILE"}, {"~/.claude", "CLAUDE_CONFIG_DIR"},
		{"~/.gradle", "GRADLE_USER_HOME"}, {"~/.npmrc", "npm_config_userconfig"}, {"~/.npmrc", "NPM_CONFIG_USERCONFIG"},
	} {
		if to := os.Getenv(m.variable); path.IsAbs(to) {
			moves = append(moves, move{m.usual, to})
		}
	}
	for to := range strings.SplitSeq(os.Getenv("KUBECONFIG"), ":") {
		if path.IsAbs(to) {
			moves = append(moves, move{"~/.kube", to})
		}
	}
	return moves
}

// expand returns the places that a line of a data file stands for. One that a variable names comes first.
func (p places) expand(line string) (all []string) {
	if name, ok := strings.CutSuffix(line, "$UID"); ok {
		line = name + strconv.Itoa(os.Getuid())
	}
	switch first, rest, _ := strings.Cut(line, "/"); {
	case first == "":
		return []string{line}
	case first == "." && p.root == "":
		return nil
	case first == ".":
		return []string{p.root + line[1:]}
	case first[0] == '<':
		return p.find(strings.Trim(line, "<>"))
	case first[0] == '$':
		if dir := os.Getenv(first[1:]); path.IsAbs(dir) {
			all = append(all, path.Join(dir, rest))
		}
		return all
	}
	for _, m := range p.moves {
		if policy.Within(line, m.usual) {
			all = append(all, m.to+line[len(m.usual):])
		}
	}
	return append(all, p.home+line[1:])
}
