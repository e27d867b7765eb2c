package proxy

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestDenialComesBeforeDNS(t *testing.T) {
	r := newRig(t, "", nil)
	for request, rule := range map[string]string{
		connectTo("Other.Example.:443"):                    "--host other.example\n",
		connectTo("other.example:22"):                      "--host other.example:22\n",
		connectTo("[2001:db8::1]:443"):                     "--host '[2001:db8::1]'\n",
		connectTo("localhost:5432"):                        "--port 5432\n",
		"GET http://other.example:8080/x HTTP/1.1\r\n\r\n": "--host other.example:8080\n",
	} {
		client := r.send(request)
		contains(t, client.rest(), "HTTP/1.1 403 ", "nd7 refused", "Only the user can allow it", "nd7 ask "+rule)
	}
	r.expect(5, "admit")
	r.expect(5, "")
}

func TestMalformedNames(t *testing.T) {
	for _, name := range []string{
		"a.example\x00.b.example", "a%2eexample", "a.example@b.example", `b.example\.a.example`, "2130706433", "0x7f.1",
		"\u0430.example", "a b.example", "\x1b[2J.example", "[fe80::1%eth0]", "a.example:0", "", strings.Repeat("a.", 500) + "example",
	} {
		r := newRig(t, "", nil).allow("*.example")
		for _, request := range []string{connectTo(name), "GET http://" + name + "/ HTTP/1.1\r\n\r\n"} {
			answer := r.send(request).rest()
			contains(t, answer, "HTTP/1.1 403 ", "No grant")
			if strings.ContainsFunc(answer, func(c rune) bool { return c > '~' || c < ' ' && c != '\r' && c != '\n' }) {
				t.Errorf("the answer is not plain text: %q", answer)
			}
		}
		r.expect(2, "refused grantable=false "+name[:min(len(name), 300)]+": ")
		r.expect(2, "")
	}
}

func TestBadRequests(t *testing.T) {
	const post = "POST http://a.example/ HTTP/1.1\r\n"
	r := newRig(t, "", nil).allow("a.example")
	for request, status := range map[string]string{
		"hello\r\n":                                                         "400",
		"GET / HTTP/1.1\r\nHost: a.example\r\n":                             "400",
		"GET https://a.example/ HTTP/1.1\r\n":                               "400",
		"GET http://a.example/ HTTP/2.0\r\n":                                "400",
		"GET http://a.example/a b HTTP/1.1\r\n":                             "400",
		"GET http://a.example/\rx HTTP/1.1\r\n":                             "400",
		"connect http://a.example/ HTTP/1.1\r\n":                            "400",
		"POST http://a.example/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n": "400",
		post + "Content-Length: 1\r\nContent-Length: 2\r\n":                 "400",
		post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n":        "400",
		post + "Content-Length: +1\r\n":                                     "400",
		post + "Content-Length : 1\r\n":                                     "400",
		post + "Transfer-Encoding: gzip\r\n":                                "400",
		post + "A: b\r\n Host: c\r\n":                                       "400",
		post + "A: b\rHost: c\r\n":                                          "400",
		post + "A: " + strings.Repeat("b", maxHead) + "\r\n":                "431",
		post + strings.Repeat("A: b\r\n", maxFields+1):                      "431",
	} {
		if answer := r.send(request + "\r\n").rest(); !strings.HasPrefix(answer, "HTTP/1.1 "+status) {
			t.Errorf("%.80q: got %q, want %s", request, answer, status)
		}
	}
	r.expect(0, "")
}

func TestSlowClients(t *testing.T) {
	r := newRig(t, serveEach(t, echo), nil, func(r *rig) { r.headTimeout = 200 * time.Millisecond }).allow("a.example")
	quiet, partHello := r.tunnel("a.example:443", "SSH-2.0\r\n"), r.tunnel("a.example:443", "\x16\x03\x01")
	idle, partHead := r.send(""), r.send("CONNECT a.exam")
	contains(t, partHead.rest(), "HTTP/1.1 408 ")
	idle.expectEnd()
	partHello.expect(accessDenied).expectEnd()
	quiet.send("still open").expect("SSH-2.0\r\nstill open")
}

func TestConnectionLimit(t *testing.T) {
	r := newRig(t, serveEach(t, echo), nil, func(r *rig) { r.clientSlots = make(slots, 1) }).allow("a.example")
	first := r.tunnel("a.example:443", "")
	contains(t, r.send("").rest(), "HTTP/1.1 503 ", "too many connections")
	first.done().expectEnd()
	r.clientSlots <- struct{}{} // waits for the first to give its slot back
}

func TestHeldConnectionGoesOn(t *testing.T) {
	r := newRig(t, serveEach(t, echo), nil, func(r *rig) { r.hold = func(context.Context) { r.allow("a.example") } })
	client := r.tunnel("a.example:443", "early\n").send("late\n").expect("early\nlate\n")
	r.expect(1, "admit a.example:443 from "+client.LocalAddr().String())
	r.expect(1, "connected a.example:443 at 127.0.0.1:")
}

func TestHangingUpEndsTheHold(t *testing.T) {
	r := newRig(t, "", nil, func(r *rig) { r.hold = func(ctx context.Context) { <-ctx.Done() } })
	for _, early := range []string{"", "early bytes"} {
		contains(t, r.send(connectTo("a.example:443")+early).done().rest(), "HTTP/1.1 403 ")
	}
}

func TestTunnelClient(t *testing.T) {
	r := newRig(t, serveEach(t, func(conn net.Conn) {
		fmt.Fprint(conn, "banner\n")
		echo(conn)
	}), nil).allow("git.example:22")
	var out bytes.Buffer
	if err := Tunnel(r.addr, "", "git.example", "22", strings.NewReader("hi\n"), &out); err != nil || out.String() != "banner\nhi\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
	contains(t, fmt.Sprint(Tunnel(r.addr, "", "other.example", "22", nil, nil)), "nd7 refused", "nd7 ask --host other.example:22")
	contains(t, fmt.Sprint(Tunnel(r.addr, "", "git.example:22 HTTP/1.1\r\n\r\n", "22", nil, nil)), "nd7 refused", "No grant")
}

// trust writes the certificate of a test server, which is for example.com and 127.0.0.1.
func trust(t *testing.T, s *httptest.Server) string {
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestCurl(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	secure, plain := site(t, httptest.NewTLSServer), site(t, httptest.NewServer)
	curl := func(s *httptest.Server, args ...string) string {
		r := newRig(t, s.Listener.Addr().String(), nil).allow("example.com")
		cmd := exec.Command("curl", append([]string{"-q", "-sS", "-m", "60", "--cacert", trust(t, secure), "-x", r.addr}, args...)...)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	contains(t, curl(secure, "https://example.com/"), "<example.com >")
	contains(t, curl(secure, "--connect-to", "other.example:443:example.com:443", "https://other.example/"), "(35)")
	contains(t, curl(plain, "-H", "Expect: 100-continue", "-H", "Transfer-Encoding: chunked", "-d", "up", "http://example.com/"), "<example.com up>")
	contains(t, curl(plain, "-p", "http://example.com/"), "<example.com >")
	contains(t, curl(plain, "http://example.com/", "http://other.example/"), "<example.com >", "nd7 ask --host other.example")
}
