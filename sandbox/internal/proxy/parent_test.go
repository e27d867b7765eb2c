package proxy

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"nd7/sandbox/policy"
)

const (
	login = "Proxy-Authorization: Basic bWU6cEBzcw==\r\n" // me:p@ss
	asked = "CONNECT a.example:443 HTTP/1.1\r\nHost: a.example:443\r\n" + login + "\r\n"
)

// parentRig lets a test play the user's proxy.
func parentRig(t *testing.T, scheme string, env map[string]string) (*rig, net.Listener) {
	l := listen(t)
	env["ALL_PROXY"] = scheme + "me:p%40ss@" + l.Addr().String()
	return newRig(t, "", env, func(r *rig) {
		r.names["a.example"], r.names["lan.example"] = nil, []string{"10.0.0.1"}
	}).allow("*.example", "169.254.0.1"), l
}

func TestHTTPParent(t *testing.T) {
	r, l := parentRig(t, "", map[string]string{})
	client := r.send(connectTo("a.example:443") + "early\n")
	acceptPeer(t, l).expect(asked).send("HTTP/1.1 200 OK\r\n\r\nbanner").expect("early\n")
	client.expect("HTTP/1.1 200 Connection established\r\n\r\nbanner")
	r.allow().Recheck()
	client.expectEnd()

	client = r.allow("a.example").send("GET http://a.example/x HTTP/1.1\r\nProxy-Authorization: mine\r\n\r\n")
	acceptPeer(t, l).expect("GET http://a.example/x HTTP/1.1\r\nHost: a.example\r\nConnection: close\r\n" + login + "\r\n").send(noContent)
	client.expect(noContent)

	for _, request := range []string{get, connectTo("a.example:443")} {
		client = r.send(request)
		acceptPeer(t, l).send("HTTP/1.1 407 Who\r\n\r\n")
		contains(t, client.rest(), "HTTP/1.1 502 ", "own proxy answered HTTP/1.1 407 Who", "not a refusal by nd7")
	}
	r.expect(0, "dial")
}

func TestFilteringComesBeforeTheParent(t *testing.T) {
	r, _ := parentRig(t, "http://", map[string]string{"no_proxy": "near.example"})
	for target, status := range map[string]string{"denied.test": "403", "lan.example": "403", "169.254.0.1": "403", "near.example": "502"} {
		contains(t, r.send(connectTo(target)).rest(), "HTTP/1.1 "+status)
	}
	r.expect(0, "connected")
	r.expect(1, "dial")
}

func TestHTTPSParent(t *testing.T) {
	s := site(t, httptest.NewTLSServer)
	r, l := parentRig(t, "https://", map[string]string{"SSL_CERT_FILE": trust(t, s)})
	client := r.send(connectTo("a.example:443") + "early\n").done()
	conn := tls.Server(acceptPeer(t, l), s.TLS)
	fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
	contains(t, string(must(io.ReadAll(conn))), asked+"early\n")
	fmt.Fprint(conn, "last")
	conn.Close()
	contains(t, client.rest(), "established\r\n\r\nlast")

	r, l = parentRig(t, "https://", map[string]string{})
	client = r.send(connectTo("a.example:443"))
	_ = tls.Server(acceptPeer(t, l), s.TLS).Handshake()
	contains(t, client.rest(), "HTTP/1.1 502 ", "certificate")
}

func TestSOCKSParent(t *testing.T) {
	r, l := parentRig(t, "socks5h://", map[string]string{})
	client := r.send(get)
	acceptPeer(t, l).expect("\x05\x02\x00\x02").send("\x05\x02").expect("\x01\x02me\x04p@ss").send("\x01\x00").
		expect("\x05\x01\x00\x03\x09a.example\x00\x50").send("\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00").
		expect(getOnward).send(noContent)
	client.expect(noContent)
}

func TestChoiceOfParent(t *testing.T) {
	env := map[string]string{
		"https_proxy": "https://secure.test", "HTTPS_PROXY": "unused.test", "HTTP_PROXY": "plain.test:3128", "ALL_PROXY": "socks4://unused.test",
		"NO_PROXY": "localhost, Corp.example,.dot.example *.star.example,port.example:8443,10.0.0.0/8,2001:db8::1,,bad name!",
	}
	ps := must(readParents(func(name string) string { return env[name] }))
	const direct, secure = "", "secure.test:443"
	for target, want := range map[string]string{
		"a.example": secure, "a.example:22": secure, "a.example:80": "plain.test:3128", "notcorp.example": secure, "port.example": secure, public: secure,
		"corp.example": direct, "a.corp.example:22": direct, "dot.example": direct, "a.star.example": direct, "port.example:8443": direct,
		"10.1.2.3": direct, "[2001:db8::1]": direct, "127.0.0.2": direct,
	} {
		got := direct
		if via := ps.choose(must(policy.ParseAuthority(target, 443)), false); via != nil {
			got = via.address
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
	if ps.noProxy = []string{"*"}; ps.choose(policy.Query{Kind: policy.Host, Target: "a.example", Port: 443}, true) != nil {
		t.Error("* did not cover a name")
	}
}

func TestBadVariables(t *testing.T) {
	for _, value := range []string{
		"socks4://me:s3cret@p.test", "http://me:s3cret@", "http://me:s3cret%zz@p.test", "http://me:1/s3cret@p.test",
		"http://me:1#s3cret@p.test", "me:s3cret@p.test:99999", "http://me:s3cret@p.test:x", "s3cret://x@p.test",
	} {
		_, err := New(nil, func(name string) string { return map[string]string{"HTTPS_PROXY": value}[name] })
		bad, ok := errors.AsType[*variableError](err)
		if !ok || !strings.HasPrefix(bad.Error(), "HTTPS_PROXY ") || bad.Hint() == "" || strings.Contains(bad.Error()+bad.Hint(), "s3cret") {
			t.Errorf("%s: got %v", value, err)
		}
	}
	env := map[string]string{"HTTPS_PROXY": "https://p.test", "SSL_CERT_FILE": t.TempDir() + "/absent"}
	_, err := New(nil, func(name string) string { return env[name] })
	contains(t, fmt.Sprint(err), "SSL_CERT_FILE cannot be read")
}
