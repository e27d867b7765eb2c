package supervisor

import (
	"context"
	"net/netip"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/policy"
)

// A gate answers the proxy from the session's rules.
type gate struct{ *launch }

func (g gate) Allowed(q policy.Query) policy.Decision { return g.rules.Decide(q) }

func (g gate) Admit(ctx context.Context, q policy.Query, client netip.AddrPort) policy.Decision {
	d := g.rules.Decide(q)
	if d.Allowed {
		return d
	}
	return g.hold(ctx, backend.Denial{Query: q, Decision: d, Op: "connect", Source: api.SourceProxy, Via: g.sandbox.Via(client)})
}

func (g gate) Refused(q policy.Query, why string, grantable bool) {
	d := policy.Decision{Class: policy.Default, Entry: policy.Entry{From: policy.FromDefault, Why: why}}
	g.Denied(backend.Denial{Query: q, Decision: d, Op: "connect", Source: api.SourceProxy, Final: !grantable})
}

func (g gate) Connected(q policy.Query, address string) {
	record(g.recorder, api.SourceProxy, api.KindConnect, api.ConnectBody{Kind: q.Kind, Target: q.Rule().Target, Address: address, Tool: g.tool()})
}
