package rules

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

// guard shuts p wherever it leads, and wherever the links directly in it lead,
// as they do into a repository of dotfiles.
func (b *builder) guard(p string, class policy.Class, why string) {
	g := policy.Guard{Class: class, Why: why}
	dir := b.guardOne(p, g)
	if dir == "" {
		return
	}
	if class == policy.Hidden && path.Dir(p) == b.home { // ~/.ssh.bak holds what ~/.ssh does
		for _, e := range b.disk.Entries(b.home) {
			if rest, ok := strings.CutPrefix(e.Name(), path.Base(p)); ok && isBackupSuffix(rest) {
				b.guardOne(p+rest, g)
			}
		}
	}
	for _, e := range b.disk.Entries(dir) {
		if e.Type()&fs.ModeSymlink != 0 && (p != b.home+"/.ssh" || !publicSSH(e.Name())) {
			b.guardOne(dir+"/"+e.Name(), g)
		}
	}
}

func isBackupSuffix(suffix string) bool {
	word := strings.TrimRight(strings.TrimLeft(suffix, ".-_"), "0123456789.-_")
	return suffix != "" && slices.Contains([]string{"", "~", "bak", "backup", "old", "orig", "save"}, word)
}

// guardOne puts g where p leads, and returns that place, or "" if it may not be guarded.
func (b *builder) guardOne(p string, g policy.Guard) string {
	resolved, links := b.disk.Resolve(p)
	for _, link := range links {
		if !slices.Contains(b.base.Links, link) {
			b.base.Links = append(b.base.Links, link)
		}
	}
	// People link their history to /dev/null. No guard may swallow a whole home or project.
	if policy.Within(resolved, "/dev") || policy.Within(b.home, resolved) || len(links) > 0 && b.root != "" && policy.Within(b.root, resolved) {
		return ""
	}
	if g.Path = resolved; !b.guarded[g] {
		b.guarded[g] = true
		b.base.Guards = append(b.base.Guards, g)
	}
	return resolved
}

// guardNamesIn guards where the protected names in dir lead, of those that begin
// with prefix. The names themselves are protected everywhere.
func (b *builder) guardNamesIn(dir, prefix string) {
	for _, g := range b.names {
		if first, _, _ := strings.Cut(g.Path, "/"); strings.HasPrefix(g.Path, prefix) && b.disk.Has(dir+"/"+first) {
			b.guard(dir+"/"+g.Path, g.Class, g.Why)
		}
	}
}

// addSSH opens what ssh and git need of ~/.ssh that is no secret.
func (b *builder) addSSH() {
	dir := b.resolve(b.home + "/.ssh")
	for _, e := range b.disk.Entries(dir) {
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
