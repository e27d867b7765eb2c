// Package proxy is a session's only way to the network. Each connection, and
// each plain HTTP request, takes the same steps:
//
//  1. Its name is parsed once and put to the Gate, before any DNS query (serve.go).
//  2. The name is resolved, and only addresses that the decision reaches are
//     dialled (dial.go), or else the user's own proxy is (parent.go).
//  3. It is listed, so that a change of rules can cut it (upstream.go).
//  4. A tunnel's opening must name the host that was decided (opening.go); a
//     plain request is rewritten so that it does (forward.go).
//
// Step 4 keeps a client from picking another site at an address that many
// share. It does not see past the opening: an encrypted Host header or
// ClientHello, or a tunnel's second request, is the allowed server's to judge.
//
// For a host that has a secret or a rule for methods or paths, an Inspector
// takes the server's place in step 2, and its own connections then take the first
// three steps (inspect.go). It is lent the sockets at both ends (loan.go).
package proxy

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"nd7/sandbox/policy"
)

const (
	maxConnections = 1024     // from clients, and again to hosts
	maxHead        = 64 << 10 // bytes of an HTTP head or a ClientHello
	maxFields      = 500
	headTimeout    = 30 * time.Second
	dialTimeout    = 30 * time.Second
)

// A Gate decides and records for the proxy. It is called from many goroutines,
// with none of the proxy's locks held.
type Gate interface {
	// Admit decides q, of kind Host or Port. It records a denial and may hold
	// the caller for up to 30 s, or until ctx ends. A client that only closes
	// its sending side ends ctx too, so what is allowed must be allowed even then.
	// client is the client's address inside the session, or the zero value.
	Admit(ctx context.Context, q policy.Query, client netip.AddrPort) policy.Decision
	// Allowed decides q at once, and records nothing.
	Allowed(q policy.Query) policy.Decision
	// Refused reports a refusal that is the proxy's own: a malformed name
	// (q.Target is then the raw text, cut to 300 bytes, and q.Port is 0), an
	// address that the decision does not reach, a TLS name or Host header that
	// differs. why is safe to show. grantable says that an exact grant of q
	// would help.
	Refused(q policy.Query, why string, grantable bool)
	// Connected reports a connection that left. address is the peer's, which is
	// the user's own proxy if there is one. ended is called once, when it is over.
	Connected(q policy.Query, address string) (ended func(sent, received int64))
}

// A Proxy filters the connections of one session.
type Proxy struct {
	// Password, if set before Serve, is asked of every client. It is for a
	// loopback that other programs share.
	Password string
	// Inspector, if set before Serve, takes the connections that it asks for.
	Inspector Inspector

	gate    Gate
	parents parents

	lookup      func(ctx context.Context, network, name string) ([]netip.Addr, error)
	interfaces  func() ([]net.Addr, error)
	dial        func(ctx context.Context, network, address string) (net.Conn, error)
	headTimeout time.Duration

	clientSlots, hostSlots slots

	ctx    context.Context // ends at Close
	cancel context.CancelFunc

	mu   sync.Mutex             // guards open
	open map[*Upstream]net.Conn // each with its client, once it has one
}

// New returns a proxy that chains to the one that getenv names, if any. A
// variable that cannot be used gives an error with a Hint method.
func New(gate Gate, getenv func(string) string) (*Proxy, error) {
	parents, err := readParents(getenv)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		gate:        gate,
		parents:     parents,
		lookup:      net.DefaultResolver.LookupNetIP,
		interfaces:  net.InterfaceAddrs,
		dial:        new(net.Dialer).DialContext,
		headTimeout: headTimeout,
		clientSlots: make(slots, maxConnections),
		hostSlots:   make(slots, maxConnections),
		open:        map[*Upstream]net.Conn{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p, nil
}

// Close cuts every stream, and lets no new one open.
func (p *Proxy) Close() {
	p.cancel()
	p.Recheck()
}

// slots bounds a number of connections.
type slots chan struct{}

func (s slots) take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) release() { <-s }
