// Package dnsstub answers a session's DNS queries without sending any. Each
// name gets a made-up address, so that a connect to it can be decided by name.
package dnsstub

import (
	"errors"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"nd7/sandbox/policy"
)

const (
	maxNames = 1 << 16
	ttl      = 3600 // seconds; an answer never changes
)

// A Stub remembers which address it gave to which name. It forgets none: a
// client may hold an address for ever, and must not reach another name by it.
type Stub struct {
	mu    sync.Mutex // guards all below
	last  netip.Addr
	addrs map[string]netip.Addr
	names map[netip.Addr]string
}

// pool is set aside for benchmarks, so no public host is in it.
func pool() netip.Prefix { return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18, 0, 0}), 15) }

// Holds reports whether addr is in 198.18.0.0/15, where the made-up addresses are.
func Holds(addr netip.Addr) bool { return pool().Contains(addr.Unmap()) }

// New returns a stub that has given out no address.
func New() *Stub {
	return &Stub{last: pool().Addr(), addrs: map[string]netip.Addr{}, names: map[netip.Addr]string{}}
}

// Name returns the name that was given addr, as policy.ParseAuthority spells it.
func (s *Stub) Name(addr netip.Addr) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, ok := s.names[addr.Unmap()]
	return name, ok
}

func (s *Stub) address(name string) (netip.Addr, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	addr, ok := s.addrs[name]
	if ok || len(s.addrs) == maxNames {
		return addr, ok
	}
	s.last = s.last.Next()
	s.addrs[name], s.names[s.last] = s.last, name
	return s.last, true
}

// Serve answers the queries that arrive on conn, until it is closed.
func (s *Stub) Serve(conn net.PacketConn) {
	buf := make([]byte, 512) // holds any question; what follows it is not read
	for {
		n, from, err := conn.ReadFrom(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if reply := s.reply(buf[:n]); reply != nil {
			_, _ = conn.WriteTo(reply, from) // a client that misses it asks again
		}
	}
}

// reply returns nil for a packet that is not a query.
func (s *Stub) reply(packet []byte) []byte {
	var parser dnsmessage.Parser
	h, err := parser.Start(packet)
	if err != nil || h.Response {
		return nil
	}
	m := dnsmessage.Message{Header: dnsmessage.Header{
		ID: h.ID, OpCode: h.OpCode, Response: true, RecursionDesired: h.RecursionDesired, RecursionAvailable: true,
	}}
	switch questions, err := parser.AllQuestions(); {
	case h.OpCode != 0:
		m.RCode = dnsmessage.RCodeNotImplemented
	case err != nil || len(questions) != 1:
		m.RCode = dnsmessage.RCodeFormatError
	default:
		m.Questions = questions
		m.Answers, m.RCode = s.answer(questions[0])
	}
	reply, err := m.Pack()
	if err != nil {
		return nil
	}
	return reply
}

func (s *Stub) answer(question dnsmessage.Question) ([]dnsmessage.Resource, dnsmessage.RCode) {
	// The name keeps its final dot, so that "name:80." cannot pass for a name and a port.
	q, err := policy.ParseAuthority(question.Name.String(), 0)
	var body dnsmessage.ResourceBody
	switch {
	case err != nil:
		return nil, dnsmessage.RCodeNameError
	case question.Class != dnsmessage.ClassINET:
		return nil, dnsmessage.RCodeSuccess
	case q.Kind == policy.Port && question.Type == dnsmessage.TypeA:
		body = &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}
	case q.Kind == policy.Port && question.Type == dnsmessage.TypeAAAA:
		body = &dnsmessage.AAAAResource{AAAA: netip.IPv6Loopback().As16()}
	case question.Type == dnsmessage.TypeA:
		addr, ok := s.address(q.Target)
		if !ok {
			return nil, dnsmessage.RCodeServerFailure
		}
		body = &dnsmessage.AResource{A: addr.As4()}
	default:
		return nil, dnsmessage.RCodeSuccess
	}
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: ttl}
	return []dnsmessage.Resource{{Header: header, Body: body}}, dnsmessage.RCodeSuccess
}
