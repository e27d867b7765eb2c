package sbeval

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

var ipProtocols = []string{"ip", "ip4", "ip6", "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6"}

// endpoint compiles (remote ...) and (local ...).
func (p *parser) endpoint(n node) (matcher, error) {
	protocol, args := n.items[1].symbol(), n.items[2:]
	switch {
	case len(args) > 1:
		return nil, n.fail(n.head() + " takes one address")
	case protocol == "unix-socket":
		return p.unixSocket(n.head(), args)
	case !slices.Contains(ipProtocols, protocol):
		return nil, n.fail(fmt.Sprintf("unknown protocol %q", n.items[1].text))
	}
	address := "*:*"
	if len(args) == 1 {
		var err error
		if address, err = p.value(args[0]); err != nil {
			return nil, err
		}
	}
	host, digits, _ := strings.Cut(address, ":")
	if host != "*" && host != "localhost" {
		return nil, n.fail("host must be * or localhost")
	}
	anyPort := digits == "*"
	port, err := strconv.ParseUint(digits, 10, 16)
	if !anyPort && (err != nil || port == 0) {
		return nil, n.fail(fmt.Sprintf("bad port %q", digits))
	}
	local, never := n.head() == "local", anyPort && p.negated
	return func(r *Request) bool {
		end := r.Remote
		if local && r.Op != "network-outbound" {
			end = r.Local
		}
		switch {
		case never || !end.IsValid() || !speaks(protocol, r.Protocol, end.Addr()):
			return false
		case local && r.Op == "network-outbound":
			return true // the socket has no address of its own yet
		}
		return (host == "*" || isLocalhost(end.Addr())) && (anyPort || uint64(end.Port()) == port)
	}, nil
}

func speaks(filter, transport string, addr netip.Addr) bool {
	family := "6"
	if addr.Is4() {
		family = "4"
	}
	filter = strings.TrimSuffix(filter, family)
	return filter == "ip" || filter == transport
}

func isLocalhost(addr netip.Addr) bool {
	return addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || addr == netip.IPv6Loopback() || addr.IsUnspecified()
}

// unixSocket matches the path that is connected to if side is remote, and the
// one that is bound if it is local.
func (p *parser) unixSocket(side string, args []node) (matcher, error) {
	where, err := p.combine(args, allOf)
	return func(r *Request) bool {
		return r.Path != "" && (side == "remote") == (r.Op == "network-outbound") && where(r)
	}, err
}
