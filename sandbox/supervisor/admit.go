package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/helper/store"
	"nd7/sandbox/internal/backend"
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

func (c *inspected) decide(sp spending) (store.Secret, backend.Denial) {
	rules, q := c.inspector.session.rules, c.host
	if q.Method, q.Path = sp.Method, sp.Path; sp.secret == "" {
		return store.Secret{}, backend.Denial{Query: q, Decision: rules.Decide(q), Op: "request", Source: api.SourceProxy}
	}
	spent := rules.Spend(sp.secret, q)
	return spent.Secret, backend.Denial{Query: spent.Query, Decision: spent.Decision, Final: spent.Final, Op: "request", Source: api.SourceProxy}
}

// acts returns what must be allowed. A GraphQL request goes by its operations,
// unless the POST is decided whole and none of them is refused.
func (c *inspected) acts(r interlink.Request, secret string) []interlink.Act {
	if len(r.Operations) == 0 {
		return r.Acts
	}
	refused := func(act interlink.Act) bool {
		_, d := c.decide(spending{act, secret})
		return c.inspector.session.rules.Policy().Refuses(d.Query)
	}
	_, post := c.decide(spending{r.Acts[0], secret})
	switch {
	case post.Decision.Allowed:
		return slices.Concat(r.Acts, slices.DeleteFunc(slices.Clone(r.Operations), func(act interlink.Act) bool { return !refused(act) }))
	case post.Decision.Class != policy.Default || r.Operations[0].Path == "":
		return r.Acts
	}
	return slices.Concat(r.Operations, r.Acts[1:])
}

// pass decides a request, with one secret or none. While someone is there to
// answer, it holds one that is denied.
func (c *inspected) pass(ctx context.Context, r interlink.Request, name string) (secret store.Secret, refusal string) {
	in := c.inspector
	for _, act := range c.acts(r, name) {
		sp := spending{act, name}
		_, d := c.decide(sp)
		if !d.Decision.Allowed {
			if r.Ambiguity != "" && !d.Decision.From.IsFixed() {
				d.Decision.Why = "its path is ambiguous: " + r.Ambiguity
			}
			in.session.hold(ctx, d)
		}
		// Listed first and decided second, so that no change of rules falls in between.
		unlist := c.list(sp)
		var now backend.Denial
		if secret, now = c.decide(sp); !now.Decision.Allowed {
			if unlist(); d.Decision.Allowed {
				d = now
			}
			return secret, c.refusal(r, d)
		}
	}
	return secret, ""
}

func (c *inspected) refusal(r interlink.Request, d backend.Denial) string {
	what, why := "the request", d.Decision.Why
	if d.Query.Kind == policy.Secret {
		what = "to spend " + d.Query.Target + " on the request"
	}
	if d.Decision.Class == policy.Refused && d.Decision.From.IsUser() && r.Ambiguity == "" {
		why = "the user has refused it"
	}
	text := fmt.Sprintf("nd7 refused %s for %s%s: %s.", what, c.host.Rule().Target, safetext.Short(r.RawPath, 200), safetext.Line(why))
	if choices := c.inspector.session.rules.Offer(d.Query, d.Decision); len(choices) > 0 && !d.Final {
		return text + "\nOnly the user can allow it. To ask them, run: nd7 ask " + api.Words(choices[0].Rule)
	}
	return text + "\nNo grant would allow it."
}

// forbid refuses what no rule could allow.
func (c *inspected) forbid(r interlink.Request, q policy.Query, why string) interlink.Verdict {
	d := backend.Denial{
		Query: q, Decision: policy.Decision{Class: policy.Default, Entry: policy.Entry{From: policy.FromDefault, Why: why}},
		Op: "request", Source: api.SourceProxy, Final: true,
	}
	c.inspector.session.Denied(d)
	return interlink.Verdict{Refusal: c.refusal(r, d)}
}

func (in *inspector) admit(ctx context.Context, r interlink.Request) (v interlink.Verdict, err error) {
	s := in.session
	in.mu.Lock()
	c, names := in.streams[r.Stream], []string{}
	for name, placeholder := range in.placeholders {
		if slices.Contains(r.Placeholders, placeholder) {
			names = append(names, name)
		}
	}
	in.mu.Unlock()
	switch slices.Sort(names); {
	case c == nil:
		return v, net.ErrClosed
	case r.Fault != "" || len(r.Acts) == 0:
		return c.forbid(r, c.host, r.Fault), nil
	case r.Plain && len(names) > 0:
		return c.forbid(r, policy.Query{Kind: policy.Secret, Target: names[0]}, "a secret never goes over plain HTTP"), nil
	}
	if _, v.Refusal = c.pass(ctx, r, ""); v.Refusal != "" {
		return v, nil
	}
	for _, name := range names {
		secret, refusal := c.pass(ctx, r, name)
		if refusal != "" {
			return interlink.Verdict{Refusal: refusal}, nil
		}
		v.Spend = append(v.Spend, in.name(secret))
	}
	v.Hide = slices.DeleteFunc(in.knownTo(c.host), func(secret interlink.Secret) bool { return slices.Contains(v.Spend, secret) })
	body := api.HTTPBody{Host: c.host.Rule().Target, Method: r.Acts[0].Method, Path: r.RawPath, Secrets: names, From: s.rules.OriginOf(c.host), Tool: s.tool()}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.last++
	v.Exchange, in.pending[in.last] = in.last, body
	return v, nil
}

func (in *inspector) answered(_ context.Context, a interlink.Answer) (api.None, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if body, ok := in.pending[a.Exchange]; ok {
		if body.Status = a.Status; a.Unsent {
			body.Secrets = nil
		}
		record(in.session.recorder, api.SourceProxy, api.KindHTTP, body)
		delete(in.pending, a.Exchange)
	}
	return api.None{}, nil
}
