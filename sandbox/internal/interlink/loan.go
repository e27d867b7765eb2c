package interlink

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// A Sender is a Unix socket, over which another socket can be lent.
type Sender interface {
	net.Conn
	WriteMsgUnix(data, rights []byte, to *net.UnixAddr) (n, rightsN int, err error)
}

// Lend sends data, which must not be empty, and with its first byte the socket fd.
// The borrower closes link when it has closed the socket.
func Lend(link Sender, data []byte, fd int) error {
	n, _, err := link.WriteMsgUnix(data, syscall.UnixRights(fd), nil)
	if err == nil && n < len(data) {
		_, err = link.Write(data[n:])
	}
	return err
}

// A Count is the borrower's last word on a socket to a host, as a line of JSON.
type Count struct{ Sent, Received int64 }

// A Borrower reads a link on which a socket may be lent.
type Borrower struct {
	Link *net.UnixConn
	// Socket is set once it has come.
	Socket net.Conn
}

func (b *Borrower) Read(p []byte) (int, error) {
	rights := make([]byte, syscall.CmsgSpace(4))
	n, size, flags, _, err := b.Link.ReadMsgUnix(p, rights)
	switch {
	case errors.Is(err, io.EOF):
		return 0, io.EOF
	case err != nil:
		return 0, err
	case flags&syscall.MSG_CTRUNC != 0:
		return 0, errors.New("there is no descriptor left for a connection")
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return n, err
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	file := os.NewFile(uintptr(fds[0]), "lent")
	defer file.Close()
	b.Socket, err = net.FileConn(file)
	return n, err
}
