package rules

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"nd7/sandbox/policy"
)

// A mount shows the folder root of a file system at a path.
type mount struct{ device, root, at string }

// parseMounts reads Linux's mountinfo.
func parseMounts(table string) (mounts []mount) {
	unescape := func(field string) string { // spaces and the like are in octal
		if text, err := strconv.Unquote(`"` + strings.ReplaceAll(field, `"`, `\"`) + `"`); err == nil {
			return text
		}
		return field
	}
	for line := range strings.Lines(table) {
		if f := strings.SplitN(line, " ", 6); len(f) == 6 {
			mounts = append(mounts, mount{f[2], unescape(f[3]), unescape(f[4])})
		}
	}
	return mounts
}

// aliasesOf returns the other paths at which p can be seen.
func aliasesOf(p string, mounts []mount) (aliases []string) {
	holder := func(p string) (m mount) { // the deepest, and of equals the latest
		for _, other := range mounts {
			if policy.Within(p, other.at) && len(other.at) >= len(m.at) {
				m = other
			}
		}
		return m
	}
	own := holder(p)
	inside := path.Join(own.root, strings.TrimPrefix(p, own.at))
	for _, m := range mounts {
		if m.device != own.device || m == own || !policy.Within(inside, m.root) {
			continue
		}
		if alias := path.Join(m.at, strings.TrimPrefix(inside, m.root)); alias != p && holder(alias) == m {
			aliases = append(aliases, alias)
		}
	}
	return aliases
}

// guardAliases extends what is hidden and sealed to a second mount of the same
// files, such as WSL and the ostree systems have of the whole disk.
func (b *builder) guardAliases() {
	table, _ := os.ReadFile("/proc/self/mountinfo") // macOS has no such file, and no bind mounts
	mounts := parseMounts(string(table))
	homes := aliasesOf(b.home, mounts)
	for _, root := range slices.Clone(b.base.Sealed) {
		b.base.Sealed = append(b.base.Sealed, aliasesOf(root, mounts)...)
	}
	for _, g := range slices.Clone(b.base.Guards) {
		for _, home := range homes {
			if policy.Within(g.Path, b.home) {
				b.base.Guards = append(b.base.Guards, policy.Guard{Path: home + g.Path[len(b.home):], Class: g.Class, Why: g.Why})
			}
		}
	}
}
