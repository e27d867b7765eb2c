package rules

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"nd7/sandbox/policy"
)

// dataFiles hold the lists of the default policy. defaults.txt describes their format.
//
//go:embed defaults.txt toolchains/*.txt
var dataFiles embed.FS

func (b *builder) addDataFiles() error {
	return fs.WalkDir(dataFiles, ".", func(file string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := dataFiles.ReadFile(file)
		if err == nil {
			err = b.addData(string(data))
		}
		if err != nil {
			return fmt.Errorf("the built-in %s: %w", file, err)
		}
		return nil
	})
}

func (b *builder) addData(text string) error {
	var group, why string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		name, value, isVariable := strings.Cut(line, "=")
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			group, why, _ = strings.Cut(line[1:], "]")
		case group == "hidden", group == "protected":
			for _, p := range b.expand(line) {
				b.guard(p, policy.Class(group), strings.TrimSpace(why))
			}
		case strings.HasPrefix(group, "quiet "):
			b.quiet(policy.Kind(group[len("quiet "):]), line)
		case group == "cache" && isVariable:
			b.Env[name] = b.CacheDir + "/" + value
		case group == "env" && isVariable:
			b.Env[name] = value
		default:
			return fmt.Errorf("%q does not belong under [%s]", line, group)
		}
	}
	return nil
}

// A move is a usual place, and where a variable puts it instead.
type move struct{ usual, to string }

func findMoves() (moves []move) {
	for _, m := range [...]struct{ usual, variable string }{
		{"~/.config", "XDG_CONFIG_HOME"}, {"~/.local/share", "XDG_DATA_HOME"}, {"~/.local/state", "XDG_STATE_HOME"}, {"~/.cache", "XDG_CACHE_HOME"},
		{"~/.gnupg", "GNUPGHOME"}, {"~/.cargo", "CARGO_HOME"}, {"~/.docker", "DOCKER_CONFIG"}, {"~/.codex", "CODEX_HOME"},
		{"~/.config/gh", "GH_CONFIG_DIR"}, {"~/.config/gcloud", "CLOUDSDK_CONFIG"}, {"~/.password-store", "PASSWORD_STORE_DIR"},
		{"~/.bash_history", "HISTFILE"}, {"~/.aws", "AWS_SHARED_CREDENTIALS_FILE"},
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

// expand returns the places that a line of a data file stands for.
func (b *builder) expand(line string) (all []string) {
	switch first, rest, _ := strings.Cut(line, "/"); {
	case first == "":
		return []string{line}
	case first[0] == '$':
		if dir := os.Getenv(first[1:]); path.IsAbs(dir) {
			all = append(all, dir+"/"+rest)
		}
		return all
	}
	for _, m := range b.moves {
		if policy.Within(line, m.usual) {
			all = append(all, m.to+line[len(m.usual):])
		}
	}
	return append(all, b.home+line[1:])
}
