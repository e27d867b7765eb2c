package proxy

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"nd7/sandbox/policy"
)

// canned is a connection that holds what a peer sent, and drops what it is sent.
type canned struct {
	net.Conn
	in io.Reader
}

func (c canned) Read(p []byte) (int, error)  { return c.in.Read(p) }
func (c canned) Write(p []byte) (int, error) { return len(p), nil }

// FuzzRequest holds what is sent on against net/http: it must be one request,
// to the host that was decided.
func FuzzRequest(f *testing.F) {
	f.Add(get)
	f.Add(connectTo("[::1]:443"))
	f.Add("PUT http://A.example:81/?x HTTP/1.1\r\nHost: b\r\nConnection: content-length\r\nContent-Length: 2\r\n\r\nhi" + get)
	f.Add("PUT http://a.example HTTP/1.1\nTransfer-Encoding: chunked\n\n2;x\nhi\n0\nA: b\n\n" + get)
	f.Fuzz(func(t *testing.T, data string) {
		var r request
		client := newSource(canned{in: strings.NewReader(data)})
		if r.read(client) != nil {
			return
		}
		q, err := policy.ParseAuthority(r.authority, r.defaultPort)
		if err != nil || r.method == "CONNECT" {
			return
		}
		sent := bytes.NewBuffer((&Upstream{query: q, asker: &parent{}}).rewrite(&r).bytes())
		if copyBody(sent, client, r.length) != nil {
			return
		}
		wire := bufio.NewReader(sent)
		got, err := http.ReadRequest(wire)
		if err != nil {
			return // it is stricter about paths
		}
		if named, err := policy.ParseAuthority(got.Host, 80); err != nil || authority(named) != authority(q) {
			t.Fatalf("decided %v, sent %q", q, got.Host)
		}
		if _, err := io.ReadAll(got.Body); err == nil && wire.Buffered()+sent.Len() > 0 {
			t.Fatal("bytes follow the request")
		}
	})
}

// FuzzHello holds the name against the one that Go's TLS server sees.
func FuzzHello(f *testing.F) {
	f.Add(realHello("a.example"))
	f.Add(hello(""))
	f.Add(hello(nameExtension("a.example", "b.example")))
	f.Add(records(helloMessage(nameExtension("a.example")), 7))
	f.Fuzz(func(t *testing.T, data string) {
		names, err := readHello(strings.NewReader(data))
		if err != nil {
			return
		}
		config := &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			if h.ServerName != strings.Join(names, "") {
				t.Errorf("read %q, but a server reads %q", names, h.ServerName)
			}
			return nil, errors.New("seen enough")
		}}
		_ = tls.Server(canned{in: strings.NewReader(data)}, config).Handshake()
	})
}
