//go:build linux

package linux

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/backend"
	"nd7/sandbox/policy"
)

// planConnectOut is for a TCP connection that is meant to leave the session.
func (c *call) planConnectOut(socket int, peer netip.AddrPort, plain func() error) (func() error, verdict) {
	n, b, id := c.network, c.broker, c.id
	authority := peer.String()
	if name, ok := n.names.Name(peer.Addr()); ok {
		authority = net.JoinHostPort(name, strconv.Itoa(int(peer.Port())))
	}
	q, err := policy.ParseAuthority(authority, 0)
	if err != nil {
		return plain, verdict{}
	}
	d := c.rules.Decide(q)
	var denial backend.Denial
	if !d.Allowed {
		// A test that waits for its own server to come up has been refused nothing.
		if peer.Addr().IsLoopback() && !hostListens(peer) {
			return plain, verdict{}
		}
		denial = c.denial(&refusal{q, d})
	}
	return func() error {
		if !d.Allowed {
			if d = n.observer.Hold(denial, func() bool { return !b.listener.waiting(id) }); !d.Allowed {
				return unix.EACCES
			}
		}
		upstream, err := n.proxy.Dial(context.Background(), q, d)
		if err != nil {
			return err
		}
		client, err := n.bridge(socket, peer)
		if client == nil {
			upstream.Close()
			return err
		}
		go upstream.Relay(client)
		return err
	}, verdict{}
}

// bridge connects the caller's socket to a listener that exists for it alone, at
// the address that it asked for if that can be had, and returns the other end.
// The error is what the caller's connect returns, which may be EINPROGRESS.
func (n *network) bridge(socket int, peer netip.AddrPort) (net.Conn, error) {
	fd, err := n.socket(peer.Addr())
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	timeout := unix.Timeval{Sec: 5}
	err = errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
	n.bridging.Lock()
	defer n.bridging.Unlock()
	if err == nil && unix.Bind(fd, sockaddr(peer)) != nil {
		err = unix.Bind(fd, sockaddr(netip.AddrPortFrom(loopbackFor(peer.Addr()), 0)))
	}
	var local unix.Sockaddr
	if err = errors.Join(err, unix.Listen(fd, 1)); err == nil {
		local, err = unix.Getsockname(fd)
	}
	if err != nil {
		return nil, err
	}
	if at := addrPortOf(local); option(socket, unix.SO_DOMAIN) == unix.AF_INET6 {
		local = &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
	}
	outcome := unix.Connect(socket, local)
	if outcome != nil && !errors.Is(outcome, unix.EINPROGRESS) {
		return nil, outcome
	}
	accepted, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC)
	for errors.Is(err, unix.EINTR) {
		accepted, _, err = unix.Accept4(fd, unix.SOCK_CLOEXEC)
	}
	if err != nil {
		return nil, err
	}
	conn, err := connOf(accepted)
	if err != nil {
		return nil, err
	}
	return conn, outcome
}

// hostListens reports whether something outside listens at a loopback address,
// without touching it.
func hostListens(at netip.AddrPort) bool {
	fd, err := unix.Socket(domainOf(at.Addr()), unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err == nil {
		err = unix.Bind(fd, sockaddr(at))
	}
	if !errors.Is(err, unix.EACCES) {
		return errors.Is(err, unix.EADDRINUSE)
	}
	// A port that only root may bind.
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table)
		for line := range strings.Lines(string(data)) {
			if f := strings.Fields(line); len(f) > 3 && f[3] == "0A" { // listening
				if port, err := strconv.ParseUint(f[1][len(f[1])-4:], 16, 16); err == nil && uint16(port) == at.Port() {
					return true
				}
			}
		}
	}
	return false
}
