package blackbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
)

// Both names lead to every site.
const (
	siteName  = "api.example.test"
	otherName = "other.example.test"
)

// A site is a web server outside the sandbox. It answers "pong", and /stream never ends.
type site struct {
	port string
	host string // siteName and the port
	log  transcript
}

func (b *box) newSite() *site {
	b.need("curl")
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&s.log, r.Host+r.URL.Path)
		fmt.Fprintln(w, "pong")
		if r.URL.Path == "/stream" && http.NewResponseController(w).Flush() == nil {
			<-r.Context().Done()
		}
	}))
	b.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.port = portOf(server.Listener.Addr())
	s.host = siteName + ":" + s.port
	b.route(s)
	return s
}

// fetch is the script that gets a page by the site's name.
func (s *site) fetch(page string) string { return "curl -fsSN http://" + s.host + page }

// fetchLocal is the script that gets it as a service on this machine.
func (s *site) fetchLocal(page string) string { return "curl -fsS http://127.0.0.1:" + s.port + page }

func portOf(address net.Addr) string {
	_, port, _ := net.SplitHostPort(address.String())
	return port
}

// A listener takes streams or datagrams.
type listener struct {
	io.Closer
	address net.Addr
	copyTo  func(io.Writer) // until it is closed
}

func listen(network, address string) (listener, error) {
	if network == "udp" || network == "unixgram" {
		conn, err := net.ListenPacket(network, address)
		if err != nil {
			return listener{}, err
		}
		reader, _ := conn.(io.Reader)
		return listener{conn, conn.LocalAddr(), func(w io.Writer) { _, _ = io.Copy(w, struct{ io.Reader }{reader}) }}, nil
	}
	l, err := net.Listen(network, address)
	if err != nil {
		return listener{}, err
	}
	return listener{l, l.Addr(), func(w io.Writer) {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = io.Copy(w, conn)
			conn.Close()
		}
	}}, nil
}

// A service listens outside the sandbox and keeps what it is sent.
type service struct {
	network, address string
	got              transcript
	marks            int
}

func (b *box) newService(network, address string) *service {
	b.Helper()
	l, err := listen(network, address)
	b.check(err)
	b.Cleanup(func() { l.Close() })
	v := &service{network: network, address: l.address.String()}
	go l.copyTo(&v.got)
	return v
}

// send is the script that sends the service a word.
func (v *service) send(word string) string {
	return fmt.Sprintf("probe send %s %s %s", v.network, quote(v.address), word)
}

// heard returns all that has been sent to a service. A word from outside shows
// that the service works, and that whatever was sent before has arrived.
func (b *box) heard(v *service) string {
	b.Helper()
	v.marks++
	mark := fmt.Sprintf("mark%d.", v.marks)
	b.sh(v.send(mark))
	b.eventually("the service to hear from outside", func() bool { return strings.Contains(v.got.String(), mark) })
	return v.got.String()
}

var portsUsed atomic.Int32

// freePort returns a port such as a dev server has, below those that the kernel hands out.
func (b *box) freePort() string {
	for range 1000 {
		port := strconv.Itoa(21000 + int(portsUsed.Add(1)))
		if l, err := net.Listen("tcp", "localhost:"+port); err == nil {
			l.Close()
			return port
		}
	}
	b.Fatal("no port is free")
	return ""
}
