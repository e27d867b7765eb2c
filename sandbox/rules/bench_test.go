package rules

import (
	"fmt"
	"testing"

	"nd7/sandbox/policy"
)

// ordinary fills a home with a developer's usual files.
func ordinary(b *testing.B) *machine {
	m := newMachine(b)
	m.write("~/.bashrc", "~/.profile", "~/.bash_history", "~/.gitconfig", "~/.npmrc", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519.pub",
		"~/.ssh/config", "~/.ssh/known_hosts", "~/.aws/config", "~/.gnupg/pubring.kbx", "~/.docker/config.json", "~/.config/gh/hosts.yml",
		"~/.mozilla/firefox/profiles.ini", "~/.claude/settings.json", "~/.claude/projects/a", "~/.claude.json", "~/.local/share/keyrings/login",
		"~/.cache/pip/a", "./.git/HEAD", "./.vscode/settings.json")
	for i := range 40 {
		m.write(fmt.Sprintf("~/folder%d/a", i), fmt.Sprintf("~/.config/app%d/a", i))
	}
	m.put("~/.config/nd7/config.toml", "write = [\"~/notes\"]\nhost = [\"github.com\", \"*.example.com\"]\n")
	return m
}

func BenchmarkLoad(b *testing.B) {
	m := ordinary(b)
	for b.Loop() {
		m.load(Options{Agent: "claude"})
	}
}

func BenchmarkDecideAWrite(b *testing.B) {
	m := ordinary(b)
	q := policy.Query{Kind: policy.Write, Target: m.path("./src/deep/main.go")}
	for _, fold := range []bool{false, true} {
		s := m.load(Options{Agent: "claude", Fold: fold})
		b.Run(fmt.Sprint("fold=", fold), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s.Decide(q)
			}
		})
	}
}
