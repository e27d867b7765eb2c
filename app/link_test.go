package app

import "testing"

func TestOnlyAnOlderVersionIsOlder(t *testing.T) {
	for _, c := range []struct {
		theirs, ours string
		want         bool
	}{
		{"v1.9.0", "v1.10.0", true},
		{"1.2.0", "v1.2.1", true},
		{"v2.0.0-rc.1", "2.0.0", true},
		{"v0.0.0-20260101000000-bbbbbbbbbbbb", "v0.0.0-20260202000000-aaaaaaaaaaaa+dirty", true},
		{"v1.2.0", "1.2.0", false},
		{"v1.10.0", "v1.9.0", false},
		{"devel", "v1.0.0", false},
		{"v1.0.0", "devel", false},
	} {
		if got := older(c.theirs, c.ours); got != c.want {
			t.Errorf("older(%q, %q) = %v", c.theirs, c.ours, got)
		}
	}
}
