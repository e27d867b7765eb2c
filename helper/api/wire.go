package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Protocol is the version that this build speaks. It accepts all earlier ones.
const Protocol = 1

// maxLine is the longest message: a payload of 64 MiB, each byte of which was
// not UTF-8 and became three.
const maxLine = 193 << 20

// A message is one line of JSON. Each side's first has only Protocol.
type message struct {
	Protocol int             `json:"protocol,omitempty"`
	Route    string          `json:"route,omitempty"`
	Body     json.RawMessage `json:"body,omitempty"`
	Error    *Error          `json:"error,omitempty"`
}

// A Conn is one end of a connection. It carries one call at a time.
type Conn struct {
	rw             io.ReadWriteCloser
	in             *bufio.Reader
	greeted, heard bool
}

// NewConn speaks the protocol over rw.
func NewConn(rw io.ReadWriteCloser) *Conn { return &Conn{rw: rw, in: bufio.NewReader(rw)} }

// Close closes the connection, which ends a call that waits on it.
func (c *Conn) Close() error { return c.rw.Close() }

// Marshal is json.Marshal without its escaping of <, > and &, so that a command
// in the record can be found with grep.
func Marshal[T any](v T) (json.RawMessage, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

func send[T any](c *Conn, route string, body T) error {
	data, err := Marshal(body)
	if err != nil {
		return err
	}
	if route == "" {
		return c.write([]byte(`{"body":`), data)
	}
	return c.write([]byte(`{"route":"`+route+`","body":`), data)
}

func (c *Conn) write(opening, value []byte) error {
	line := make([]byte, 0, len(opening)+len(value)+32)
	if !c.greeted {
		line, c.greeted = fmt.Appendf(line, "{\"protocol\":%d}\n", Protocol), true
	}
	_, err := c.rw.Write(append(append(append(line, opening...), value...), "}\n"...))
	return err
}

func (c *Conn) read() (message, error) {
	var line []byte
	for {
		part, err := c.in.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxLine {
			return message{}, &Error{Code: CodeInvalid, Message: fmt.Sprintf("a message is longer than %d bytes", maxLine)}
		}
		if err == nil {
			break
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return message{}, err
		}
	}
	var m message
	if err := json.Unmarshal(line, &m); err != nil {
		return m, &Error{Code: CodeInvalid, Message: "a message is not in nd7's protocol: " + err.Error()}
	}
	if c.heard {
		return m, nil
	}
	if m.Protocol < 1 {
		return m, &Error{Code: CodeInvalid, Message: "a connection must open with its protocol version"}
	}
	c.heard = true
	return c.read()
}

func receive[T any](c *Conn) (body T, err error) {
	m, err := c.read()
	switch {
	case err != nil:
		return body, err
	case m.Error != nil:
		return body, m.Error
	}
	return body, json.Unmarshal(m.Body, &body)
}

// A Route is a call that has one reply.
type Route[Req, Reply any] string

// Call makes the call. What the other side refused is an *Error; any other
// error leaves it unknown whether the call took effect.
func (r Route[Req, Reply]) Call(c *Conn, req Req) (Reply, error) {
	if err := send(c, string(r), req); err != nil {
		var none Reply
		return none, err
	}
	return receive[Reply](c)
}

// A Stream is a call that has replies until either side hangs up.
type Stream[Req, Reply any] string

// Open makes the call and returns a function that waits for the next reply.
func (s Stream[Req, Reply]) Open(c *Conn, req Req) (next func() (Reply, error), err error) {
	return func() (Reply, error) { return receive[Reply](c) }, send(c, string(s), req)
}

// A Mux is a table of handlers. Fill it with the routes' Handle methods.
type Mux map[string]func(ctx context.Context, c *Conn, body json.RawMessage) error

// Handle answers the route with f, whose context ends when the caller hangs up.
func (r Route[Req, Reply]) Handle(mux Mux, f func(context.Context, Req) (Reply, error)) {
	Stream[Req, Reply](r).Handle(mux, func(ctx context.Context, req Req, reply func(Reply) error) error {
		body, err := f(ctx, req)
		if err != nil {
			return err
		}
		return reply(body)
	})
}

// Handle answers the stream with f, whose context ends when the caller hangs up.
func (s Stream[Req, Reply]) Handle(mux Mux, f func(ctx context.Context, req Req, reply func(Reply) error) error) {
	mux[string(s)] = func(ctx context.Context, c *Conn, body json.RawMessage) error {
		var req Req
		if len(body) > 0 {
			if err := json.Unmarshal(body, &req); err != nil {
				return &Error{Code: CodeInvalid, Message: fmt.Sprintf("bad call of %s: %v", s, err)}
			}
		}
		return f(ctx, req, func(body Reply) error { return send(c, "", body) })
	}
}

// Serve answers calls on c, in order, until the caller hangs up or ctx ends,
// and then closes it. A call that was received whole is handled either way.
func (mux Mux) Serve(ctx context.Context, c *Conn) {
	defer c.Close()
	callCtx, hungUp := context.WithCancel(ctx)
	defer hungUp()
	var readErr error // set before calls is closed
	calls, done := make(chan message), make(chan struct{})
	defer close(done)
	go func() {
		defer close(calls)
		defer hungUp()
		for {
			var m message
			if m, readErr = c.read(); readErr != nil {
				return
			}
			select {
			case calls <- m:
			case <-done:
				return
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case m, ok := <-calls:
			if bad := (*Error)(nil); !ok {
				if errors.As(readErr, &bad) {
					c.Refuse(bad)
				}
				return
			}
			if err := mux.dispatch(callCtx, c, m); err != nil {
				c.Refuse(err)
			}
		}
	}
}

func (mux Mux) dispatch(ctx context.Context, c *Conn, m message) error {
	handle, ok := mux[m.Route]
	if !ok {
		return &Error{
			Code:    CodeUnknownRoute,
			Message: fmt.Sprintf("this socket does not take the call %.40q", m.Route),
			Advice:  "if nd7 was just upgraded, run 'nd7 helper stop'; sessions go on and the new helper starts by itself",
		}
	}
	return handle(ctx, c, m.Body)
}

// Refuse sends err as the reply to the current call, if the caller is still there.
func (c *Conn) Refuse(err error) {
	if data, err := Marshal(asError(err)); err == nil {
		_ = c.write([]byte(`{"error":`), data)
	}
}
