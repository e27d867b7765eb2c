package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/interlink"
)

// To relay to the inspector and again from it would wake this process four times
// for each request. So the inspector is lent both sockets, once they have been
// checked, and the proxy keeps a descriptor of each by which to cut it.

// lendClient gives the inspector a client whose opening passes. It reports false
// if u does not lead there, or the client is not one to lend.
func (u *Upstream) lendClient(client source) bool {
	link, isLink := u.conn.(interlink.Sender)
	socket, isTCP := client.conn.(*net.TCPConn)
	if u.stillAllowed == nil || !isLink || !isTCP {
		return false
	}
	defer socket.Close()
	var opening bytes.Buffer
	if client.within(u.proxy.headTimeout, func() error { return u.passOpening(&opening, client) }) != nil {
		u.Close()
		linger(socket)
	} else if opening.Write(client.pending()); opening.Len() > 0 {
		_ = u.lend(socket, link, opening.Bytes(), func() error { return copyAll(io.Discard, link) }) // it is over either way
	}
	return true
}

// lendHost answers the inspector's CONNECT with the socket to the host. It reports
// false if the client is another, or the way to the host is more than a socket.
func (u *Upstream) lendHost(client net.Conn) bool {
	link, isLink := client.(interlink.Sender)
	m, isMetered := u.conn.(*meter)
	if !u.route.inspected || !isLink || !isMetered {
		return false
	}
	socket, isTCP := m.Conn.(*net.TCPConn)
	if !isTCP {
		return false
	}
	m.add(func() (count interlink.Count) {
		_ = u.lend(socket, link, []byte(established), func() error { // if it was not lent, it carried nothing
			if json.NewDecoder(link).Decode(&count) != nil {
				u.proxy.Inspector.Uncounted(u.query)
			}
			return nil
		})
		return count
	})
	return true
}

// lend sends socket and data over link, closes socket, and keeps a way to cut it until await returns.
func (u *Upstream) lend(socket *net.TCPConn, link interlink.Sender, data []byte, await func() error) error {
	fd, err := unwatched(socket)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if !u.cutBy(func() { sever(fd) }) {
		sever(fd)
		return net.ErrClosed
	}
	defer u.cutBy(nil)
	socket.Close()
	if err := interlink.Lend(link, data, fd); err != nil {
		return err
	}
	_ = closeWrite(link) // which fails if the inspector is done already
	return await()
}

// cutBy has a cut call sever too. It reports false if that came already.
func (u *Upstream) cutBy(sever func()) bool {
	u.proxy.mu.Lock()
	defer u.proxy.mu.Unlock()
	_, open := u.proxy.open[u]
	u.sever = sever
	return open
}

// unwatched returns a descriptor that Go's poller does not know, so that its traffic wakes nothing here.
func unwatched(socket *net.TCPConn) (fd int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return -1, err
	}
	var dupErr error
	err = raw.Control(func(own uintptr) { fd, dupErr = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(err, dupErr)
}

// sever ends a connection for every process that has it. Each step fails only if it has ended.
func sever(fd int) {
	_ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	disconnect(fd)
	_ = unix.Shutdown(fd, unix.SHUT_RDWR)
}
