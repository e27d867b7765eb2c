package sbeval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A matcher sees a request whose path is already folded.
type matcher func(*Request) bool

func anyOf(all []matcher) matcher {
	return func(r *Request) bool {
		return slices.ContainsFunc(all, func(m matcher) bool { return m(r) })
	}
}

func allOf(all []matcher) matcher {
	return func(r *Request) bool {
		return !slices.ContainsFunc(all, func(m matcher) bool { return !m(r) })
	}
}

func (p *parser) combine(filters []node, join func([]matcher) matcher) (matcher, error) {
	return each(filters, p.filter, join)
}

func each(nodes []node, compile func(node) (matcher, error), join func([]matcher) matcher) (matcher, error) {
	all := make([]matcher, len(nodes))
	for i, n := range nodes {
		var err error
		if all[i], err = compile(n); err != nil {
			return nil, err
		}
	}
	return join(all), nil
}

func (p *parser) filter(n node) (matcher, error) {
	name := n.head()
	if name == "" || len(n.items) < 2 {
		return nil, n.fail(fmt.Sprintf("expected a filter and its argument, not %q", name+n.text))
	}
	args := n.items[1:]
	switch name {
	case "require-all":
		return p.combine(args, allOf)
	case "require-any":
		return p.combine(args, anyOf)
	case "require-not":
		if len(args) != 1 {
			return nil, n.fail("require-not takes one filter")
		}
		defer func(was bool) { p.negated = was }(p.negated)
		p.negated = true
		m, err := p.filter(args[0])
		return func(r *Request) bool { return !m(r) }, err
	case "remote", "local":
		p.filters++
		if err := p.applies(n, onAddress); err != nil {
			return nil, err
		}
		return p.endpoint(n)
	}
	on, compile := p.primitive(name)
	if compile == nil {
		return nil, n.fail(fmt.Sprintf("unknown filter %q", name))
	}
	if err := p.applies(n, on); err != nil {
		return nil, err
	}
	p.filters += len(args)
	return each(args, compile, anyOf)
}

func (p *parser) applies(filter node, on subject) error {
	for _, name := range p.operations {
		if operations[name].subjects&on != on {
			return filter.fail("filter " + filter.head() + " does not apply to " + name)
		}
	}
	return nil
}

// nameFilters test Request.Name. Each has a -prefix and a -regex form too.
var nameFilters = map[string]subject{
	"global-name": onMachName, "xpc-service-name": onMachName, "sysctl-name": onSysctl, "ipc-posix-name": onIPCName,
	"iokit-user-client-class": onIOKit, "iokit-registry-entry-class": onIOKit, "preference-domain": onPreference,
}

// The numbers are Darwin's, on whichever system the test runs.
var (
	socketDomains   = map[string]uint64{"AF_UNIX": 1, "AF_INET": 2, "AF_ROUTE": 17, "AF_INET6": 30, "AF_SYSTEM": 32}
	fcntlCommands   = map[string]uint64{"F_MAKECOMPRESSED": 80, "F_TRANSFEREXTENTS": 110}
	ioctlCommands   = map[string]uint64{"TIOCSTI": TIOCSTI}
	socketProtocols = map[string]uint64{"SYSPROTO_CONTROL": 2}
)

// primitive returns what a filter tests and how to compile each of its arguments.
func (p *parser) primitive(name string) (subject, func(node) (matcher, error)) {
	switch name {
	case "literal", "path", "path-literal":
		return onPath, p.textual(pathIs)
	case "subpath":
		return onPath, p.textual(pathUnder)
	case "prefix", "path-prefix":
		return onPath, p.textual(pathStarts)
	case "regex", "path-regex":
		return onPath, p.textual(pathLike)
	case "extension":
		return 0, p.textual(func(class string) (matcher, error) {
			return func(r *Request) bool { return slices.Contains(r.Extensions, class) }, nil
		})
	case "vnode-type":
		return onVnode, vnodeType
	case "target":
		return onTarget, target
	case "socket-domain":
		return onSocket, numeric(socketDomains, func(r *Request) uint64 { return socketDomains[r.Domain] })
	case "socket-protocol":
		return onSocket, numeric(socketProtocols, func(r *Request) uint64 { return r.SocketProtocol })
	case "fcntl-command":
		return onFcntl, numeric(fcntlCommands, func(r *Request) uint64 { return r.Command })
	case "ioctl-command":
		return onIoctl, numeric(ioctlCommands, func(r *Request) uint64 { return r.Command })
	}
	for _, form := range []string{"", "-prefix", "-regex"} {
		if base, found := strings.CutSuffix(name, form); found && nameFilters[base] != 0 {
			return nameFilters[base], p.textual(func(s string) (matcher, error) {
				m, err := nameMatcher(form, s)
				return func(r *Request) bool { return r.XPC == (base == "xpc-service-name") && m(r) }, err
			})
		}
	}
	return 0, nil
}

func (p *parser) textual(compile func(string) (matcher, error)) func(node) (matcher, error) {
	return func(n node) (matcher, error) {
		s, err := p.value(n)
		if err != nil {
			return nil, err
		}
		p.text += len(s)
		m, err := compile(s)
		if err != nil {
			return nil, n.fail(fmt.Sprintf("%q: %v", s, err))
		}
		return m, nil
	}
}

func nameMatcher(form, s string) (matcher, error) {
	switch form {
	case "-prefix":
		return func(r *Request) bool { return strings.HasPrefix(r.Name, s) }, nil
	case "-regex":
		matches, err := compileRegex("s", s)
		return func(r *Request) bool { return matches(r.Name) }, err
	}
	return func(r *Request) bool { return r.Name == s }, nil
}

func numeric(names map[string]uint64, field func(*Request) uint64) func(node) (matcher, error) {
	return func(n node) (matcher, error) {
		want, named := names[n.symbol()]
		if !named {
			digits, base := n.symbol(), 10
			if hex, isHex := strings.CutPrefix(digits, "#x"); isHex {
				digits, base = hex, 16
			}
			var err error
			if want, err = strconv.ParseUint(digits, base, 32); err != nil {
				return nil, n.fail(fmt.Sprintf("unknown constant %q", n.text))
			}
		}
		return func(r *Request) bool { return field(r) == want }, nil
	}
}

func vnodeType(n node) (matcher, error) {
	want := Vnode(n.symbol())
	if !slices.Contains(vnodes, want) {
		return nil, n.fail(fmt.Sprintf("unknown vnode type %q", n.text))
	}
	return func(r *Request) bool { return r.Vnode == want }, nil
}

var targets = map[string][]Target{
	"self":         {Self},
	"same-sandbox": {Self, SameSandbox, Child},
	"children":     {Child, UnconfinedChild},
	"others":       {SameSandbox, Child, UnconfinedChild, Outside},
}

func target(n node) (matcher, error) {
	covered := targets[n.symbol()]
	if covered == nil {
		return nil, n.fail(fmt.Sprintf("unknown target %q", n.text))
	}
	return func(r *Request) bool { return slices.Contains(covered, r.Target) }, nil
}
