package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A said is what the user has been told of in this project's sessions, so that each thing comes up once.
type said struct {
	file  string
	lines []string
}

// saidOf reads the list for one topic.
func (s *session) saidOf(topic string) said {
	file := filepath.Join(s.opts.Dirs.State, topic, filepath.Base(s.rules.Setup().CacheDir))
	data, _ := os.ReadFile(file)
	return said{file, strings.Split(string(data), "\n")}
}

func (sd said) has(line string) bool { return slices.Contains(sd.lines, line) }

// add may fail, and the user is then told again.
func (sd said) add(lines []string) {
	if os.MkdirAll(filepath.Dir(sd.file), 0o700) == nil {
		_ = os.WriteFile(sd.file, []byte(strings.Join(append(sd.lines, lines...), "\n")), 0o600)
	}
}
