package rules

import (
	"strings"
	"testing"
	"time"

	"nd7/helper/api"
	"nd7/helper/store"
	"nd7/sandbox/policy"
)

func TestLiveChanges(t *testing.T) {
	m := newMachine(t)
	for _, c := range []struct {
		changes, query string
		want           policy.Class
	}{
		{"write ~/a", "write ~/a/b", allowed},
		{"write ~/a, deny write ~/a", "write ~/a/b", policy.Default},
		{"write /dev/kvm, deny write /dev/kvm", "write /dev/kvm", policy.Default},
		{"deny port 1", "port 1", policy.Default},
		{"write ~/a, deny write ~/a/b", "write ~/a/b", policy.Refused},
		{"deny read ./a", "write ./a", policy.Refused},
		{"deny read ./a, write ./a", "read ./a", allowed},
		{"host *.a.test:22, deny host b.a.test", "host b.a.test:22", policy.Refused},
		{"deny host claude.ai", "host claude.ai", policy.Refused},
	} {
		s := m.load(Options{Agent: "claude", Flags: m.rules("port 1")})
		for change := range strings.SplitSeq(c.changes, ", ") {
			_, err := m.change(s, change)
			m.must(err)
		}
		m.expect(s, c.want, c.query)
	}
}

func TestChangesThatCannotHoldChangeNothing(t *testing.T) {
	m := newMachine(t)
	s := m.load(Options{Flags: m.rules("deny write ./a")})
	for _, change := range []string{"write ~/.config/nd7", "write ./a/b", "deny write /dev/null", "write relative"} {
		if _, err := m.change(s, change); api.HintOf(err) == "" || len(s.Own()) != 1 {
			t.Errorf("%s: %v, leaving %v", change, err, s.Own())
		}
	}
}

func TestAGrantLapses(t *testing.T) {
	m := newMachine(t)
	timed := m.rules("port 1", "port 2")
	timed[0].Expires, timed[1].Expires = time.Now().Add(20*time.Millisecond).UnixNano(), time.Now().Add(time.Hour).UnixNano()
	s := m.load(Options{Flags: timed})
	time.Sleep(time.Until(time.Unix(0, timed[0].Expires+1)))
	m.expect(s, policy.Default, "port 1")
	m.expect(s, allowed, "port 2")
	if s.NextLapse().Sub(time.Unix(0, timed[1].Expires)).Abs() > time.Minute { // its two clocks drift
		t.Error(s.NextLapse())
	}
}

func TestStoredRules(t *testing.T) {
	m := newMachine(t)
	s := m.load(Options{Flags: m.rules("port 2", "deny port 4")})
	m.store(store.Rules{Everywhere: m.rules("port 1"), Projects: map[string][]policy.Rule{s.Key(): m.rules("port 2", "port 4"), "/other": m.rules("port 3")}})
	for _, r := range m.rules("port 2", "port 4") {
		_, err := s.Apply(api.RuleChange{Rule: r, Scope: api.Always})
		m.must(err)
	}
	m.expect(s, allowed, "port 1", "port 2", "port 4")
	m.expect(s, policy.Default, "port 3")

	for change, refuse := range map[string]bool{"deny port 2": false, "deny port 1": true, "deny host claude.ai": true, "deny port 9": false} {
		c := api.RuleChange{Rule: m.rule(change), Scope: api.Always}
		if err := s.PrepareStored(&c); err != nil || c.Refuse != refuse || c.Key != m.root {
			t.Errorf("%s: %+v, %v", change, c, err)
		}
	}

	m.store(store.Rules{})
	m.must(s.Refresh())
	m.expect(s, policy.Default, "port 1", "port 4")
	m.expect(s, allowed, "port 2") // the flag outlasts the stored grant of the same thing
}

func TestAGrantFollowsNoLinkOutOfTheProject(t *testing.T) {
	m := newMachine(t)
	m.link("./out", "~/.ssh")
	m.link("./in", "./a")
	m.link("~/mine", "~/b")
	for text, want := range map[string]string{"out/id": "", "in": "./a", "~/mine/c": "~/b/c"} {
		if r, err := ParseGrant(m.dirs, policy.Write, text); (err != nil) != (want == "") || err == nil && r.Target != m.path(want) {
			t.Errorf("%s: %+v, %v", text, r, err)
		}
	}
}
