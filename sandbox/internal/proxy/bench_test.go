package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"testing"
)

// BenchmarkDownload fetches a body over a new connection each time.
func BenchmarkDownload(b *testing.B) {
	for _, size := range []int{1, 256 << 20} {
		block := make([]byte, min(size, 256<<10))
		server := serveEach(b, func(conn net.Conn) {
			must(readHead(bufio.NewReader(conn)))
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", size)
			for range size / len(block) {
				must(conn.Write(block))
			}
		})
		const target = "a.example:80"
		r := newRig(b, server, nil).allow(target)
		request := "GET / HTTP/1.1\r\nHost: a.example\r\n\r\n"
		for _, way := range []struct {
			name string
			open func() *peer
		}{
			{"direct", func() *peer { return dialPeer(b, server).send(request) }},
			{"tunnel", func() *peer { return r.tunnel(target, request) }},
			{"plain", func() *peer { return r.send("GET http://" + target + "/ HTTP/1.1\r\n\r\n") }},
		} {
			b.Run(fmt.Sprintf("%dB/%s", size, way.name), func(b *testing.B) {
				b.SetBytes(int64(size))
				buf := make([]byte, len(block))
				for b.Loop() {
					client := way.open()
					must(readHead(client.in))
					for range size / len(buf) {
						must(io.ReadFull(client.in, buf))
					}
					client.Close()
				}
			})
		}
	}
}
