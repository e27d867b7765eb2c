package words

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/sandbox/policy"
)

const home = Home("/home/dev")

func TestDeed(t *testing.T) {
	for _, c := range []struct {
		kind         policy.Kind
		target, want string
	}{
		{policy.Write, "/home/dev", "write ~"},
		{policy.Write, "/home/dev/notes", "write ~/notes"},
		{policy.Read, "/home/devil/x", "read /home/devil/x"},
		{policy.Write, "/home/dev/.ssh/" + strings.Repeat("a/", 2000) + "config", "write ~/.ssh/a…/a/a/a/a/config"},
		{policy.Write, "/a\n\u202e", `write /a\n\u202e`},
		{policy.Host, "github.com." + strings.Repeat("x", 40) + ".evil.test", "connect to …xxxxxxxxxxxxx.evil.test"},
		{policy.Port, "5432", "connect to local port 5432"},
	} {
		if got := home.Deed(c.kind, c.target, 24); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAPathIsShortSafeAndKeepsItsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path, limit := "/"+string(rapid.SliceOf(rapid.Byte()).Draw(t, "path"))+"/end", rapid.IntRange(12, 80).Draw(t, "limit")
		got := home.Path(path, limit)
		if utf8.RuneCountInString(got) > limit || safetext.Line(got) != got || !strings.HasPrefix(got, "/") || !strings.HasSuffix(got, "/end") {
			t.Fatalf("%q", got)
		}
	})
}

func TestExplain(t *testing.T) {
	if got, want := Explain(api.Failf("nd7 help\x1b", "no such\nport")), "No such\\nport\n\nnd7 help\\x1b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
