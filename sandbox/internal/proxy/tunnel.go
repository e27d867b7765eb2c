package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"nd7/helper/safetext"
)

// Tunnel connects in and out to host through the proxy at proxyAddr, as ssh's
// ProxyCommand must. It returns when the host is done, even if a read of in is
// still waiting. If the proxy says no, the error has its words, safe to show.
func Tunnel(proxyAddr, password, host, port string, in io.Reader, out io.Writer) error {
	conn, err := net.Dial("tcp", proxyAddr)
	if err != nil {
		return fmt.Errorf("reaching nd7's proxy: %w", err)
	}
	defer conn.Close()
	// Escaped, a bad name cannot break the request, and the proxy refuses it.
	target := safetext.Line(net.JoinHostPort(strings.Trim(host, "[]"), port))
	h, opened, err := askTunnel(conn, target, basicLogin("nd7", password))
	if err != nil {
		return fmt.Errorf("asking nd7's proxy: %w", err)
	}
	if !opened {
		return explanation(h, conn)
	}
	go func() { finish(conn, copyAll(conn, in)) }()
	return copyAll(out, conn)
}

// askTunnel sends CONNECT, and reads the head of the answer and no more.
func askTunnel(conn net.Conn, target string, more []field) (h head, opened bool, err error) {
	if err := (head{"CONNECT " + target + " HTTP/1.1", append([]field{{"Host", target}}, more...)}).send(conn); err != nil {
		return head{}, false, err
	}
	h, code, err := readResponse(unbuffered{conn})
	return h, strings.HasPrefix(code, "2"), err
}

// explanation returns the text of the response that begins with h.
func explanation(h head, r io.Reader) error {
	n, _ := h.bodyLength()
	body, _ := io.ReadAll(io.LimitReader(r, min(int64(n), maxHead)))
	if len(body) == 0 {
		body = []byte(h.line)
	}
	lines := strings.Split(strings.TrimSpace(string(body)), "\n")
	for i := range lines {
		lines[i] = safetext.Line(lines[i])
	}
	return errors.New(strings.Join(lines, "\n"))
}
