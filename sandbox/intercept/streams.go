package intercept

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"nd7/sandbox/internal/interlink"
)

const tlsHandshake = 22 // the first byte of a ClientHello

// A stream is a client's connection, past the line that says what it is for.
type stream struct {
	net.Conn
	interlink.Stream
	in   *bufio.Reader
	link net.Conn // to the supervisor; it is Conn too, unless that has lent the client's socket
}

func (s *stream) Read(p []byte) (int, error) { return s.in.Read(p) }

// CloseWrite lets net/http end an answer before it resets a client that is still sending.
func (s *stream) CloseWrite() error {
	if socket, ok := s.Conn.(*net.TCPConn); ok {
		return socket.CloseWrite()
	}
	return nil
}

func (s *stream) Close() error {
	defer s.link.Close()
	return s.Conn.Close()
}

type streamKey struct{}

// A queue is a listener of connections that are ready to be served.
type queue struct {
	net.Listener
	ready chan net.Conn
}

func (q queue) Accept() (net.Conn, error) { return <-q.ready, nil }

func (in *interceptor) serveStreams(l net.Listener) {
	q := queue{l, make(chan net.Conn)}
	server := &http.Server{
		Handler: in, ErrorLog: in.quiet, DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout: headTimeout, IdleTimeout: 10 * idleTimeout, MaxHeaderBytes: maxHead,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if secure, ok := conn.(*tls.Conn); ok {
				conn = secure.NetConn()
			}
			return context.WithValue(ctx, streamKey{}, conn)
		},
	}
	go func() { _ = server.Serve(q) }() // its Accept never fails
	for {
		switch conn, err := l.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(20 * time.Millisecond) // out of descriptors, which passes
		default:
			go func() {
				s := &stream{Conn: conn, link: conn}
				if err := s.open(conn.(*net.UnixConn)); err == nil {
					q.ready <- in.unwrap(s)
				} else {
					s.Close()
				}
			}()
		}
	}
}

// open reads what the stream is for, and as far as the client's first byte.
func (s *stream) open(link *net.UnixConn) error {
	from := &interlink.Borrower{Link: link}
	s.in = bufio.NewReaderSize(from, bufferSize)
	_ = link.SetReadDeadline(time.Now().Add(headTimeout))
	line, err := s.in.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &s.Stream)
	}
	if err == nil {
		_, err = s.in.Peek(1)
	}
	if err != nil {
		return err
	}
	// The link has all that was read before the loan, or else all that there will be.
	early := make([]byte, s.in.Buffered())
	_, _ = s.in.Read(early)
	if from.Socket != nil {
		s.Conn = from.Socket
		more, err := io.ReadAll(link)
		if early = append(early, more...); err != nil {
			return err
		}
	}
	s.in.Reset(io.MultiReader(bytes.NewReader(early), s.Conn))
	return nil
}

// unwrap returns what carries the stream's plain HTTP.
func (in *interceptor) unwrap(s *stream) net.Conn {
	if first, _ := s.in.Peek(1); first[0] != tlsHandshake {
		return s
	}
	s.Secure = true
	return tls.Server(s, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName != "" && !s.isNamedBy(hello.ServerName) {
				return nil, errors.New("the handshake names another host")
			}
			return in.authority.certify(s.Host)
		},
	})
}
