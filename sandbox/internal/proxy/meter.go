package proxy

import (
	"io"
	"net"
	"sync"

	"nd7/sandbox/internal/interlink"
)

// A meter counts a connection's bytes, and reports them once it is closed and
// nothing is under way. It keeps out of the way of splicing, whose count comes
// only at the end.
type meter struct {
	net.Conn
	ended func(sent, received int64)

	mu             sync.Mutex // guards the rest
	sent, received int64
	busy           int
	closed         bool
}

// add counts what move has carried.
func (m *meter) add(move func() interlink.Count) {
	m.mu.Lock()
	m.busy++
	m.mu.Unlock()
	moved := move()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sent, m.received = m.sent+moved.Sent, m.received+moved.Received
	m.busy--
	m.report()
}

// report is called with mu held.
func (m *meter) report() {
	if m.closed && m.busy == 0 && m.ended != nil {
		m.ended(m.sent, m.received)
		m.ended = nil
	}
}

func (m *meter) Read(p []byte) (n int, err error) {
	m.add(func() interlink.Count { n, err = m.Conn.Read(p); return interlink.Count{Received: int64(n)} })
	return n, err
}

func (m *meter) Write(p []byte) (n int, err error) {
	m.add(func() interlink.Count { n, err = m.Conn.Write(p); return interlink.Count{Sent: int64(n)} })
	return n, err
}

func (m *meter) ReadFrom(r io.Reader) (n int64, err error) {
	m.add(func() interlink.Count { n, err = io.Copy(m.Conn, r); return interlink.Count{Sent: n} })
	return n, err
}

func (m *meter) WriteTo(w io.Writer) (n int64, err error) {
	m.add(func() interlink.Count { n, err = io.Copy(w, m.Conn); return interlink.Count{Received: n} })
	return n, err
}

func (m *meter) CloseWrite() error { return closeWrite(m.Conn) }

func (m *meter) Close() error {
	err := m.Conn.Close()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.report()
	return err
}
