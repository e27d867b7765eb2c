package gitconfig

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Check returns an error unless after differs from before in harmless settings only.
func Check(before, after []byte) error {
	if bytes.Equal(before, after) {
		return nil
	}
	old, err := Parse(before)
	if err != nil {
		return fmt.Errorf("the present file cannot be read: %w", err)
	}
	now, err := Parse(after)
	if err != nil {
		return err
	}
	// Order counts, since the last value of a key wins.
	old, now = slices.DeleteFunc(old, harmless), slices.DeleteFunc(now, harmless)
	for i, s := range now {
		if i >= len(old) || old[i] != s {
			if i < len(old) && slices.Contains(old, s) {
				s = old[i]
			}
			return fmt.Errorf("it changes %.200s", s.Key())
		}
	}
	if len(old) > len(now) {
		return fmt.Errorf("it changes %.200s", old[len(now)].Key())
	}
	return nil
}

func harmless(s Setting) bool {
	key := s.Section + "." + s.Name
	if s.Subsection != "" {
		key = s.Section + ".*." + s.Name
	}
	switch key {
	case "remote.*.url", "remote.*.pushurl", "branch.*.remote":
		return plainAddress(s.Value)
	case "remote.*.fetch", "branch.*.merge", "branch.*.rebase", "user.name", "user.email":
		return true
	// What git init writes.
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.symlinks",
		"core.ignorecase", "core.precomposeunicode", "extensions.objectformat", "extensions.refstorage":
		return true
	}
	return false
}

// plainAddress refuses what makes git start a remote helper, which a transport
// and an unknown scheme both do, and what ssh could take for an option.
func plainAddress(url string) bool {
	scheme, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		scheme, rest = "file", url
	}
	transport, _, hasTransport := strings.Cut(url, "::")
	return slices.Contains([]string{"https", "http", "ssh", "git", "file", "git+ssh"}, scheme) &&
		(!hasTransport || strings.Contains(transport, "[")) && // [::1] is an address
		!strings.HasPrefix(rest, "-") && !strings.ContainsAny(url, "\n\b")
}
