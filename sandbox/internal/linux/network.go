//go:build linux

package linux

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"nd7/helper/paths"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/dnsstub"
	"nd7/sandbox/internal/proxy"
)

// The session's own services are on ports that it cannot bind itself.
func proxyAddress() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 7}), 807)
}
func dnsAddress() netip.AddrPort { return netip.AddrPortFrom(loopback4(), 53) }
func loopback4() netip.Addr      { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// replacedFiles are the system's files that the session sees its own version of.
func replacedFiles() map[string]string {
	// Every name but this machine's goes to the stub, so that a connection can be
	// decided by the name that it is for.
	files := map[string]string{
		"/etc/hosts":       "127.0.0.1 localhost\n::1 localhost ip6-localhost\n",
		"/etc/resolv.conf": "nameserver " + dnsAddress().Addr().String() + "\nsearch .\n",
	}
	if name, err := os.Hostname(); err == nil {
		files["/etc/hosts"] += "127.0.0.1 " + name + "\n"
	}
	// Root's files seem to be nobody's in a user namespace, and ssh will not start
	// with an included file that is neither root's nor the user's.
	included, _ := filepath.Glob("/etc/ssh/ssh_config.d/*.conf")
	for _, file := range included {
		if content, err := os.ReadFile(file); err == nil {
			files[file] = string(content)
		}
	}
	return files
}

// openLoopback runs in init. It returns the sockets of the proxy and the stub.
func openLoopback() (proxyFD, dnsFD int, err error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, -1, err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err == nil {
		lo.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
	}
	if err == nil {
		proxyFD, err = listenOn(unix.AF_INET, unix.SOCK_STREAM, sockaddr(proxyAddress()))
	}
	if err == nil {
		dnsFD, err = listenOn(unix.AF_INET, unix.SOCK_DGRAM, sockaddr(dnsAddress()))
	}
	return proxyFD, dnsFD, err
}

func listenOn(domain, kind int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err = unix.Bind(fd, address); err == nil && kind == unix.SOCK_STREAM {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// A network is the supervisor's side of the session's network namespace.
type network struct {
	calls    *channel
	initPID  int
	proxy    *proxy.Proxy
	observer backend.Observer
	names    *dnsstub.Stub
	stub     net.PacketConn
	cookie   uint64 // of the namespace
	session  fileID // the session socket's file
	servers  *servers
	// waiting holds a token for each connect that the broker is making.
	waiting chan struct{}

	mu      sync.Mutex     // guards clients
	clients map[uint16]int // the thread that last reached the proxy from each port
}

// maxConnecting bounds the connects that wait at once, each of which may hold a thread.
const maxConnecting = 1024

func newNetwork(s *Sandbox, spec backend.Spec, ready []int) (*network, error) {
	n := &network{
		calls: s.calls, initPID: s.pid, proxy: spec.Proxy, observer: spec.Observer, names: dnsstub.New(),
		waiting: make(chan struct{}, maxConnecting), clients: map[uint16]int{},
	}
	var st unix.Stat_t
	var errs [4]error
	errs[0] = statExact(ready[readyRoot], paths.SessionSocket, &st)
	n.session = idOf(&st)
	n.cookie, errs[1] = unix.GetsockoptUint64(ready[readyDNS], unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
	n.servers, errs[2] = newServers(n)
	f := os.NewFile(uintptr(ready[readyDNS]), "dns")
	defer f.Close()
	n.stub, errs[3] = net.FilePacketConn(f)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("setting up the session's network: %w", err)
	}
	go n.names.Serve(n.stub)
	return n, nil
}

// socket returns a new TCP socket in the session's namespace, for addr's family.
func (n *network) socket(addr netip.Addr) (int, error) {
	fds, err := n.calls.call([]string{callSocket, strconv.Itoa(domainOf(addr))})
	if err != nil {
		return -1, err
	}
	return fds[0], nil
}

func (n *network) noteClient(socket, tid int) {
	if local, err := unix.Getsockname(socket); err == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.clients[addrPortOf(local).Port()] = tid
	}
}

func (n *network) clientAt(client netip.AddrPort) (tid int, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	tid, ok = n.clients[client.Port()]
	return tid, ok
}

func domainOf(addr netip.Addr) int {
	if addr.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func sockaddr(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

func addrPortOf(sa unix.Sockaddr) netip.AddrPort {
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(sa.Addr).Unmap(), uint16(sa.Port))
	}
	return netip.AddrPort{}
}

func connOf(fd int) (net.Conn, error) {
	f := os.NewFile(uintptr(fd), "socket")
	defer f.Close()
	return net.FileConn(f)
}

// connectRaw connects with an address just as the caller gave it.
func connectRaw(socket int, address []byte) error {
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

func option(socket, name int) int {
	value, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, name)
	if err != nil {
		return -1
	}
	return value
}
