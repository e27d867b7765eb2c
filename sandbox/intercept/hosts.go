package intercept

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nd7/sandbox/internal/interlink"
)

// newTransport reaches hosts through the session's proxy, which checks their addresses and records them.
func (in *interceptor) newTransport() *http.Transport {
	config := sync.OnceValue(func() *tls.Config { // slow, so it waits for the first host
		return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: interlink.Roots(in.settings.Roots), ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	})
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			if r.URL.Scheme == "https" {
				return nil, nil
			}
			return &url.URL{Scheme: "http", Host: "supervisor"}, nil
		},
		DialContext: func(context.Context, string, string) (net.Conn, error) { return dial(in.settings.ProxySocket) },
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return in.dialSecure(ctx, address, config().Clone())
		},
		ForceAttemptHTTP2: true, DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: idleTimeout,
		ExpectContinueTimeout: time.Second, MaxResponseHeaderBytes: 4 * maxHead,
		ReadBufferSize: 32 << 10, WriteBufferSize: 32 << 10,
	}
}

// webSocketKey marks the context of a request that HTTP/2 cannot carry.
type webSocketKey struct{}

func (in *interceptor) dialSecure(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	conn, err := in.connect(address)
	if err != nil {
		return nil, err
	}
	if config.ServerName, _, _ = net.SplitHostPort(address); ctx.Value(webSocketKey{}) == nil {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}

// connect returns the socket that the proxy lends or, if it lends none, a tunnel.
func (in *interceptor) connect(address string) (net.Conn, error) {
	link, err := dial(in.settings.ProxySocket)
	if err != nil {
		return nil, err
	}
	from := &interlink.Borrower{Link: link}
	_, _ = fmt.Fprintf(link, "CONNECT %s HTTP/1.1\r\n\r\n", address) // a proxy that is busy answers first
	// A TLS server does not speak first, so nothing of its own is read ahead.
	res, err := http.ReadResponse(bufio.NewReader(from), &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // its body is the link
	switch {
	case err != nil:
	case res.StatusCode != http.StatusOK:
		text, _ := io.ReadAll(io.LimitReader(res.Body, maxHead))
		err = &refusal{res.StatusCode, strings.TrimSpace(string(text))}
	case from.Socket != nil:
		return &counted{Conn: from.Socket, link: link}, nil
	default:
		return link, nil
	}
	link.Close()
	return nil, err
}

// A counted connection tells its lender, for the record, what it has carried.
type counted struct {
	net.Conn
	link           net.Conn
	busy           sync.RWMutex // shared by each read and write
	sent, received atomic.Int64
}

func (c *counted) count(total *atomic.Int64, move func([]byte) (int, error), p []byte) (int, error) {
	c.busy.RLock()
	defer c.busy.RUnlock()
	n, err := move(p)
	total.Add(int64(n))
	return n, err
}

func (c *counted) Read(p []byte) (int, error)  { return c.count(&c.received, c.Conn.Read, p) }
func (c *counted) Write(p []byte) (int, error) { return c.count(&c.sent, c.Conn.Write, p) }

func (c *counted) Close() error {
	err := c.Conn.Close()
	c.busy.Lock()
	defer c.busy.Unlock()
	_ = json.NewEncoder(c.link).Encode(interlink.Count{Sent: c.sent.Load(), Received: c.received.Load()}) // it may have been sent before
	c.link.Close()
	return err
}
