package supervisor

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"nd7/helper/api"
	"nd7/helper/store"
	"nd7/sandbox/internal/interlink"
	"nd7/sandbox/internal/proxy"
	"nd7/sandbox/policy"
)

// An inspector sends the connections whose requests matter to the interceptor,
// and answers for each request (admit.go). A session with no secret, and no rule
// for a method or a path, never starts one.
type inspector struct {
	session *session
	trust   *trust
	proxy   atomic.Pointer[proxy.Proxy] // of the present launch

	startMu sync.Mutex // guards the next three, and is held while the interceptor is called
	child   *interceptor
	signed  []policy.Rule // the hosts that its CAs have
	closed  bool

	mu           sync.Mutex        // guards the rest
	placeholders map[string]string // by the secret's name
	named        []store.Secret    // each value that the session has had, which its hosts may still echo
	proxyURL     string
	launched     map[string]string // the variables that nd7 set for the present launch
	streams      map[uint64]*inspected
	pending      map[uint64]api.HTTPBody // requests that have no answer yet
	last         uint64                  // the number of a stream or a request
}

func newInspector(s *session) *inspector {
	return &inspector{
		session: s, trust: newTrust(s.dir),
		placeholders: map[string]string{}, streams: map[uint64]*inspected{}, pending: map[uint64]api.HTTPBody{},
	}
}

// hosts returns those for which the rules, as they stand, need a CA.
func (in *inspector) hosts() (hosts []policy.Rule) {
	for _, secret := range in.session.rules.Secrets() {
		hosts = append(hosts, secret.Hosts()...)
	}
	for _, e := range in.session.rules.Policy().Entries {
		if e.Rule.Kind == policy.Host && e.Rule.Narrowed() {
			hosts = append(hosts, policy.Rule{Effect: policy.Allow, Kind: policy.Host, Target: e.Rule.Target})
		}
	}
	return hosts
}

// prepare is for the start, when the user is there to hear that a value is out of reach.
func (in *inspector) prepare() error {
	s := in.session
	if err := in.update(); err != nil {
		return err
	}
	for _, secret := range s.rules.Secrets() {
		named := in.name(secret)
		named.Ask = term.IsTerminal(int(os.Stdin.Fd()))
		err := in.withChild(func(child *interceptor) error {
			_, err := interlink.Load.Call(child.control, named)
			return err
		})
		if err == nil {
			continue
		}
		err = api.Failf(api.HintOf(err), "cannot read the secret %s: %v", secret.Name, err)
		if slices.ContainsFunc(s.opts.Rules, func(r policy.Rule) bool { return r.Kind == policy.Secret && r.Target == secret.Name }) {
			return err
		}
		s.Notice(err.Error() + "; each use will try again")
	}
	return nil
}

// update has the session trust a CA for each host that now needs one.
func (in *inspector) update() error {
	hosts := in.hosts()
	if len(hosts) == 0 {
		return nil
	}
	return in.withChild(func(child *interceptor) error {
		if hosts = slices.DeleteFunc(hosts, func(r policy.Rule) bool { return slices.Contains(in.signed, r) }); len(hosts) == 0 {
			return nil
		}
		ca, err := interlink.Sign.Call(child.control, hosts)
		if err == nil {
			err = in.trust.add(ca, in.session.seesAsWeDo)
		}
		if err != nil {
			return api.Failf("check that the disk has room", "making the session's CA: %v", err)
		}
		in.signed = append(in.signed, hosts...)
		return nil
	})
}

// withChild starts the interceptor if it is not running. A new one has none of the old one's CAs.
func (in *inspector) withChild(use func(*interceptor) error) (err error) {
	in.startMu.Lock()
	defer in.startMu.Unlock()
	if in.closed {
		return net.ErrClosed
	}
	if in.child == nil || in.child.gone() {
		in.child.stop()
		if in.child, err = in.startInterceptor(); err != nil {
			return api.Failf("install nd7's programs together, as 'go install ./cmd/...' does", "starting nd7-helper to inspect requests: %v", err)
		}
		in.signed = nil
	}
	return use(in.child)
}

// name gives a secret its placeholder, the first time that it is needed.
func (in *inspector) name(secret store.Secret) interlink.Secret {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.placeholders[secret.Name] == "" {
		random := make([]byte, interlink.PlaceholderDigits/2)
		rand.Read(random)
		in.placeholders[secret.Name] = interlink.PlaceholderPrefix + hex.EncodeToString(random)
	}
	if !slices.ContainsFunc(in.named, func(s store.Secret) bool { return s.Item == secret.Item }) {
		in.named = append(in.named, secret)
	}
	return interlink.Secret{Item: secret.Item, Placeholder: in.placeholders[secret.Name]}
}

// knownTo returns the secrets that a host may have been sent, granted still or not.
func (in *inspector) knownTo(host policy.Query) (known []interlink.Secret) {
	for _, secret := range in.session.rules.Secrets() {
		in.name(secret)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, secret := range in.named {
		if secret.Serves(host) {
			known = append(known, interlink.Secret{Item: secret.Item, Placeholder: in.placeholders[secret.Name]})
		}
	}
	return known
}

// standsIn reports whether the variable of that name holds a placeholder.
func (in *inspector) standsIn(name string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.placeholders[name] != ""
}

// attach takes on a new launch, and adds to the variables that nd7 sets for it.
func (in *inspector) attach(p *proxy.Proxy, proxyURL string, set map[string]string) {
	p.Inspector = in
	in.proxy.Store(p)
	in.mu.Lock()
	in.proxyURL, in.launched = proxyURL, nil
	in.mu.Unlock()
	if !in.session.expectsHooks() {
		maps.Copy(set, in.trust.standing())
	}
	maps.Copy(set, in.variables(func(name string) string { return cmp.Or(set[name], os.Getenv(name)) }))
	in.mu.Lock()
	defer in.mu.Unlock()
	in.launched = maps.Clone(set)
}

// late returns the variables that the rules have come to need since the launch.
func (in *inspector) late() (pairs []string) {
	in.mu.Lock()
	launched := in.launched
	in.mu.Unlock()
	for name, value := range in.variables(func(name string) string { return cmp.Or(launched[name], os.Getenv(name)) }) {
		if launched[name] != value {
			pairs = append(pairs, name+"="+value)
		}
	}
	slices.Sort(pairs)
	return pairs
}

// applies says when programs get what a new rule needs of their environment.
func (in *inspector) applies(r policy.Rule) (api.Applies, []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case r.Kind == policy.Secret && (r.Effect == policy.Deny || in.launched[r.Target] != "" && in.launched[r.Target] == in.placeholders[r.Target]),
		r.Kind != policy.Secret && (!r.Narrowed() || in.launched[baseVariable] != ""):
		return api.Now, nil
	case in.session.expectsHooks():
		return api.NextCommand, nil
	case r.Kind != policy.Secret && in.launched[bundleVariable] != "":
		return api.Now, []string{"Programs that do not read " + bundleVariable + ", such as git and Node, trust the session's CA only if the rule is there at the start."}
	}
	return api.AtRestart, nil
}

// close records the requests that were under way, and ends the interceptor.
func (in *inspector) close() {
	// An answer may reach its client, and the program end, before its status is reported.
	for start := time.Now(); in.awaitsAnswers() && time.Since(start) < time.Second; {
		time.Sleep(time.Millisecond)
	}
	in.session.connections.await() // it has their counts
	in.startMu.Lock()
	in.closed = true
	in.child.stop()
	in.startMu.Unlock()
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(in.pending)) {
		record(in.session.recorder, api.SourceProxy, api.KindHTTP, in.pending[number])
	}
	clear(in.pending)
}

func (in *inspector) awaitsAnswers() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.pending) > 0
}
