package supervisor

import (
	"cmp"
	"maps"
	"net"
	"slices"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/store"
	"nd7/sandbox/internal/interlink"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// maxPassed is how many requests of one connection are kept to be decided again.
// One that has had more is cut when the rules for any host or secret get narrower.
const maxPassed = 256

// An inspected connection is a client's, to the interceptor.
type inspected struct {
	*net.UnixConn
	inspector *inspector
	id        uint64
	host      policy.Query

	// The inspector's mu guards the rest.
	passed map[spending]int // how many times
	// unlisted is set once passed is full, to the rules under which the others passed.
	unlisted *rules.Reach
}

// A spending is an act with a secret, or with none.
type spending struct {
	interlink.Act
	secret string
}

// Wants implements proxy.Inspector.
func (in *inspector) Wants(q policy.Query) bool {
	rules := in.session.rules
	return q.Kind == policy.Host && (rules.Policy().Inspects(q) || slices.ContainsFunc(rules.Secrets(), func(s store.Secret) bool { return s.Serves(q) }))
}

// Open implements proxy.Inspector.
func (in *inspector) Open(q policy.Query, secure bool) (net.Conn, func() bool, error) {
	c := &inspected{inspector: in, host: policy.Query{Kind: policy.Host, Target: q.Target, Port: q.Port}, passed: map[spending]int{}}
	err := in.update()
	if err == nil {
		err = in.withChild(func(child *interceptor) error {
			return paths.WithSocket(child.settings.StreamSocket, func(name string) (err error) {
				c.UnixConn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: name})
				return err
			})
		})
	}
	if err != nil {
		return nil, nil, err
	}
	in.mu.Lock()
	in.last++
	c.id, in.streams[in.last] = in.last, c
	in.mu.Unlock()
	line, err := api.Marshal(interlink.Stream{ID: c.id, Host: q.Target, Port: q.Port, Secure: secure})
	if err == nil {
		_, err = c.Write(append(line, '\n'))
	}
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	return c, c.stillAllowed, nil
}

// Uncounted implements proxy.Inspector.
func (in *inspector) Uncounted(q policy.Query) {
	in.session.Lost("the bytes of a connection to " + q.Rule().Target + " were not counted, since the process that inspected it has ended")
}

func (c *inspected) Close() error {
	c.inspector.mu.Lock()
	delete(c.inspector.streams, c.id)
	c.inspector.mu.Unlock()
	return c.UnixConn.Close()
}

// stillAllowed is for what lasts, such as a download or a WebSocket.
func (c *inspected) stillAllowed() bool {
	c.inspector.mu.Lock()
	passed, before, now := slices.Collect(maps.Keys(c.passed)), c.unlisted, c.inspector.session.rules.Reach()
	if before != nil {
		c.unlisted = now
	}
	c.inspector.mu.Unlock()
	return (before == nil || now.Includes(before)) && !slices.ContainsFunc(passed, func(sp spending) bool {
		_, d := c.decide(sp)
		return !d.Decision.Allowed
	})
}

// list notes a request for stillAllowed. undo leaves any earlier one like it listed.
func (c *inspected) list(sp spending) (undo func()) {
	in := c.inspector
	in.mu.Lock()
	defer in.mu.Unlock()
	if c.passed[sp] == 0 && len(c.passed) >= maxPassed {
		c.unlisted = cmp.Or(c.unlisted, in.session.rules.Reach())
		return func() {}
	}
	c.passed[sp]++
	return func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		if c.passed[sp]--; c.passed[sp] == 0 {
			delete(c.passed, sp)
		}
	}
}
