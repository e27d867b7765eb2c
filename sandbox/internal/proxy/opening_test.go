package proxy

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func vector(width int, data string) string {
	n := len(data)
	return string([]byte{byte(n >> 16), byte(n >> 8), byte(n)}[3-width:]) + data
}

func nameExtension(names ...string) string {
	var list string
	for _, name := range names {
		list += "\x00" + vector(2, name)
	}
	return "\x00\x00" + vector(2, vector(2, list))
}

func helloMessage(extensions string) string {
	return "\x01" + vector(3, "\x03\x03"+strings.Repeat("r", 32)+"\x00"+vector(2, "\x13\x01")+"\x01\x00"+vector(2, extensions))
}

func records(message string, size int) (out string) {
	for part := range slices.Chunk([]byte(message), size) {
		out += "\x16\x03\x01" + vector(2, string(part))
	}
	return out
}

func hello(extensions string) string { return records(helloMessage(extensions), maxRecord) }

// realHello returns what Go's own TLS client opens with.
func realHello(name string) string {
	a, b := net.Pipe()
	defer b.Close()
	go func() { _ = tls.Client(a, &tls.Config{ServerName: name}).Handshake() }()
	buf := make([]byte, maxRecord)
	return string(buf[:must(b.Read(buf))])
}

func TestOpenings(t *testing.T) {
	const passes, refused, grantable = "", "refused grantable=false", "refused grantable=true"
	const wild, granted, address = "a.wild.example:443", "a.example:443", public + ":443"
	good := nameExtension("a.example")
	for name, c := range map[string]struct{ target, opening, event string }{
		"real hello":          {granted, realHello("a.example"), passes},
		"real, other name":    {granted, realHello("b.wild.example"), refused},
		"case and dot":        {granted, hello(nameExtension("A.Example.")), passes},
		"tiny records":        {granted, records(helloMessage(good), 1), passes},
		"tiny, other name":    {granted, records(helloMessage(nameExtension("b.example")), 1), refused},
		"large":               {granted, hello("\x00\x15" + vector(2, strings.Repeat("\x00", 40000)) + good), passes},
		"too large":           {granted, "\x16\x03\x01\x00\x04\x01\xff\xff\xff", refused},
		"two in a list":       {granted, hello(nameExtension("a.example", "b.example")), refused},
		"two extensions":      {granted, hello(good + good), refused},
		"empty name":          {granted, hello(nameExtension("")), refused},
		"name with NUL":       {granted, hello(nameExtension("a.example\x00.b.example")), refused},
		"name with a port":    {granted, hello(nameExtension("a.example:443")), refused},
		"overrun":             {granted, hello(good + "\x00\x15\x00\x09"), refused},
		"two in a record":     {granted, records(helloMessage(good)+helloMessage(good), maxRecord), refused},
		"cut short":           {granted, hello(good)[:30], refused},
		"alert first":         {granted, "\x15\x03\x01\x00\x02\x01\x5a" + hello(good), refused},
		"odd version":         {granted, "\x16\x00" + hello(good)[2:], refused},
		"no name, exact":      {granted, hello(""), passes},
		"no name, address":    {address, hello(""), passes},
		"no name, wildcard":   {wild, hello(""), grantable},
		"name at an address":  {address, hello(good), refused},
		"TLS on another port": {"a.example:22", hello(nameExtension("b.example")), refused},
		"port":                {"localhost:3000", hello(good), passes},
		"binary":              {"a.example:22", "\x16\x01\x00\x00", passes},
		"ssh":                 {granted, "SSH-2.0-OpenSSH_9.2 Debian\r\n", passes},
		"http":                {granted, "POST / HTTP/1.1\r\nhost: A.example:443\r\n\r\nbody", passes},
		"http, other host":    {granted, "GET / HTTP/1.1\r\nHost: b.example\r\n\r\n", refused},
		"http, blank first":   {granted, "\r\nGET / HTTP/1.1\nHost: b.example\n\n", refused},
		"http, two hosts":     {granted, "GET / HTTP/1.1\r\nHost: a.example\r\nHost: b.example\r\n\r\n", refused},
		"http, other URL":     {granted, "GET http://b.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n", refused},
		"http, other scheme":  {granted, "GET https://b.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n", refused},
		"http, tabs":          {granted, "GET\t/\tHTTP/1.1\r\nHost: b.example\r\n\r\n", refused},
		"http, CONNECT":       {granted, connectTo("b.example:443"), refused},
		"http, no host":       {wild, "GET / HTTP/1.0\r\n\r\n", grantable},
		"http/2, exact":       {granted, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", passes},
	} {
		t.Run(name, func(t *testing.T) {
			l := listen(t)
			r := newRig(t, l.Addr().String(), nil).allow("a.example", "a.example:22", "*.wild.example", public, "localhost:3000")
			tunnelled := r.tunnel(c.target, c.opening).done()
			inner := listen(t)
			trapped := dialPeer(t, inner.Addr().String()).send(c.opening).done()
			go must(r.dialHost(c.target)).Relay(must(inner.Accept()))
			for range 2 {
				server := acceptPeer(t, l)
				if c.event == passes {
					server.expect(c.opening)
				}
				server.expectEnd()
				server.Close()
			}
			for _, client := range []*peer{tunnelled, trapped} {
				if answer := client.rest(); (answer == accessDenied || strings.HasPrefix(answer, "HTTP/1.1 403 ")) != (c.event != passes) {
					t.Errorf("the client got %q", answer)
				}
			}
			if c.event != passes {
				r.expect(2, c.event)
			}
		})
	}
}

func TestServerSpeaksFirst(t *testing.T) {
	r, l := plainRig(t)
	client := r.tunnel("a.example:443", "")
	server := acceptPeer(t, l).send("220 ready\r\n")
	client.expect("220 ready\r\n").send("ping")
	server.expect("ping") // with no line's end to wait for
}

func TestRequestLineInPieces(t *testing.T) {
	for host, want := range map[string]string{"a.example": "1\r\nHost: a.example\r\n\r\n", "b.example": ""} {
		r, l := plainRig(t)
		client, server := r.tunnel("a.example:80", ""), acceptPeer(t, l)
		for _, piece := range []string{"GE", "T / HT", "TP/1."} {
			client.send(piece)
			server.expect(piece)
		}
		client.send("1\r\nHost: " + host + "\r\n\r\n").done()
		server.expect(want).expectEnd()
	}
}

func TestHelloIsReadHoweverItIsSplit(t *testing.T) {
	message := realHello("a.example")[5:]
	rapid.Check(t, func(t *rapid.T) {
		r := bytes.NewBufferString(records(message, rapid.IntRange(1, len(message)).Draw(t, "record size")) + "next")
		names, err := readHello(iotest.OneByteReader(r))
		if rest, _ := io.ReadAll(r); err != nil || !slices.Equal(names, []string{"a.example"}) || string(rest) != "next" {
			t.Fatalf("got %q, %v, leaving %q", names, err, rest)
		}
	})
}
