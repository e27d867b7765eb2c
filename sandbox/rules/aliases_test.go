package rules

import (
	"slices"
	"testing"
)

func TestAliasesOfAPath(t *testing.T) {
	mounts := parseMounts(`1 0 8:1 /deploy / rw - ext4 /dev/a rw
2 1 8:1 / /sysroot rw - ext4 /dev/a rw
3 1 8:1 /var/home /home rw - ext4 /dev/a rw
4 1 8:1 /var/home/me/.ssh /mnt/my\040keys rw - ext4 /dev/a rw
5 1 8:2 / /data rw - ext4 /dev/b rw
6 1 8:1 /var /covered rw - ext4 /dev/a rw
7 6 0:9 / /covered/home rw - tmpfs none rw
`)
	for p, want := range map[string][]string{
		"/home/me":      {"/sysroot/var/home/me"},
		"/home/me/.ssh": {"/sysroot/var/home/me/.ssh", "/mnt/my keys"},
		"/data/x":       nil,
	} {
		if got := aliasesOf(p, mounts); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", p, got, want)
		}
	}
}

func TestBackupSuffixes(t *testing.T) {
	for suffix, want := range map[string]bool{".bak": true, "~": true, "-old": true, ".2026-01-02": true, ".backup.1": true, "": false, "-ps1": false, "rc": false} {
		if isBackupSuffix(suffix) != want {
			t.Errorf("%q: want %v", suffix, want)
		}
	}
}
