package proxy

import (
	"errors"
	"io"
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

// forward passes on one plain request and its response, and returns as
// serveRequest does. The connection to the host carries no second request, so
// one that is hidden in a body has nowhere to go.
func (u *Upstream) forward(client source, r *request) (again bool, err error) {
	if !u.attach(client.conn) {
		return false, nil
	}
	if err := u.rewrite(r).send(u.conn); err != nil {
		return false, unreachable(u.query, err)
	}
	// The body goes up while the answer comes down: a client may wait for 100
	// Continue, and a server may answer before it has read everything.
	var sent bool
	stop := client.meanwhile(func() {
		err := copyBody(u.conn, client, r.length)
		if sent = err == nil; sent {
			err = client.awaitEnd()
		}
		if errors.Is(err, io.EOF) && sent {
			finish(u.conn, nil)
		} else if err != nil {
			finish(u.conn, err)
		}
	})
	host := newSource(u.conn)
	h, code, err := u.finalResponse(client, host, r)
	if err == nil && code == "101" {
		stop()
		if sent && (head{h.line, append(h.onward(), h.upgrade()...)}).send(client.conn) == nil {
			join(client.conn, u.conn, func() error { return copyAll(u.conn, client) }, func() error { return copyAll(client.conn, host) })
		}
		return false, nil
	}
	if err == nil {
		again, err = u.respond(client, host, r, h, code)
	}
	u.Close() // frees a write of the body that the server will never read
	stop()
	if err != nil {
		return false, unreachable(u.query, err)
	}
	return again && sent, nil
}

// rewrite returns the head to send, which names the host that was decided
// whatever the client's Host field says.
func (u *Upstream) rewrite(r *request) head {
	name := strings.TrimSuffix(authority(u.query), ":80")
	if u.query.Kind == policy.Port {
		name = r.authority // servers tell app.localhost from localhost
	}
	connection := r.upgrade()
	if connection == nil {
		connection = []field{{"Connection", "close"}}
	}
	target, fields := r.path, slices.Concat([]field{{"Host", name}}, r.onward("Host"), connection)
	if u.asker != nil {
		target, fields = "http://"+name+r.path, append(fields, u.asker.credentials()...)
	}
	return head{r.method + " " + target + " " + r.version, fields}
}

// finalResponse passes interim responses on, and returns the head after them.
func (u *Upstream) finalResponse(client, host source, r *request) (head, string, error) {
	for {
		h, code, err := readResponse(host)
		switch {
		case err != nil:
			return head{}, "", err
		case code == "101" && r.upgrade() == nil:
			return head{}, "", errors.New("it changed protocols unasked")
		case code == "407" && u.asker != nil:
			return head{}, "", u.asker.declined(h)
		case code == "101" || code[0] != '1':
			return h, code, nil
		case r.version != "HTTP/1.0":
			if err := (head{h.line, h.onward()}).send(client.conn); err != nil {
				return head{}, "", err
			}
		}
	}
}

// respond passes on the response that begins with h.
func (u *Upstream) respond(client, host source, r *request, h head, code string) (again bool, err error) {
	var n length
	if r.method != "HEAD" && code != "204" && code != "304" {
		if n, err = h.bodyLength(); err != nil {
			return false, err
		}
	}
	again = n != unstated && r.version == "HTTP/1.1" && !slices.Contains(r.list("Connection"), "close")
	h.fields = h.onward()
	if !again {
		h.fields = append(h.fields, field{"Connection", "close"})
	}
	if h.send(client.conn) != nil || copyBody(client.conn, host, n) != nil {
		if n == unstated {
			u.cut() // nothing else tells the client that this body is not whole
		}
		return false, nil
	}
	return again, nil
}
