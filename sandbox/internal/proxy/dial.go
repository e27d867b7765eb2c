package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"nd7/sandbox/policy"
)

const (
	// stagger is how long an address has before the next is tried beside it.
	stagger = 200 * time.Millisecond
	// Where all must go through a parent, DNS may never answer.
	parentLookupTimeout = 2 * time.Second
)

// A place is an address that a name leads to.
type place struct {
	addr netip.Addr
	own  bool // it belongs to an interface of this machine
}

// exact reports whether d is the user's grant of that very name, which is the
// only kind that reaches this machine.
func exact(d policy.Decision) bool { return d.Reaches(netip.IPv6Loopback()) }

func reached(d policy.Decision, places []place) []place {
	return slices.DeleteFunc(slices.Clone(places), func(at place) bool {
		return !d.Reaches(at.addr) || at.own && !exact(d)
	})
}

// dial sets u.conn and what goes with it.
func (u *Upstream) dial(ctx context.Context, d policy.Decision, plain bool) (err error) {
	p, q := u.proxy, u.query
	if q.Kind == policy.Port {
		loopback := []place{{addr: netip.AddrFrom4([4]byte{127, 0, 0, 1})}, {addr: netip.IPv6Loopback()}}
		u.conn, _, err = p.dialFirst(ctx, loopback, q.Port)
		return err
	}
	via := p.parents.choose(q, plain)
	found, err := p.resolve(ctx, q.Target, via != nil)
	if err != nil {
		return err
	}
	if u.places = reached(d, found); len(u.places) == 0 && len(found) > 0 {
		return p.refuseAddress(q, found)
	}
	if via == nil {
		var at place
		u.conn, at, err = p.dialFirst(ctx, u.places, q.Port)
		u.places = []place{at}
		return err
	}
	if plain && !via.socks {
		u.asker = via
	}
	u.conn, err = via.dial(ctx, authority(q), u.asker == nil)
	return err
}

func (p *Proxy) refuseAddress(q policy.Query, found []place) error {
	grant := policy.Decision{Allowed: true, Class: policy.Granted, Entry: policy.Entry{Rule: q.Rule()}}
	if private := reached(grant, found); len(private) > 0 {
		const why = "it leads to %s, on this machine or a private network, which takes a grant of this very name"
		return p.refuse(q, fmt.Sprintf(why, private[0].addr), true)
	}
	return p.refuse(q, fmt.Sprintf("it leads to %s, a link-local or reserved address", found[0].addr), false)
}

// resolve returns at least one place, unless a parent is there to resolve the name.
func (p *Proxy) resolve(ctx context.Context, name string, hasParent bool) ([]place, error) {
	if hasParent {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, parentLookupTimeout)
		defer cancel()
	}
	addr, err := netip.ParseAddr(name)
	addrs := []netip.Addr{addr}
	if err != nil {
		addrs, err = p.lookup(ctx, "ip", name)
	}
	if err != nil || len(addrs) == 0 {
		if hasParent {
			return nil, nil
		}
		return nil, cmp.Or(err, error(&net.DNSError{Name: name, Err: "no address"}))
	}
	// Read each time: a laptop's addresses change during a session.
	own, err := p.interfaces()
	if err != nil {
		return nil, fmt.Errorf("listing this machine's addresses: %w", err)
	}
	places := make([]place, len(addrs))
	for i, addr := range addrs {
		places[i] = place{addr.Unmap(), slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(addr.AsSlice())
		})}
	}
	return places, nil
}

// dialFirst returns the first connection that opens, or the first error.
func (p *Proxy) dialFirst(ctx context.Context, places []place, port uint16) (net.Conn, place, error) {
	type result struct {
		conn net.Conn
		at   place
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, done := make(chan result), make(chan struct{})
	defer close(done)
	try := func(at place) {
		conn, err := p.dial(ctx, "tcp", netip.AddrPortFrom(at.addr, port).String())
		select {
		case results <- result{conn, at, err}:
		case <-done:
			if err == nil {
				conn.Close()
			}
		}
	}
	var first error
	for waiting, failed := alternate(places), 0; failed < len(places); {
		var next <-chan time.Time
		if len(waiting) > 0 {
			go try(waiting[0])
			waiting, next = waiting[1:], time.After(stagger)
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.conn, r.at, nil
			}
			first = cmp.Or(first, r.err)
			failed++
		case <-next:
		}
	}
	return nil, place{}, first
}

// alternate lets the families take turns, so that a broken one costs one stagger.
func alternate(places []place) []place {
	places = slices.Clone(places)
	for i := 1; i < len(places); i++ {
		j := slices.IndexFunc(places[i:], func(at place) bool { return at.addr.Is4() != places[i-1].addr.Is4() })
		if j > 0 {
			other := places[i+j]
			copy(places[i+1:], places[i:i+j])
			places[i] = other
		}
	}
	return places
}
