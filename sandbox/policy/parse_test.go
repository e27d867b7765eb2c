package policy

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// typed maps what people type to the rule that it gives, or to "" if it is refused.
var typed = map[string]string{
	"write ~": "write /h", "write ~/a/": "write /h/a", "write $HOME/a": "write /h/a", "write ../b//c/.": "write /h/b/c", "read a b,c": "read /h/p/a b,c",
	"socket unix:///run/d.sock": "socket /run/d.sock", "socket unix://": "",
	"write ": "", "write ~root/a": "", "write a\x00": "", "write \xff": "", "write https://a.test": "", "write /" + strings.Repeat("a", maxPath): "",

	"host Example.COM.": "host example.com", "host  https://me@a.test:8443/x?y ": "host a.test:8443", "host *.A.test": "host *.a.test",
	"host git@a.test:me/r.git": "host a.test:22", "host ssh://a.test/r": "host a.test:22", "host 2001:DB8::1": "host [2001:db8::1]",
	"host [::ffff:192.0.2.1]:80": "host 192.0.2.1:80", "host localhost:3000": "port 3000", "host http://[::1]:3000": "port 3000",
	"host localhost": "", "host *": "", "host a.*.test": "", "host *.192.0.2.1": "", "host 192.0.2.0/24": "", "host a..test": "", "host -a.test": "",
	"host 2130706433": "", "host 0x7f.1": "", "host 0177.0.0.1": "", "host [fe80::1%eth0]": "", "host a.test:0": "", "host a.test:65536": "",
	"host a\x00.test": "", "host a%2e.test": "", "host a@b.test": "", "host https://good.test@evil.test": "", "host \u0430pple.test": "",

	"port 080": "port 80", "port :80": "port 80", "port localhost:80": "port 80", "port 0": "", "port -1": "", "port 80-90": "", "port a.test:80": "",
	"env _a1": "env _a1", "env 1a": "", "env A=b": "", "env A*": "", "colour red": "",
}

func TestParse(t *testing.T) {
	for text, want := range typed {
		got, err := Parse(rule(text).Kind, rule(text).Target, "/h", "/h/p")
		var bad *ParseError
		if want == "" && (!errors.As(err, &bad) || !strings.Contains(bad.Hint(), "--")) || want != "" && got != rule(want) {
			t.Errorf("%.80q: got %+v, %v; want %q", text, got, err, want)
		}
	}
}

// checkParse holds each rule that text gives to be valid and to parse as itself.
func checkParse(t rapid.TB, text string) {
	for _, kind := range Kinds() {
		r, err := Parse(kind, text, "/h", "/h/p")
		if err != nil {
			continue
		}
		if again, err := Parse(r.Kind, r.Subject(), "/other", "/other"); err != nil || again != r || r.Validate() != nil || !r.Covers(r) {
			t.Fatalf("%s %q gave %+v, then %+v, %v", kind, text, r, again, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range typed {
		f.Add(rule(text).Target)
	}
	f.Add("ssh/r")
	f.Add("A /")
	f.Fuzz(func(t *testing.T, text string) { checkParse(t, text) })
}

func FuzzParseAuthority(f *testing.F) {
	for _, text := range []string{"A.test.:22", "[2001:db8::1]", "::ffff:127.0.0.1", "0x7f.1", "x.localhost:1", "*.a.test"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q, err := ParseAuthority(text, 443)
		if err != nil {
			return
		}
		r := q.Rule()
		if strings.Trim(q.Target, "abcdefghijklmnopqrstuvwxyz0123456789-_.:") != "" || r.Validate() != nil || !with(&Policy{}, r).Decide(q).Allowed {
			t.Errorf("%q gave %+v", text, q)
		}
	})
}

func TestWhereAHostMayLead(t *testing.T) {
	p, q := sample("host exact.w.test, host *.w.test"), func(name string) Query { return rule("host " + name).Query() }
	decisions := []Decision{p.Decide(q("exact.w.test")), p.Decide(q("a.w.test")), p.Decide(q("api.test")), p.Decide(q("no.test"))}
	for reach, addrs := range map[int]string{ // how many of those reach it
		3: "203.0.113.1 2001:db8::1 64:ff9b::203.0.113.1",
		1: "10.0.0.1 127.0.0.2 ::1 100.64.0.1 fd00::1 ::ffff:192.168.0.1 2002:a00:1::",
		0: "169.254.1.1 fe80::1 fe80::1%eth0 ::ffff:169.254.1.1 64:ff9b::169.254.1.1 224.0.0.1 0.0.0.0 :: 255.255.255.255",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			for i, d := range decisions {
				if d.Reaches(netip.MustParseAddr(addr)) != (i < reach) {
					t.Errorf("%s under %+v", addr, d)
				}
			}
		}
	}
}

func TestRulesFromJSON(t *testing.T) {
	for text, good := range map[string]bool{
		`{"effect":"allow","kind":"write","target":"/a","expires":1}`: true,
		`{"effect":"deny","kind":"write","target":"/a","only":"x"}`:   true,
		`{"effect":"allow","kind":"write","target":"/a","only":"x"}`:  false,
		`{"effect":"ask","kind":"write","target":"/a"}`:               false,
		`{"effect":"allow","kind":"write","target":"/a/../b"}`:        false,
		`{"effect":"allow","kind":"write","target":"~/a"}`:            false,
		`{"effect":"allow","kind":"host","target":"localhost:80"}`:    false,
	} {
		var r Rule
		if err := errors.Join(json.Unmarshal([]byte(text), &r), r.Validate()); (err == nil) != good {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestPutAndTakeBack(t *testing.T) {
	timed := rule("write /a")
	timed.Expires = 5
	if got := Put([]Rule{rule("write /a"), rule("deny read /a"), rule("deny write /a/b")}, timed); !slices.Equal(got, []Rule{rule("deny write /a/b"), rule("write /a")}) {
		t.Errorf("Put gave %v", got)
	}
	all := []Rule{rule("read /a/b"), rule("write /a/c"), rule("write /"), rule("deny write /a/d")}
	if kept, taken := TakeBack(all, rule("deny read /a")); !slices.Equal(kept, all[2:]) || !slices.Equal(taken, all[:2]) {
		t.Errorf("TakeBack kept %v and took %v", kept, taken)
	}
}
