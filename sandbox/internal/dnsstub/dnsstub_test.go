package dnsstub

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"nd7/sandbox/policy"
)

func query(t testing.TB, name string, kind dnsmessage.Type) []byte {
	t.Helper()
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}
	packet, err := (&dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{question}}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

// ask returns the code of the reply to packet, and the address in it, if any.
func ask(t testing.TB, s *Stub, packet []byte) (dnsmessage.RCode, netip.Addr) {
	t.Helper()
	var m dnsmessage.Message
	if err := m.Unpack(s.reply(packet)); err != nil || !m.Response || m.ID != uint16(packet[0])<<8|uint16(packet[1]) {
		t.Fatalf("got %+v, %v", m, err)
	}
	var addr netip.Addr
	for _, answer := range m.Answers {
		switch body := answer.Body.(type) {
		case *dnsmessage.AResource:
			addr = netip.AddrFrom4(body.A)
		case *dnsmessage.AAAAResource:
			addr = netip.AddrFrom16(body.AAAA)
		}
	}
	return m.RCode, addr
}

func TestAnswers(t *testing.T) {
	const none = "invalid IP"
	s := New()
	for _, c := range []struct {
		name string
		kind dnsmessage.Type
		code dnsmessage.RCode
		addr string
	}{
		{"first.example.", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, none},
		{"first.example.", dnsmessage.TypeTXT, dnsmessage.RCodeSuccess, none},
		{"a.example.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, "198.18.0.1"},
		{"b.example.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, "198.18.0.2"},
		{"A.Example.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, "198.18.0.1"},
		{"localhost.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, "127.0.0.1"},
		{"app.localhost.", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, "::1"},
		{"a.example:80.", dnsmessage.TypeA, dnsmessage.RCodeNameError, none},
		{"a\x00.example.", dnsmessage.TypeA, dnsmessage.RCodeNameError, none},
		{"2130706433.", dnsmessage.TypeA, dnsmessage.RCodeNameError, none},
		{".", dnsmessage.TypeA, dnsmessage.RCodeNameError, none},
	} {
		if code, addr := ask(t, s, query(t, c.name, c.kind)); code != c.code || addr.String() != c.addr {
			t.Errorf("%q %v: got %v %v", c.name, c.kind, code, addr)
		}
	}
}

func TestOddPackets(t *testing.T) {
	s, packet := New(), query(t, "a.example.", dnsmessage.TypeA)
	if s.reply(s.reply(packet)) != nil || s.reply(packet[:5]) != nil {
		t.Error("answered what is not a query")
	}
	if code, _ := ask(t, s, packet[:15]); code != dnsmessage.RCodeFormatError {
		t.Errorf("cut short: got %v", code)
	}
	packet[2] |= 5 << 3
	if code, _ := ask(t, s, packet); code != dnsmessage.RCodeNotImplemented {
		t.Errorf("an update: got %v", code)
	}
}

func TestNoAddressIsUsedTwice(t *testing.T) {
	s := New()
	addrs := make([]netip.Addr, maxNames)
	for i := range addrs {
		_, addrs[i] = ask(t, s, query(t, fmt.Sprintf("n%d.example.", i), dnsmessage.TypeA))
	}
	if code, _ := ask(t, s, query(t, "more.example.", dnsmessage.TypeA)); code != dnsmessage.RCodeServerFailure {
		t.Errorf("past the limit: got %v", code)
	}
	if _, addr := ask(t, s, query(t, "n0.example.", dnsmessage.TypeA)); addr != addrs[0] {
		t.Errorf("a known name got %v", addr)
	}
	for i, addr := range addrs {
		if name, _ := s.Name(addr); !Holds(addr) || name != fmt.Sprintf("n%d.example", i) {
			t.Fatalf("name %d has %v, which is %q's", i, addr, name)
		}
	}
	if _, ok := s.Name(addrs[maxNames-1].Next()); ok || Holds(netip.MustParseAddr("198.20.0.0")) {
		t.Error("claimed an address that is not its own")
	}
}

func TestServeAnswersARealResolver(t *testing.T) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s, done := New(), make(chan struct{})
	go func() {
		s.Serve(conn)
		close(done)
	}()
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", conn.LocalAddr().String())
	}}
	addrs, err := resolver.LookupNetIP(t.Context(), "ip", "API.example.test.")
	if err != nil || len(addrs) != 1 {
		t.Fatalf("got %v, %v", addrs, err)
	}
	mapped := netip.AddrFrom16(addrs[0].As16()) // as an IPv6 socket has it
	if name, _ := s.Name(mapped); name != "api.example.test" || !Holds(mapped) {
		t.Errorf("%v is %q", mapped, name)
	}
	conn.Close()
	<-done
}

func FuzzReply(f *testing.F) {
	f.Add(query(f, "a.example.", dnsmessage.TypeA))
	f.Add(query(f, "localhost.", dnsmessage.TypeAAAA))
	f.Fuzz(func(t *testing.T, packet []byte) {
		s := New()
		if s.reply(packet) == nil {
			return
		}
		if _, addr := ask(t, s, packet); addr.IsValid() && !addr.IsLoopback() {
			name, _ := s.Name(addr)
			if q, err := policy.ParseAuthority(name, 443); err != nil || q.Kind != policy.Host || q.Target != name || q.Port != 443 {
				t.Fatalf("%v stands for %q", addr, name)
			}
		}
	})
}
