package proxy

import (
	"bufio"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"nd7/sandbox/internal/interlink"
	"nd7/sandbox/policy"
)

// A borrower is an inspector that never lets go of a socket by itself.
type borrower struct {
	*rig
	links chan *net.UnixConn
}

func (b borrower) Wants(policy.Query) bool  { return true }
func (b borrower) Uncounted(q policy.Query) { b.note("uncounted %s", q.Target) }

func (b borrower) Open(policy.Query, bool) (net.Conn, func() bool, error) {
	near, far := linkPair(b.t)
	b.links <- far
	return near, func() bool { return true }, nil
}

func linkPair(t testing.TB) (a, b *net.UnixConn) {
	fds := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	end := func(fd int) *net.UnixConn {
		file := os.NewFile(uintptr(fd), "link")
		defer file.Close()
		conn := must(net.FileConn(file))
		t.Cleanup(func() { conn.Close() })
		return conn.(*net.UnixConn)
	}
	return end(fds[0]), end(fds[1])
}

func newBorrower(t *testing.T, server string) borrower {
	b := borrower{links: make(chan *net.UnixConn, 1)}
	newRig(t, server, nil, func(r *rig) { b.rig = r; r.Inspector = b }).allow("a.test")
	return b
}

// borrow returns the socket that comes on link, and the bytes that come with it.
func (b borrower) borrow(link *net.UnixConn) (*peer, string) {
	from := &interlink.Borrower{Link: link}
	early := must(io.ReadAll(from))
	if from.Socket == nil {
		b.t.Fatalf("no socket came with %q", early)
	}
	return newPeer(b.t, from.Socket), string(early)
}

// await waits for an event.
func (r *rig) await(event string) {
	r.t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		r.mu.Lock()
		seen := slices.Contains(r.events, event)
		r.mu.Unlock()
		if seen {
			return
		}
	}
	r.expect(1, event)
}

func TestALentClientIsCheckedFirstAndCutAtOnce(t *testing.T) {
	b := newBorrower(t, "")
	contains(t, b.tunnel("a.test:80", "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n").rest(), "names another host")
	from := &interlink.Borrower{Link: <-b.links}
	if early := must(io.ReadAll(from)); len(early) > 0 || from.Socket != nil {
		t.Errorf("the inspector got %q of a client that was refused", early)
	}

	const request = "POST / HTTP/1.1\r\nHost: a.test\r\n\r\nearly"
	client := b.tunnel("a.test:80", request)
	lent, early := b.borrow(<-b.links)
	client.send("late")
	lent.in = bufio.NewReader(io.MultiReader(strings.NewReader(early), lent))
	lent.expect(request + "late").send("answer")
	client.expect("answer")
	b.allow().Recheck()
	if _, err := lent.Write([]byte("more")); err == nil {
		t.Error("the inspector can write after the cut")
	}
	client.expectEnd()
}

func TestALentHostIsCountedAndCutAtOnce(t *testing.T) {
	l := listen(t)
	b := newBorrower(t, l.Addr().String())
	open := func() (link *net.UnixConn, lent, host *peer) {
		near, link := linkPair(t)
		b.ServeInspector(near)
		must(io.WriteString(link, connectTo("a.test:443")))
		lent, _ = b.borrow(link)
		return link, lent.send("up"), acceptPeer(t, l).expect("up")
	}
	link, _, _ := open()
	link.Close()
	b.await("uncounted a.test")

	link, lent, host := open()
	b.Close()
	if _, err := lent.Write([]byte("more")); err == nil {
		t.Error("the inspector can write after the cut")
	}
	host.expectEnd()
	must(io.WriteString(link, `{"Sent": 2, "Received": 7}`))
	b.await("ended a.test:443 after 2 up and 7 down")
}
