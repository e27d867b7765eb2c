package rules

import (
	"embed"
	"fmt"
	"iter"
	"os"
	"path"
	"strings"

	"nd7/sandbox/policy"
)

// embedded holds the lists of the default policy. toolchains/README.md describes their format.
//
//go:embed defaults.txt presets.txt toolchains/*.txt
var embedded embed.FS

// presetsBegin ends the part of a data file that every session reads.
const presetsBegin = "\n[preset "

// dataFiles yields the name and the text of each.
func dataFiles() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		names := []string{"defaults.txt", "presets.txt"}
		toolchains, _ := embedded.ReadDir("toolchains") // what is embedded can be read
		for _, e := range toolchains {
			names = append(names, "toolchains/"+e.Name())
		}
		for _, name := range names {
			if data, _ := embedded.ReadFile(name); !yield(name, string(data)) {
				return
			}
		}
	}
}

func (b *builder) addDataFiles() error {
	for name, text := range dataFiles() {
		text, _, _ = strings.Cut(text, presetsBegin)
		if err := b.addData(text); err != nil {
			return fmt.Errorf("the built-in %s: %w", name, err)
		}
	}
	return nil
}

func (b *builder) addData(text string) error {
	var group, words string
	for line := range strings.Lines(text) {
		switch line = b.forPlatform(strings.TrimSpace(line)); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			group, words, _ = strings.Cut(line[1:], "]")
			words = strings.TrimSpace(words)
		case !b.addLine(group, words, line):
			return fmt.Errorf("%q does not belong under [%s]", line, group)
		}
	}
	return nil
}

func (b *builder) addLine(group, words, line string) (known bool) {
	name, value, isPair := strings.Cut(line, "=")
	switch group {
	case "hidden", "protected":
		for _, p := range b.expand(line) {
			b.guard(p, policy.Class(group), words)
		}
		return true
	case "quiet read", "quiet write", "quiet host", "quiet socket":
		b.quiet(policy.Kind(group[len("quiet "):]), line)
		return true
	case "writable":
		for _, p := range b.expand(line) {
			// Only the folder is resolved: an earlier session could write the entry itself.
			p = path.Join(b.resolve(path.Dir(p)), path.Base(p))
			b.allow(policy.Write, p, policy.FromDefault, words)
			b.base.Linkless = append(b.base.Linkless, p)
		}
		return true
	case "absent":
		if b.firstOf(strings.TrimPrefix(words, "if ")) != "" {
			b.absent = append(b.absent, b.resolve(b.home+line[1:]))
		}
		return true
	case "hint":
		b.hints = append(b.hints, hint{line, words})
		return true
	}
	if !isPair {
		return false
	}
	switch group {
	case "cache":
		b.Env[name] = b.CacheDir + "/" + value
	case "env":
		b.setenv(name, value, words)
	case "link", "copy", "each", "seed", "settings", "maven settings":
		b.addFitting(group, words, name, value)
	case "proxy":
		b.proxyLines = append(b.proxyLines, proxyLine{name, value})
	default:
		return false
	}
	return true
}

// setenv takes NAME=VALUE or NAME+=MORE, under a condition such as "if ~/.m2" or none.
func (b *builder) setenv(name, value, condition string) {
	if word, sources, ok := strings.Cut(condition, " "); ok {
		found := b.firstOf(sources)
		if (found == "") != (word == "unless") {
			return
		}
		if b.found = found; word == "for" {
			b.standIns[name] = found
		}
	}
	if name, adds := strings.CutSuffix(name, "+"); adds {
		b.additions[name] += b.fill(value)
	} else {
		b.Env[name] = b.fill(value)
	}
}

// fill puts the session's own folders into a value.
func (b *builder) fill(value string) string {
	return os.Expand(value, func(name string) string {
		switch name {
		case "CACHE":
			return b.CacheDir
		case "CACHE_NAME":
			return b.cacheName()
		case "FOUND":
			return b.found
		case "TMPDIR":
			return b.sessionDir + "/tmp"
		}
		return os.Getenv(name)
	})
}

// CacheName is the name of the project's caches in folders that are not nd7's.
func (s *Set) CacheName() string { return s.now().cacheName() }

func (d *defaults) cacheName() string { return "nd7-" + path.Base(d.CacheDir) }
