package proxy

import (
	"bytes"
	"errors"
	"io"
)

// Numbers of TLS.
const (
	recordChangeCipher = 20 // the lowest type of record
	recordHandshake    = 22
	recordHeartbeat    = 24 // the highest
	maxRecord          = 1 << 14
	typeClientHello    = 1
	extServerName      = 0
)

var errHello = errors.New("not one well-formed ClientHello with at most one name")

// readHello reads the records of a ClientHello and no more, and returns its
// server name, if it has one.
func readHello(r io.Reader) (names []string, err error) {
	var message []byte
	for size := 4; len(message) < size; {
		var header [5]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return nil, err
		}
		n := number(header[3:])
		if header[0] != recordHandshake || header[1] != 3 || n == 0 || n > maxRecord {
			return nil, errHello
		}
		message = append(message, make([]byte, n)...)
		if _, err := io.ReadFull(r, message[len(message)-n:]); err != nil {
			return nil, err
		}
		if len(message) >= 4 {
			size = 4 + number(message[1:4])
			if message[0] != typeClientHello || size > maxHead || len(message) > size {
				return nil, errHello
			}
		}
	}
	return serverName(message[4:])
}

func serverName(body []byte) (names []string, err error) {
	hello := cursor{rest: body}
	hello.take(2 + 32) // version and random
	hello.vector(1)    // session id
	hello.vector(2)    // cipher suites
	hello.vector(1)    // compression methods
	var extensions cursor
	if len(hello.rest) > 0 {
		extensions.rest = hello.vector(2)
	}
	for len(extensions.rest) > 0 {
		kind, data := number(extensions.take(2)), cursor{rest: extensions.vector(2)}
		if kind != extServerName {
			continue
		}
		list := cursor{rest: data.vector(2)}
		nameType, name := number(list.take(1)), list.vector(2)
		// A colon would be read as the start of a port.
		if !data.done() || !list.done() || nameType != 0 || names != nil || bytes.ContainsRune(name, ':') {
			return nil, errHello
		}
		names = []string{string(name)}
	}
	if !hello.done() || !extensions.done() {
		return nil, errHello
	}
	return names, nil
}

// A cursor reads TLS's fields. Past the end it gives nothing, and is never done.
type cursor struct {
	rest    []byte
	overrun bool
}

func (c *cursor) take(n int) (data []byte) {
	if n > len(c.rest) {
		*c = cursor{overrun: true}
		return nil
	}
	data, c.rest = c.rest[:n], c.rest[n:]
	return data
}

// vector takes data that is led by its length in width bytes.
func (c *cursor) vector(width int) []byte { return c.take(number(c.take(width))) }

func (c *cursor) done() bool { return len(c.rest) == 0 && !c.overrun }

func number(bigEndian []byte) (n int) {
	for _, b := range bigEndian {
		n = n<<8 | int(b)
	}
	return n
}
