package supervisor

import (
	"context"
	"fmt"
	"net"
	"slices"

	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/helper/store"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/interlink"
	"nd7/sandbox/policy"
)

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
	in.recordAnswers(r.Answers)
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

func (in *inspector) recordAnswers(answers []interlink.Answer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, a := range answers {
		if body, ok := in.pending[a.Exchange]; ok {
			if body.Status = a.Status; a.Unsent {
				body.Secrets = nil
			}
			record(in.session.recorder, api.SourceProxy, api.KindHTTP, body)
			delete(in.pending, a.Exchange)
		}
	}
}
