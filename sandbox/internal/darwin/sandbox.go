// Package darwin is the macOS back end: how a session is started under Seatbelt,
// and how its denials come to be seen. It is portable but for a few lines, so
// that tests on Linux can run all of it against stand-ins for Apple's programs.
//
// A profile cannot be changed or nested. So the agent gets one at its start, and
// each command that it starts through nd7-exec leaves that profile and gets a
// new one, from the rules of that moment.
package darwin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/internal/seatbelt"
	"nd7/sandbox/policy"
)

// A Sandbox is the supervisor's side of one session.
type Sandbox struct {
	proxy    net.Listener
	password string
	exec     string       // the real path of nd7-exec
	signed   <-chan error // whether that is fit to leave a profile
	changes  chan syscall.WaitStatus
	family   family
	made     madeRepos
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	closing  sync.Once
	held     sync.Map    // has as keys the ports that were seen held from outside
	usesExec atomic.Bool // a command has come through nd7-exec

	surveying sync.Mutex       // orders surveys, and guards commands and what the reaper is told
	commands  map[process]bool // the program's children whose end is watched

	// Set by Start.
	spec     backend.Spec
	starting *policy.Policy // the rules that the agent's own profile has
	session  net.Listener
	terminal string
	program  int
	reaper   *reaper
	mixed    *mixedWatch
	carried  *carriedWatch
	others   []policy.Guard // other runs' files in the agent's private folders
}

// New opens the proxy's port, and has nd7-exec checked while the caller loads the rules.
func New() (*Sandbox, error) {
	file, err := paths.Binary("nd7-exec")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{password: rand.Text(), exec: realpath.Of(file), changes: make(chan syscall.WaitStatus)}
	if s.proxy, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
		return nil, fmt.Errorf("opening the session's proxy: %w", err)
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	signed := make(chan error, 1)
	go func() { signed <- checkSignature(s.ctx, s.exec) }()
	s.signed = signed
	return s, nil
}

// Environment implements backend.Sandbox. Every program on the machine shares the loopback, so the proxy has a password.
func (s *Sandbox) Environment(sessionDir string) (proxyURL, pathPrefix string) {
	return "http://nd7:" + s.password + "@" + s.proxy.Addr().String(), shimDir(sessionDir)
}

func (s *Sandbox) proxyPort() uint16 { return s.proxy.Addr().(*net.TCPAddr).AddrPort().Port() }

// Start implements backend.Sandbox.
func (s *Sandbox) Start(spec backend.Spec) (l backend.Listeners, err error) {
	s.spec, s.starting, spec.Proxy.Password = spec, spec.Rules.Policy(), s.password
	s.terminal, s.others = terminalName(), othersSnapshots(spec.Rules.Setup().Private)
	if err := errors.Join(s.listen(), writeShims(spec.SessionDir, spec.Rules.Home())); err != nil {
		return l, err
	}
	profile, err := s.render(seatbelt.Agent)
	if err != nil {
		return l, err
	}
	if err := <-s.signed; err != nil {
		return l, err
	}
	if s.mixed, err = watchMixed(s.ctx, spec); err != nil {
		return l, err
	}
	if s.reaper, err = startReaper(); err != nil {
		return l, err
	}
	s.carried = watchCarried(s.ctx, spec, &s.made)
	go s.followLog()
	spec.Ready()
	if s.program, err = launch(profile, spec); err != nil {
		return l, err
	}
	s.family.found(s.program)
	s.survey()
	go s.wait()
	go s.keepSurveying()
	return backend.Listeners{Session: s.session, Proxy: s.proxy}, nil
}

// listen opens the session socket where no session can write, under the pid by
// which nd7-exec looks for it.
func (s *Sandbox) listen() (err error) {
	socket, link := paths.SocketOfSupervisor(os.Getpid()), paths.SocketOfSession(filepath.Base(s.spec.SessionDir))
	os.Remove(socket) // a dead process had this pid
	os.Remove(link)
	if s.session, err = net.Listen("unix", socket); err != nil {
		return fmt.Errorf("opening the session socket: %w", err)
	}
	return os.Symlink(socket, link)
}

// render makes a profile from the rules, and the services outside, of this moment.
func (s *Sandbox) render(profile func(seatbelt.Spec) (seatbelt.Profile, error)) (seatbelt.Profile, error) {
	made := s.made.standing(s.spec.Rules)
	spec := specFor(s.spec.Rules, s.spec.SessionDir, s.exec)
	guarded := *spec.Policy
	guarded.Guards = slices.Concat(guarded.Guards, s.others)
	spec.Policy, spec.Repos = &guarded, append(spec.Repos, made...)
	spec.SessionSocket, spec.Terminal = paths.SocketOfSupervisor(os.Getpid()), s.terminal
	spec.ProxyPort = s.proxyPort()
	services, err := listServices(s.ctx, spec.ProxyPort)
	if err != nil {
		return seatbelt.Profile{}, err
	}
	s.survey()                   // after the listing, so that it knows each process in that
	sockets := map[string]bool{} // each connection to one has a row too
	for _, service := range services {
		switch {
		case s.family.has(service.pid) || service.port == spec.ProxyPort:
		case service.port != 0:
			spec.OutsidePorts = append(spec.OutsidePorts, service.port)
			s.held.Store(service.port, true)
		default:
			sockets[service.socket] = true
		}
	}
	spec.OutsideSockets = inProject(s.spec, sockets)
	return profile(spec)
}

// Routes implements backend.Sandbox. No call widens anything: a profile is
// no secret, and git's files change under the same checks as on Linux.
func (s *Sandbox) Routes(mux api.Mux) {
	api.Confine.Handle(mux, func(context.Context, api.None) (api.Confinement, error) {
		s.usesExec.Store(true)
		profile, err := s.render(seatbelt.Command)
		return api.Confinement{Args: profile.Args()}, err
	})
	api.SaveGitConfig.Handle(mux, func(_ context.Context, c api.ConfigChange) (api.None, error) {
		return api.None{}, saveGitConfig(s.spec, &s.made, c)
	})
	api.ChangeGitEntry.Handle(mux, func(_ context.Context, c api.EntryChange) (api.None, error) {
		return api.None{}, changeGitEntry(s.spec, &s.made, c)
	})
}

// Apply implements backend.Sandbox.
func (s *Sandbox) Apply(kind policy.Kind) (api.Applies, error) {
	switch {
	case live(kind):
		return api.Now, nil
	case !s.spec.UsesExec && !s.usesExec.Load():
		return api.AtRestart, nil
	}
	return api.NextCommand, nil
}

// live reports whether the supervisor asks the rules of a kind each time. All others are in the profiles.
func live(kind policy.Kind) bool {
	return kind == policy.Host || kind == policy.Open || kind == policy.Secret
}

// Stale implements backend.Sandbox.
func (s *Sandbox) Stale(q policy.Query) bool {
	if q.Kind == policy.Write {
		q.Repos = s.spec.Rules.KnownRepos()
	}
	return !live(q.Kind) && !s.starting.Decide(q).Allowed && s.spec.Rules.Decide(q).Allowed
}

// SeesAll implements backend.Sandbox. The kernel's log is for admins only, and loses lines.
func (s *Sandbox) SeesAll() bool { return false }

// Flush implements backend.Sandbox.
func (s *Sandbox) Flush() {
	s.mixed.check(false)
	s.carried.lookSoon()
}

// Via implements backend.Sandbox. Nothing cheap names the process at a TCP port.
func (s *Sandbox) Via(netip.AddrPort) string { return "" }

// Close implements backend.Sandbox.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		s.cancel()
		s.family.kill()
		s.reaper.dismiss()
		s.mixed.check(true)
		s.carried.look()
		s.proxy.Close()
		if s.session != nil {
			s.session.Close()
		}
	})
}

// Serves implements backend.Sandbox.
func (s *Sandbox) Serves(port uint16) bool {
	services, _ := listServices(s.ctx, s.proxyPort()) // with no list, it serves none
	services = slices.DeleteFunc(services, func(other service) bool { return other.port != port })
	s.survey()
	return len(services) > 0 && !slices.ContainsFunc(services, func(other service) bool { return !s.family.has(other.pid) })
}
