package proxy

import (
	"crypto/subtle"
	"errors"
	"net"
	"strings"

	"nd7/sandbox/policy"
)

// An Inspector stands in for a host, and decides each request to it.
type Inspector interface {
	// Wants reports whether connections to q must go to it.
	Wants(q policy.Query) bool
	// Open connects to it. With secure, a plain request goes on over TLS.
	// stillAllowed reports whether all that has passed would pass now.
	Open(q policy.Query, secure bool) (conn net.Conn, stillAllowed func() bool, err error)
	// Uncounted is told that it has ended without the count of a socket that it was lent.
	Uncounted(q policy.Query)
}

func (u *Upstream) needsInspector() bool {
	switch p := u.proxy; {
	case u.route.inspected:
		return false
	case u.route.secure:
		return true
	case p.Inspector != nil:
		return p.Inspector.Wants(u.query)
	}
	whole := u.query
	whole.Opening = false
	return !u.proxy.gate.Allowed(whole).Allowed
}

func (u *Upstream) openInspector() (err error) {
	if u.proxy.Inspector == nil || u.query.Kind != policy.Host {
		return errors.New("nd7 cannot inspect requests to it")
	}
	u.conn, u.stillAllowed, err = u.proxy.Inspector.Open(u.query, u.route.secure)
	return err
}

// A door is one of the ways into the proxy.
type door int

const (
	sessionDoor door = iota
	// inspectorDoor is for the inspector's own connections, whose requests are decided.
	inspectorDoor
	// secureDoor takes plain requests, and sends each over TLS to the host that it names.
	secureDoor
)

// ServeInspector serves a connection of the inspector's, which no session can make.
func (p *Proxy) ServeInspector(conn net.Conn) { p.take(conn, inspectorDoor) }

// ServeSecure serves a client that cannot be made to trust the session's CA, but
// can send plain HTTP to a Unix socket.
func (p *Proxy) ServeSecure(conn net.Conn) { p.take(conn, secureDoor) }

// SecurePath follows the proxy's address in a base URL, for a client that can be
// given one. After it come a host and the request's own path.
func SecurePath(password string) string { return strings.TrimSuffix("/https-"+password, "-") }

// readSecure takes the host from a request that has only a path, and reports whether it could.
func (p *Proxy) readSecure(r *request, by door) bool {
	if names := r.list("Host"); by == secureDoor && len(names) == 1 {
		r.authority = names[0]
		return true
	}
	base := SecurePath(p.Password) + "/"
	if by != sessionDoor || len(r.path) < len(base) || subtle.ConstantTimeCompare([]byte(r.path[:len(base)]), []byte(base)) != 1 {
		return false
	}
	r.authority, r.path, _ = splitURL("http://" + r.path[len(base):])
	return true
}
