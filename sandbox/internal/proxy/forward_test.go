package proxy

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"
)

const (
	get       = "GET http://a.example/ HTTP/1.1\r\n\r\n"
	getOnward = "GET / HTTP/1.1\r\nHost: a.example\r\nConnection: close\r\n\r\n"
	noContent = "HTTP/1.1 204 No Content\r\n\r\n"
	chunks    = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
)

// plainRig lets a test play the server.
func plainRig(t *testing.T) (*rig, net.Listener) {
	l := listen(t)
	return newRig(t, l.Addr().String(), nil).allow("a.example", "b.example:8080", "localhost:3000"), l
}

func TestExchangesOnOneConnection(t *testing.T) {
	r, l := plainRig(t)
	client := r.send("")
	big := strings.Repeat("x", 0x8000)
	for _, c := range []struct{ request, onward, response, back string }{{
		"GET HTTP://A.Example.:80?q=%zz;x HTTP/1.1\r\nz-last: 1\r\nHost: other.example\r\nProxy-Authorization: x\r\nConnection: X-Hop\r\nX-Hop: 1\r\nTE: gzip\r\nA: 2\r\n\r\n",
		"GET /?q=%zz;x HTTP/1.1\r\nHost: a.example\r\nz-last: 1\r\nA: 2\r\nConnection: close\r\n\r\n",
		"HTTP/1.1 200 Fine\r\nKeep-Alive: 5\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi, and more than it said",
		"HTTP/1.1 200 Fine\r\nContent-Length: 2\r\n\r\nhi",
	}, {
		"HEAD http://b.example:8080/ HTTP/1.1\r\n\r\n",
		"HEAD / HTTP/1.1\r\nHost: b.example:8080\r\nConnection: close\r\n\r\n",
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n",
	}, {
		"PUT http://app.localhost:3000/ HTTP/1.1\r\nConnection: Content-Length\r\nContent-Length: 2\r\n\r\nup",
		"PUT / HTTP/1.1\r\nHost: app.localhost:3000\r\nContent-Length: 2\r\nConnection: close\r\n\r\nup",
		noContent, noContent,
	}, {
		get, getOnward,
		chunks + "02;ext\r\nhi\r\n8000\r\n" + big + "\r\n0\r\nSum: 1\r\n\r\n", chunks + "2\r\nhi\r\n8000\r\n" + big + "\r\n0\r\nSum: 1\r\n\r\n",
	}} {
		client.send(c.request)
		server := acceptPeer(t, l).expect(c.onward).send(c.response)
		client.expect(c.back)
		server.expectEnd()
	}
	contains(t, client.send("GET http://other.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n").rest(), "HTTP/1.1 403 ")
	r.expect(5, "admit")
}

func TestPipelinedRequestIsDecidedByItself(t *testing.T) {
	r, l := plainRig(t)
	client := r.send(get + "GET http://other.example/ HTTP/1.1\r\n\r\n")
	acceptPeer(t, l).expect(getOnward).send(noContent).expectEnd()
	contains(t, client.expect(noContent).rest(), "HTTP/1.1 403 ")
}

func TestBothBodiesStream(t *testing.T) {
	const fields, proceed = "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n", "HTTP/1.1 100 Continue\r\n\r\n"
	r, l := plainRig(t)
	client := r.send("POST http://a.example/ HTTP/1.1\r\n" + fields + "\r\n")
	server := acceptPeer(t, l).expect("POST / HTTP/1.1\r\nHost: a.example\r\n" + fields + "Connection: close\r\n\r\n").send(proceed)
	client.expect(proceed).send("2\r\nup\r\n")
	server.expect("2\r\nup\r\n").send(chunks + "9\r\ndata")
	client.expect(chunks + "9\r\ndata").send("0\r\n\r\n")
	server.expect("0\r\n\r\n").send(": 1\n\n\r\n")
	client.expect(": 1\n\n\r\n").Close()
	server.expectEnd()
}

func TestEarlyAnswerEndsTheConnection(t *testing.T) {
	r, l := plainRig(t)
	client := r.send("PUT http://a.example/ HTTP/1.1\r\nContent-Length: 999\r\n\r\n")
	acceptPeer(t, l).send(noContent)
	client.expect(noContent).expectEnd() // what it sends next is no request
}

func TestMalformedChunkGoesNoFurther(t *testing.T) {
	for body, passed := range map[string]string{"x\r\n": "", "-1\r\n": "", "1\r\nab\r\n": "1\r\na"} {
		r, l := plainRig(t)
		r.send("PUT http://a.example/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + body + get)
		if _, got, _ := strings.Cut(acceptPeer(t, l).rest(), "\r\n\r\n"); !strings.HasPrefix(passed, got) {
			t.Errorf("%q: the server got %q", body, got)
		}
	}
}

func TestUpgrade(t *testing.T) {
	const fields = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	r, l := plainRig(t)
	client := r.send("GET http://a.example/ HTTP/1.1\r\n" + fields + "early")
	server := acceptPeer(t, l).expect("GET / HTTP/1.1\r\nHost: a.example\r\n" + fields).send("HTTP/1.1 101 Go\r\n" + fields + "first")
	client.expect("HTTP/1.1 101 Go\r\n" + fields + "first").send(" late")
	server.expect("early late")
	r.allow().Recheck()
	client.expectEnd()
}

func TestBadResponses(t *testing.T) {
	r, l := plainRig(t)
	for _, answer := range []string{"", "SSH-2.0\r\n\r\n", "HTTP/1.1 101 Go\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: x\r\n\r\n"} {
		client := r.send(get)
		acceptPeer(t, l).expect(getOnward).send(answer).Close()
		contains(t, client.rest(), "HTTP/1.1 502 ", "not a refusal by nd7")
	}
}

func TestBodyThatEndsWithTheConnection(t *testing.T) {
	const sent, back = "HTTP/1.0 200 OK\r\n\r\npart", "HTTP/1.0 200 OK\r\nConnection: close\r\n\r\npart"
	r, l := plainRig(t)
	client := r.send(get).done()
	acceptPeer(t, l).expect(getOnward).send(sent).Close()
	client.expect(back).expectEnd()

	for _, breakOff := range []func(*peer){func(server *peer) { reset(server.TCPConn) }, func(*peer) { r.allow().Recheck() }} {
		client = r.send(get)
		server := acceptPeer(t, l).expect(getOnward).send(sent)
		client.expect(back)
		breakOff(server)
		if _, err := client.in.ReadByte(); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("got %v: half a body passes for a whole one", err)
		}
	}
}
