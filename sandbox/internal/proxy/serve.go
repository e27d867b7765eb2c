package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"nd7/sandbox/policy"
)

// maxRawName is how much of a malformed name the gate is told.
const maxRawName = 300

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

// Serve takes CONNECT and plain HTTP requests from l, until it is closed.
func (p *Proxy) Serve(l net.Listener) {
	for {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(20 * time.Millisecond) // out of descriptors, which passes
		default:
			p.take(conn, sessionDoor)
		}
	}
}

func (p *Proxy) take(conn net.Conn, by door) {
	if p.clientSlots.take() {
		go p.serve(conn, by)
		return
	}
	tell(conn, response(errBusy))
	conn.Close()
}

func (p *Proxy) serve(conn net.Conn, by door) {
	defer p.clientSlots.release()
	defer conn.Close()
	if by != inspectorDoor { // which has yet to say what a cut socket carried
		defer context.AfterFunc(p.ctx, func() { reset(conn) })()
	}
	client := newSource(conn)
	for again := true; again; {
		// A kept connection that stays idle is closed without a word.
		if client.within(p.headTimeout, func() error { _, err := client.Peek(1); return err }) != nil {
			return
		}
		var err error
		if again, err = p.serveRequest(client, by); err != nil {
			tell(conn, response(err))
		}
	}
	linger(conn)
}

// serveRequest reports whether another request may follow. It returns an error
// only while the client can still be answered.
func (p *Proxy) serveRequest(client source, by door) (again bool, err error) {
	var r request
	if err := client.within(p.headTimeout, func() error { return r.read(client) }); err != nil {
		return false, badRequest(err)
	}
	how := route{plain: r.method != "CONNECT", secure: r.bare, inspected: by == inspectorDoor}
	switch {
	case r.bare && !p.readSecure(&r, by), by == secureDoor && !r.bare:
		return false, badRequest(errNotURL)
	case by == sessionDoor && !r.bare && !p.admits(r.head):
		return false, errPassword
	}
	q, err := policy.ParseAuthority(r.authority, r.defaultPort)
	if bad, ok := errors.AsType[*policy.ParseError](err); ok {
		raw := strings.Clone(r.authority[:min(len(r.authority), maxRawName)])
		return false, p.refuse(policy.Query{Kind: policy.Host, Target: raw}, bad.Problem, false)
	} else if err != nil {
		return false, badRequest(err)
	}
	q.Opening = true
	u, err := p.connect(p.ctx, q, p.admit(q, client), how)
	if err != nil {
		return false, err
	}
	defer u.Close()
	if r.method != "CONNECT" {
		return u.forward(client, &r)
	}
	if u.lendHost(client.conn) {
		return false, nil
	}
	if _, err := io.WriteString(client.conn, established); err == nil {
		u.relay(client)
	}
	return false, nil
}

// admit asks the gate, and ends its hold if the client hangs up.
func (p *Proxy) admit(q policy.Query, client source) policy.Decision {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	defer client.meanwhile(func() {
		if client.awaitEnd() != nil {
			cancel()
		}
	})()
	var from netip.AddrPort
	if addr, ok := client.conn.RemoteAddr().(*net.TCPAddr); ok {
		from = netip.AddrPortFrom(addr.AddrPort().Addr().Unmap(), addr.AddrPort().Port())
	}
	return p.gate.Admit(ctx, q, from)
}

// A request is what a client asks of the proxy.
type request struct {
	head
	method, version string
	authority       string // as it was sent: not yet checked
	defaultPort     uint16
	path            string
	length          length
	bare            bool // it has a path where a URL belongs
}

var errNotURL = errors.New("a proxy takes a whole http:// URL, and CONNECT for all else, https included")

func (r *request) read(src io.ByteReader) (err error) {
	if r.head, err = readHead(src); err != nil {
		return err
	}
	var target string
	r.method, target, r.version, _ = requestLine(r.line)
	if r.version != "HTTP/1.1" && r.version != "HTTP/1.0" {
		return errors.New("it is not HTTP/1.1 or HTTP/1.0")
	}
	if r.method == "CONNECT" {
		r.authority, r.defaultPort = target, 443
		return nil
	}
	var ok bool
	r.defaultPort = 80
	if r.bare = strings.HasPrefix(target, "/"); r.bare {
		r.path, r.defaultPort = target, 443
	} else if r.authority, r.path, ok = splitURL(target); !ok {
		return errNotURL
	}
	if strings.ContainsFunc(r.path, isControl) || strings.ContainsAny(r.path, " \t") {
		return errors.New("its URL has a space or a control character")
	}
	// A parent might take another spelling for CONNECT, and HTTP/1.0 has no chunks.
	if r.length, err = r.bodyLength(); strings.EqualFold(r.method, "CONNECT") || r.length == chunked && r.version == "HTTP/1.0" {
		return errors.New("its method or its chunks do not fit its version of HTTP")
	}
	if r.length == unstated {
		r.length = 0
	}
	return err
}
