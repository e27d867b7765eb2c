package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"

	"nd7/sandbox/policy"
)

// accessDenied is a fatal TLS alert.
const accessDenied = "\x15\x03\x03\x00\x02\x02\x31"

// Relay copies between client and the host until both are done, and closes
// both. A client that opens with TLS or HTTP must name the host that was decided.
func (u *Upstream) Relay(client net.Conn) { u.relay(newSource(client)) }

func (u *Upstream) relay(client source) {
	defer u.Close()
	if !u.attach(client.conn) {
		reset(client.conn)
		return
	}
	if u.lendClient(client) {
		return
	}
	// The host's side is copied from the start, since some servers speak first.
	join(client.conn, u.conn, func() error {
		defer u.sent.Store(true)
		if err := u.passOpening(u.conn, client); err != nil {
			u.Close()
			linger(client.conn)
			return err
		}
		return copyAll(u.conn, client)
	}, func() error { return copyAll(client.conn, u.conn) })
}

// passOpening sends on the client's first bytes if they pass. What it leaves
// unread needs no check.
func (u *Upstream) passOpening(to io.Writer, client source) error {
	if u.query.Kind == policy.Port {
		return nil
	}
	first, _ := client.Peek(1)
	if len(first) == 0 {
		return nil
	}
	// Servers skip some records ahead of a ClientHello, and some ignore a record's
	// version. Off the web's port, such bytes may well be another protocol's.
	if recordChangeCipher <= first[0] && first[0] <= recordHeartbeat {
		if first, _ = client.Peek(2); u.query.Port == 443 || len(first) < 2 || first[1] == 3 {
			return u.passHello(to, client)
		}
	}
	return u.passRequest(to, client)
}

func (u *Upstream) passHello(to io.Writer, client source) error {
	var records bytes.Buffer
	var names []string
	err := client.within(u.proxy.headTimeout, func() (err error) {
		names, err = readHello(io.TeeReader(client, &records))
		return err
	})
	if err = u.checkNames("TLS handshake", names, err); err != nil {
		tell(client.conn, []byte(accessDenied))
		return err
	}
	return copyAll(to, &records)
}

// passRequest checks the first request if the first line is HTTP's. That shows
// only at the line's end, which another protocol may never send, so the line's
// pieces go on as they come. No server acts on them without the rest.
func (u *Upstream) passRequest(to io.Writer, client source) error {
	var seen []byte
	for {
		if _, err := client.Peek(1); err != nil {
			return nil
		}
		piece := client.pending()
		sent := len(seen)
		seen = append(seen, piece...)
		line, _, whole := bytes.Cut(bytes.TrimLeft(seen, "\r\n"), []byte("\n"))
		words := strings.Fields(string(line[:min(len(line), 64)]))
		switch {
		case len(words) > 0 && (!isToken(words[0]) || len(words[0]) > 32), whole && !bytes.Contains(line, []byte("HTTP/")):
			return nil
		case whole || len(seen) > maxHead:
			return u.passHead(to, client, seen[:sent])
		}
		if err := copyExactly(to, client, int64(len(piece))); err != nil {
			return err
		}
	}
}

// passHead reads the rest of the head that began with seen, which has gone on already.
func (u *Upstream) passHead(to io.Writer, client source, seen []byte) error {
	var rest bytes.Buffer
	var names []string
	err := client.within(u.proxy.headTimeout, func() error {
		h, err := readHead(unbuffered{io.MultiReader(bytes.NewReader(seen), io.TeeReader(client, &rest))})
		if err == nil {
			names, err = h.hostNames()
		}
		return err
	})
	if err = u.checkNames("HTTP request", names, err); err != nil {
		tell(client.conn, response(err))
		return err
	}
	return copyAll(to, &rest)
}

// hostNames returns each name by which a server might route the request h.
func (h head) hostNames() ([]string, error) {
	method, target, _, ok := requestLine(h.line)
	names := h.list("Host")
	switch name, _, isURL := splitURL(target); {
	case !ok || len(names) > 1:
	case method == "CONNECT":
		return append(names, target), nil
	case isURL:
		return append(names, name), nil
	case target == "*" || strings.HasPrefix(target, "/"):
		return names, nil
	}
	return nil, errors.New("it does not name one host and a path")
}

// checkNames judges the names in an opening, or the error that reading it met.
func (u *Upstream) checkNames(opening string, names []string, readErr error) error {
	p, q := u.proxy, u.query
	if _, broken := errors.AsType[*net.OpError](readErr); broken && !timedOut(readErr) {
		return readErr // the client left or was cut: there is nothing to report
	}
	if readErr != nil {
		return p.refuse(q, fmt.Sprintf("its %s is malformed or incomplete (%v)", opening, readErr), false)
	}
	for _, name := range names {
		if named, err := policy.ParseAuthority(name, q.Port); err != nil || named.Kind != q.Kind || named.Target != q.Target {
			return p.refuse(q, fmt.Sprintf("its %s names another host, %+.255q", opening, name), false)
		}
	}
	if _, err := netip.ParseAddr(q.Target); len(names) == 0 && err != nil && !exact(p.gate.Allowed(q)) {
		return p.refuse(q, fmt.Sprintf("its %s names no host, which takes a grant of this very name", opening), true)
	}
	return nil
}

// unbuffered reads a head without taking a byte of what follows it.
type unbuffered struct{ io.Reader }

func (r unbuffered) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(r, b[:])
	return b[0], err
}
