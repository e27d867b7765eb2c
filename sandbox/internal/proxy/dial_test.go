package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"nd7/sandbox/policy"
)

func TestAddressesThatADecisionReaches(t *testing.T) {
	const own = "198.51.100.9"
	for _, c := range []struct{ rule, addrs, event string }{
		{"*.example", public, "dial " + public},
		{"*.example", "10.0.0.1 169.254.0.1 " + public, "dial " + public},
		{"*.example", "127.0.0.1", "refused grantable=true"},
		{"*.example", "::ffff:192.168.1.1 fd00::1", "refused grantable=true"},
		{"*.example", own, "refused grantable=true"},
		{"*.example", "169.254.0.1", "refused grantable=false"},
		{"a.example", "10.0.0.1", "dial 10.0.0.1:443"},
		{"a.example", own, "dial " + own},
		{"a.example", "169.254.0.1 fe80::1 0.0.0.0", "refused grantable=false"},
	} {
		r := newRig(t, "", nil, func(r *rig) {
			r.names["a.example"] = strings.Fields(c.addrs)
			r.interfaces = func() ([]net.Addr, error) { return []net.Addr{&net.IPNet{IP: net.ParseIP(own)}}, nil }
		}).allow(c.rule)
		answer := r.send(connectTo("a.example:443")).rest()
		r.expect(1, "lookup") // a second could be answered otherwise
		r.expect(1, c.event)
		r.expect(3, "")
		if strings.Contains(answer, "nd7 ask --host a.example") != strings.HasSuffix(c.event, "true") {
			t.Errorf("%v: %q", c, answer)
		}
	}
}

func TestErrorsKeepTheirErrno(t *testing.T) {
	r := newRig(t, "", nil, func(r *rig) {
		r.names["gone.example"], r.names["lan.example"] = nil, []string{"10.0.0.1"}
		r.hostSlots = make(slots, 1) // so that a slot that a failure kept would show
	}).allow("*.example")
	for name, want := range map[string]syscall.Errno{
		"shut.example": syscall.ECONNREFUSED, "gone.example": syscall.EHOSTUNREACH, "lan.example": syscall.EACCES, "denied.test": syscall.EACCES,
	} {
		_, err := r.dialHost(name)
		if got, _ := errors.AsType[syscall.Errno](err); got != want {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	contains(t, r.send(connectTo("shut.example:443")).rest(), "HTTP/1.1 502 ", "not a refusal by nd7")
}

func TestHostLimit(t *testing.T) {
	r := newRig(t, serveEach(t, echo), nil, func(r *rig) { r.hostSlots = make(slots, 1) }).allow("a.example")
	u := must(r.dialHost("a.example"))
	if _, err := r.dialHost("a.example"); !errors.Is(err, syscall.EAGAIN) {
		t.Errorf("got %v", err)
	}
	u.Close()
	u.Close()
	must(r.dialHost("a.example"))
}

func TestFallsBackAcrossFamilies(t *testing.T) {
	r := newRig(t, serveEach(t, echo), nil, func(r *rig) {
		r.names["a.example"] = []string{"2001:db8::1", "2001:db8::2", "2001:db8::3", public}
		dial := r.dial
		r.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address[0] == '[' {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return dial(ctx, network, address)
		}
	}).allow("a.example")
	r.tunnel("a.example:443", "hi\n").expect("hi\n")

	at := func(text string) place { return place{addr: netip.MustParseAddr(text)} }
	got := alternate([]place{at("::2"), at("::3"), at("::4"), at(public)})
	if got[0] != at("::2") || got[1] != at(public) || got[2] != at("::3") || got[3] != at("::4") {
		t.Errorf("got %v", got)
	}
}

func TestPortTriesBothLoopbacksAndNoParent(t *testing.T) {
	r := newRig(t, "", map[string]string{"ALL_PROXY": serveEach(t, echo)}).allow("localhost:5432")
	contains(t, r.send(connectTo("db.localhost:5432")).rest(), "HTTP/1.1 502 ")
	r.expect(1, "dial 127.0.0.1:5432")
	r.expect(1, "dial [::1]:5432")
	r.expect(3, "")
}

func TestRecheck(t *testing.T) {
	r := newRig(t, serveEach(t, echo), nil, func(r *rig) { r.names["lan.example"] = []string{"10.0.0.1"} })
	r.allow("kept.example", "lan.example", "revoked.test", "localhost:5432")
	open := func(target string) *peer { return r.tunnel(target, "hi\n").expect("hi\n") }
	kept, cut := open("kept.example:443"), []*peer{open("lan.example:443"), open("revoked.test:443"), open("localhost:5432")}
	unused := must(r.dialHost("revoked.test"))

	r.allow("*.example").Recheck()
	for _, client := range cut {
		if _, err := client.in.ReadByte(); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("got %v, want a reset", err)
		}
	}
	l := listen(t)
	late := dialPeer(t, l.Addr().String())
	unused.Relay(must(l.Accept()))
	late.expectEnd()
	kept.send("more").expect("more")

	r.Close()
	kept.expectEnd()
	if _, err := r.dialHost("kept.example"); err == nil {
		t.Error("dialled after Close")
	}
}

func TestRevokeDuringTheDial(t *testing.T) {
	l := listen(t)
	r := newRig(t, l.Addr().String(), nil, func(r *rig) {
		dial := r.dial
		r.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			r.allow().Recheck()
			return dial(ctx, network, address)
		}
	}).allow("a.example")
	contains(t, r.send(connectTo("a.example:443")+"secret\n").rest(), "HTTP/1.1 403 ")
	acceptPeer(t, l).expectEnd()
}

func TestOnlyTheUsersGrantIsExact(t *testing.T) {
	rule := must(policy.Parse(policy.Host, "a.example", "", ""))
	for from, want := range map[policy.Origin]bool{policy.FromAgent: false, policy.FromSession: true} {
		p := policy.Policy{Entries: []policy.Entry{{Rule: rule, From: from}}}
		if exact(p.Decide(rule.Query())) != want {
			t.Errorf("%s: want %v", from, want)
		}
	}
}

func TestJoin(t *testing.T) {
	pair := func() (a, b *peer, done chan struct{}) {
		l := listen(t)
		a, innerA := dialPeer(t, l.Addr().String()), must(l.Accept())
		b, innerB := dialPeer(t, l.Addr().String()), must(l.Accept())
		done = make(chan struct{})
		go func() {
			Join(innerA, innerB)
			close(done)
		}()
		return a, b, done
	}
	a, b, done := pair()
	a.send("question").done()
	b.expect("question").expectEnd()
	b.send("answer").done()
	a.expect("answer").expectEnd()
	<-done

	a, b, done = pair()
	reset(a.TCPConn)
	b.expectEnd()
	<-done // though b never closes
}
