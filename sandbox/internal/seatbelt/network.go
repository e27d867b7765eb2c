package seatbelt

import (
	"slices"
	"strconv"

	"nd7/sandbox/policy"
)

// resolverPorts would answer for any name, and so carry data out. Root holds
// them, so a list of the user's own listeners lacks them.
var resolverPorts = [...]uint16{53, 5353}

const outbound = "network-outbound"

func (r *renderer) loopback() {
	r.section("Loopback, less what is held from outside")
	r.allow("system-socket", atom("(socket-domain AF_UNIX)"), atom("(socket-domain AF_INET)"), atom("(socket-domain AF_INET6)"))
	r.allow("network-bind network-inbound", atom(`(local ip "localhost:*")`))
	// Only the remote end may be tested: every connection's local end is localhost.
	r.allow(outbound, atom(`(remote ip "localhost:*")`))
	r.deny(outbound, each(r.shutPorts(), func(port uint16) filter { return atom(`(remote ip "*:` + strconv.Itoa(int(port)) + `")`) })...)
}

func (r *renderer) sockets(hidden *tree) {
	own := places(r.SocketDirs)
	for i := range own {
		own[i].from = policy.FromDefault
	}
	grants := grantTree(slices.Concat(r.granted[policy.Socket], own))
	var ls levels
	for _, guard := range hidden.all {
		if grants.covers(guard.key) {
			l := ls.at(guard.depth)
			l.shut = append(l.shut, r.beneath(guard))
		}
	}
	for _, grant := range grants.all {
		ls.at(grant.depth).put(grant, r.beneath(grant), hidden)
	}

	r.section("Unix sockets")
	r.allow("network-bind network-inbound", each(r.SocketDirs, r.subpath)...)
	for _, l := range ls {
		r.writeLevel(outbound, l)
	}
	r.deny(outbound, each(r.OutsideSockets, func(path string) filter {
		if r.granted[policy.Socket] != nil && r.Policy.Decide(policy.Query{Kind: policy.Socket, Target: path}).Allowed {
			return never
		}
		return r.literal(path)
	})...)
	r.deny(outbound, slices.Concat(each(r.refused[policy.Socket], r.outsideScratch), each(r.sealed, r.beneath))...)
	if r.SessionSocket != "" {
		r.allow(outbound, r.literal(r.SessionSocket))
	}
}

func (r *renderer) shutPorts() []uint16 {
	granted := r.ports(r.granted)
	shut := slices.DeleteFunc(slices.Concat(r.OutsidePorts, resolverPorts[:]), func(port uint16) bool {
		_, found := slices.BinarySearch(granted, port)
		return found
	})
	shut = slices.DeleteFunc(append(shut, r.ports(r.refused)...), func(port uint16) bool { return port == r.ProxyPort || port == 0 })
	slices.Sort(shut)
	return slices.Compact(shut)
}

// ports lists, sorted, the ports that some rules name.
func (r *renderer) ports(rules map[policy.Kind][]place) (all []uint16) {
	for _, rule := range rules[policy.Port] {
		port, err := strconv.ParseUint(rule.path, 10, 16)
		if err != nil {
			r.fail(&refusal{"the rule for port " + strconv.QuoteToASCII(rule.path) + " names no port", "take it back; nd7 rules lists it"})
		}
		all = append(all, uint16(port))
	}
	slices.Sort(all)
	return all
}
