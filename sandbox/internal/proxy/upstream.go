package proxy

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"nd7/sandbox/policy"
)

// An Upstream is an open connection to an allowed host. It must be closed, by
// Relay or by Close.
type Upstream struct {
	proxy *Proxy
	query policy.Query
	conn  net.Conn
	// places holds the address that was dialled. Through a parent it holds those
	// that the name has here, which may be none.
	places []place
	// asker is the parent that conn leads to, if it has yet to be told the host.
	asker *parent
	route route
	// stillAllowed is set if conn leads to the inspector.
	stillAllowed func() bool
	// sever is set while a socket is lent to the inspector. The proxy's mu guards it.
	sever func()
	// sent is set once the client has no more to send.
	sent atomic.Bool
}

// Dial connects to q, which d admitted, for a client that did not use the
// proxy. Each error wraps a syscall.Errno: EACCES if nd7 refused.
func (p *Proxy) Dial(ctx context.Context, q policy.Query, d policy.Decision) (*Upstream, error) {
	return p.connect(ctx, q, d, route{})
}

// A route is what is known of a connection beyond its host.
type route struct {
	plain     bool // one plain HTTP request is to follow, so it may stop at the parent
	secure    bool // that request is to go on over TLS, which only the inspector can see to
	inspected bool // it is the inspector's own
}

func (p *Proxy) connect(ctx context.Context, q policy.Query, d policy.Decision, how route) (*Upstream, error) {
	if !d.Allowed {
		return nil, denied(q, d)
	}
	if !p.hostSlots.take() {
		return nil, errBusy
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	q.Opening = true
	u := &Upstream{proxy: p, query: q, route: how}
	var err error
	if u.needsInspector() {
		err = u.openInspector()
	} else if err = u.dial(ctx, d, how.plain); err == nil {
		u.conn = &meter{Conn: u.conn, ended: p.gate.Connected(q, u.conn.RemoteAddr().String())}
	}
	if err != nil {
		p.hostSlots.release()
		return nil, unreachable(q, err)
	}

	// Listed first and checked second: a change of rules either finds it in the
	// list, or was made before this check.
	p.mu.Lock()
	p.open[u] = nil
	p.mu.Unlock()
	if !u.allowed() {
		u.cut()
		return nil, &refusal{q, "it was taken back just now", true}
	}
	return u, nil
}

// Recheck cuts each open stream that the gate no longer allows. When it
// returns, they carry nothing more.
func (p *Proxy) Recheck() {
	p.mu.Lock()
	open := slices.Collect(maps.Keys(p.open))
	p.mu.Unlock()
	for _, u := range open {
		if !u.allowed() {
			u.cut()
		}
	}
}

// drainTime is how long the last bytes of clients that have ended may take to leave.
const drainTime = time.Second

// Drain is for when every client has ended. It passes on what they had sent, as the
// kernel would have outside, and does not wait for answers.
func (p *Proxy) Drain() {
	for start, waits := time.Now(), true; waits && time.Since(start) < drainTime; {
		p.mu.Lock()
		open := slices.Collect(maps.Keys(p.open))
		p.mu.Unlock()
		waits = false
		for _, u := range open {
			if u.sent.Load() {
				u.Close()
			} else if !u.route.plain && !u.route.inspected {
				waits = true
			}
		}
		if waits {
			time.Sleep(time.Millisecond)
		}
	}
}

func (u *Upstream) allowed() bool {
	if u.proxy.ctx.Err() != nil {
		return false
	}
	d := u.proxy.gate.Allowed(u.query)
	switch {
	case u.stillAllowed != nil:
		return d.Allowed && u.stillAllowed()
	case u.needsInspector():
		return false
	}
	return d.Allowed && (u.query.Kind == policy.Port || len(u.places) == 0 || len(reached(d, u.places)) > 0)
}

// attach makes a cut reach client too. It reports false if that came already.
func (u *Upstream) attach(client net.Conn) bool {
	u.proxy.mu.Lock()
	defer u.proxy.mu.Unlock()
	_, open := u.proxy.open[u]
	if open {
		u.proxy.open[u] = client
	}
	return open
}

// cut resets the client first, so that it cannot take the end for the host's own.
func (u *Upstream) cut() {
	u.proxy.mu.Lock()
	defer u.proxy.mu.Unlock()
	if u.sever != nil {
		u.sever()
	}
	if client := u.unlist(); client != nil {
		reset(client)
	}
	reset(u.conn)
}

// unlist is called with the proxy's lock held.
func (u *Upstream) unlist() (client net.Conn) {
	client, open := u.proxy.open[u]
	if open {
		delete(u.proxy.open, u)
		u.proxy.hostSlots.release()
	}
	return client
}

// Close closes the connection to the host.
func (u *Upstream) Close() error {
	u.proxy.mu.Lock()
	u.unlist()
	u.proxy.mu.Unlock()
	return u.conn.Close()
}
