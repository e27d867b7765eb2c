//go:build linux

package linux

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"nd7/sandbox/policy"
)

// file returns the path of a Unix socket's address, unless it is abstract or unnamed.
func (a address) file() (string, bool) {
	name, _, _ := bytes.Cut(a[2:], []byte{0})
	return string(name), a.family() == unix.AF_UNIX && len(name) > 0
}

// planConnectFile connects to the very file that was decided on, through a descriptor.
func (c *call) planConnectFile(socket int, name string) (finish func() error, v verdict) {
	p, ok := c.findText(name, follow)
	root := c.host
	switch {
	case c.nested.Load() && !ok:
		return c.planConnectNested(socket, name)
	case !ok:
		return nil, result(unix.ENOENT)
	case c.view.direct(p.path):
		root = c.view.root
	}
	file, err := openExact(root, p.path, unix.O_PATH, 0)
	if err != nil {
		return nil, result(err)
	}
	if err := c.admitFile(file, p.path, name); err != nil {
		unix.Close(file)
		return nil, result(err)
	}
	return connectFile(socket, file), v
}

func connectFile(socket, file int) func() error {
	return func() error {
		defer unix.Close(file)
		return unix.Connect(socket, &unix.SockaddrUnix{Name: fdPath(file)})
	}
}

// planConnectNested is for a path that only a nested sandbox has. It may reach the session's own sockets.
func (c *call) planConnectNested(socket int, name string) (func() error, verdict) {
	root, err := unix.Open(procPath(int(c.tid), "root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, result(err)
	}
	defer unix.Close(root)
	if cwd, ok := c.pathOf(unix.AT_FDCWD); ok && !path.IsAbs(name) {
		name = cwd + "/" + name
	}
	file, err := unix.Openat2(root, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return nil, result(err)
	}
	if !c.network.owns(file) {
		unix.Close(file)
		return nil, result(unix.ECONNREFUSED)
	}
	return connectFile(socket, file), verdict{}
}

// owns reports whether the session listens on a socket file. Where the file is
// says nothing: a daemon outside may keep its socket in the project.
func (n *network) owns(file int) bool {
	var st unix.Stat_t
	return unix.Fstat(file, &st) == nil && (idOf(&st) == n.session || n.servers.servesFile(idOf(&st)))
}

func (c *call) admitFile(file int, resolved, name string) error {
	if c.network.owns(file) {
		return nil
	}
	r := c.check(policy.Query{Kind: policy.Socket, Target: resolved})
	switch {
	case r == nil:
		return nil
	case !isBound(file), c.view.direct(resolved), c.network.isBinding(name):
		return unix.ECONNREFUSED // no one is there, or one of the session's own is not listening yet
	}
	c.observer.Denied(c.denial(r))
	return unix.EACCES
}

// isBound reports whether a socket is behind a file, without reaching it: a
// stream socket answers a datagram one with EPROTOTYPE, and a stale file refuses.
func isBound(file int) bool {
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(probe)
	return !errors.Is(unix.Connect(probe, &unix.SockaddrUnix{Name: fdPath(file)}), unix.ECONNREFUSED)
}

// isBinding goes by name alone, which is enough to keep quiet about a refusal.
func (n *network) isBinding(name string) bool {
	table, _ := os.ReadFile(procPath(n.initPID, "net/unix"))
	return bytes.Contains(table, []byte(" "+name+"\n"))
}

// bind makes a socket's file, which is a write like any other.
func (c *call) bind() verdict {
	to, err := c.address(1)
	if err != nil {
		return proceed
	}
	name, ok := to.file()
	if !ok {
		return proceed
	}
	p, ok := c.brokered(c.findText(name, entry))
	switch {
	case !ok:
		return proceed
	case p.exists:
		return result(unix.EADDRINUSE)
	case p.slash:
		return result(unix.ENOENT)
	}
	c.lock(true, p.path) // bind follows links, so none may appear on the way
	defer c.unlock()
	if r := c.checkNew(write(p.path, policy.File, policy.Create)); r != nil && c.program() == "ssh" {
		// With ControlMaster set, ssh goes on without sharing its connection after this error, and dies of any other.
		return c.decline(r, unix.EADDRINUSE)
	} else if r != nil {
		return c.refuseNew(r)
	}
	socket, err := c.takeFD(c.int(0))
	if err != nil {
		return result(err)
	}
	defer unix.Close(socket)
	c.takeUmask()
	return result(c.inParent(p, func(dir int, name string) error {
		if len(p.path) < len(unix.RawSockaddrUnix{}.Path) {
			return unix.Bind(socket, &unix.SockaddrUnix{Name: p.path}) // so that getsockname gives a path that works
		}
		if err := unix.Fchdir(dir); err != nil { // the worker has a working folder of its own
			return err
		}
		return errors.Join(unix.Bind(socket, &unix.SockaddrUnix{Name: "./" + name}), unix.Chdir("/"))
	}))
}

func (c *call) datagramSocket() verdict {
	c.observer.Denied(c.unconditional(policy.Query{Kind: policy.Socket, Target: "(datagram)"},
		"a Unix datagram socket could send to any socket file unchecked"))
	return result(unix.EACCES)
}

// datagramPair gives a SOCK_SEQPACKET pair, which keeps messages apart just the
// same and can send to no one else.
func (c *call) datagramPair() verdict {
	fds, err := c.network.calls.call([]string{callSocketPair})
	if err != nil {
		return result(err)
	}
	defer closeAll(fds)
	var numbers []byte
	for _, fd := range fds {
		if err := unix.SetNonblock(fd, c.int(1)&unix.SOCK_NONBLOCK != 0); err != nil {
			return result(err)
		}
		theirs, err := c.listener.give(c.id, fd, c.int(1)&unix.SOCK_CLOEXEC != 0, 0)
		if err != nil {
			return result(err)
		}
		numbers = binary.NativeEndian.AppendUint32(numbers, uint32(theirs))
	}
	if !c.listener.waiting(c.id) {
		return answered
	}
	_, err = unix.ProcessVMWritev(int(c.tid), []unix.Iovec{{Base: &numbers[0], Len: 8}}, []unix.RemoteIovec{{Base: uintptr(c.args[3]), Len: 8}}, 0)
	return result(err)
}
