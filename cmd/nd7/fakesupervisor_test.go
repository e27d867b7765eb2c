package main

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// A fakeSupervisor is a session with real rules and a real helper, but no sandbox.
type fakeSupervisor struct {
	home     scratchHome
	id       string
	rules    *rules.Set
	listener net.Listener
	stop     context.CancelFunc

	mu      sync.Mutex // guards counter, and keeps events in its order
	counter uint64
}

func fakeSession(home scratchHome, id, project string) (s *fakeSupervisor, err error) {
	s = &fakeSupervisor{home: home, id: id}
	if err := errors.Join(os.MkdirAll(project, 0o755), home.nd7("helper", "start")); err != nil {
		return nil, err
	}
	if s.rules, err = rules.Load(rules.Options{Dirs: home.Dirs, Project: project}); err != nil {
		return nil, err
	}
	err = paths.WithSocket(home.SupervisorSocket(id), func(name string) (err error) {
		s.listener, err = net.Listen("unix", name)
		return err
	})
	if err != nil {
		return nil, err
	}
	// A supervisor that is killed leaves its socket.
	s.listener.(*net.UnixListener).SetUnlinkOnClose(false)
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	go s.serve(ctx)
	return s, fakeEvent(s, api.SourceControl, chain.KindSessionStart, api.StartBody{
		Agent: "claude", Command: []string{"claude"}, Project: s.rules.Root(), Key: s.rules.Key(),
	})
}

func (s *fakeSupervisor) serve(ctx context.Context) {
	mux := api.Mux{}
	api.Rules.Handle(mux, func(context.Context, api.SessionRef) ([]api.RuleInForce, error) { return s.rules.List(), nil })
	api.Why.Handle(mux, func(_ context.Context, q api.Question) (api.Explanation, error) { return s.rules.Explain(q.Rule), nil })
	api.Change.Handle(mux, func(_ context.Context, c api.RuleChange) (api.Changed, error) {
		done, err := s.rules.Apply(c)
		if err != nil || c.Rule.Effect != policy.Allow {
			return done, err
		}
		return done, fakeEvent(s, api.SourceUser, chain.KindGrant, api.RuleBody{Rule: c.Rule, Scope: c.Scope, By: c.By, Request: c.Request})
	})
	api.Terminate.Handle(mux, func(context.Context, api.None) (api.None, error) {
		return api.None{}, fakeEvent(s, api.SourceSupervisor, chain.KindSessionEnd, api.EndBody{Reason: api.EndStopped, Status: new(143)})
	})
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		go mux.Serve(ctx, api.NewConn(conn))
	}
}

func (s *fakeSupervisor) kill() {
	s.listener.Close()
	s.stop()
}

// refuse records a denial of what the rules deny.
func (s *fakeSupervisor) refuse(kind policy.Kind, target, reason string) error {
	q := policy.Rule{Kind: kind, Target: target}.Query()
	d := s.rules.Decide(q)
	if d.Allowed {
		return errors.New("it is allowed")
	}
	return fakeEvent(s, api.SourceBroker, chain.KindDenial, api.DenialBody{
		Kind: kind, Target: target, Class: d.Class, Why: d.Why, Who: "claude, via npm", Count: 1, Reason: reason,
		Tool: &api.ToolCall{Name: "Bash", Summary: "npm install"}, Choices: s.rules.Offer(q, d),
	})
}

func fakeEvent[Body any](s *fakeSupervisor, source, kind string, body Body) error {
	data, err := api.Marshal(body)
	if err != nil {
		return err
	}
	helper, err := client.Dial(context.Background(), s.home.Dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counter++
	event := api.Event{Counter: s.counter, TS: time.Now().UnixNano(), Source: source, Kind: kind, Body: data}
	return helper.Record(context.Background(), api.Batch{Session: s.id, Sender: s.id, Events: []api.Event{event}})
}

// killHelper returns once the helper has died without a word.
func (h scratchHome) killHelper() error {
	helper, err := client.Dial(context.Background(), h.Dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	status, err := helper.Status(context.Background())
	if err != nil {
		return err
	}
	if err := syscall.Kill(status.PID, syscall.SIGKILL); err != nil {
		return err
	}
	if !holdsSoon(func() bool {
		now, err := helper.Status(context.Background())
		return err != nil || now.PID != status.PID
	}) {
		return errors.New("the helper lives on")
	}
	return nil
}
