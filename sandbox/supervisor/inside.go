package supervisor

import (
	"context"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/sandbox/agents"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// The session socket's callers are the agent's, so what they can tie up is bounded.
const (
	maxCallers = 256
	// A caller that sends more than largeCall waits for one of maxLargeCalls turns.
	largeCall     = 1 << 20
	maxLargeCalls = 2
	maxOpenTools  = 64
)

func (s *session) serveInside(l net.Listener) {
	mux := s.explainingMux()
	api.Hook.Handle(mux, s.hook)
	api.Command.Handle(mux, s.command)
	api.Ask.Handle(mux, s.ask)
	callers, turns := make(chan struct{}, maxCallers), make(chan struct{}, maxLargeCalls)
	accept(l, func(c net.Conn) {
		callers <- struct{}{}
		go func() {
			mux.Serve(context.Background(), api.NewConn(&meteredConn{Conn: c, turns: turns, closed: make(chan struct{})}))
			<-callers
		}()
	})
}

// A meteredConn keeps callers from each holding a large message in memory at once.
type meteredConn struct {
	net.Conn
	turns   chan struct{}
	closed  chan struct{}
	closing sync.Once
	read    int
}

func (c *meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.read += n; c.read > largeCall && c.read-n <= largeCall {
		select {
		case <-c.closed:
		case c.turns <- struct{}{}:
			go func() {
				select {
				case <-c.closed:
				case <-time.After(time.Minute):
					c.Close()
				}
				<-c.turns
			}()
		}
	}
	return n, err
}

func (c *meteredConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// hook records a payload as the agent's claim, whatever it says of itself.
func (s *session) hook(_ context.Context, call api.HookCall) (reply api.HookReply, err error) {
	defer s.recorder.flush()
	if size := max(call.Dropped, int64(len(call.Payload))); size > chain.MaxPayload {
		source, err := agents.Source(call.Agent)
		if err == nil {
			record(s.recorder, source, chain.KindGap, api.TooLarge(size))
		}
		return reply, err
	}
	h, err := agents.ParseHook(call.Agent, call.Payload)
	if err != nil {
		return reply, err
	}
	if h.Kind == chain.KindToolResult { // its denials belong before it
		s.sandbox.Flush()
		s.checkToolPath(h.Tool)
	}
	s.follow(h)
	s.recorder.add(h.Source, h.Kind, call.Payload)
	switch {
	case h.Kind == chain.KindSessionStart:
		reply.Output = h.Note("This session runs in the nd7 sandbox. The project and $TMPDIR (" + s.dir + "/tmp) are writable; /tmp itself is not.")
	case h.Speaks():
		if note := s.denials.note(); note != "" {
			reply.Output = h.Note(note)
		}
	}
	return reply, nil
}

// checkToolPath catches a file tool that gave up on a hidden file without opening it.
func (s *session) checkToolPath(tool *api.ToolCall) {
	if tool.Name == "Bash" || !filepath.IsAbs(tool.Summary) {
		return
	}
	q := policy.Query{Kind: policy.Read, Target: realpath.Of(tool.Summary)}
	if d := s.rules.Decide(q); !d.Allowed && realpath.Exists(q.Target) && !s.denials.untold(q.Target) {
		s.Denied(backend.Denial{Query: q, Decision: d, Op: "open", Source: api.SourceToolPath})
	}
}

// follow keeps track of what the agent says that it is doing.
func (s *session) follow(h agents.Hook) {
	s.mu.Lock()
	switch h.Kind {
	case chain.KindToolCall:
		s.tools = append(s.tools[max(0, len(s.tools)+1-maxOpenTools):], h.Tool)
	case chain.KindToolResult:
		s.tools = slices.DeleteFunc(slices.Clone(s.tools), func(t *api.ToolCall) bool { return t.ID == h.Tool.ID })
	case chain.KindTurnEnd, chain.KindPrompt: // a call that was refused or interrupted has no result
		s.tools = nil
	}
	if h.Kind == chain.KindToolCall || h.Kind == chain.KindPrompt {
		s.info.Active = time.Now().UnixNano()
	}
	if h.Activity != "" {
		s.info.State = h.Activity
	}
	s.mu.Unlock()
	s.recorder.update()
}

func (s *session) command(_ context.Context, body api.CommandBody) (api.None, error) {
	body.Tool = s.tool()
	record(s.recorder, api.SourceExec, chain.KindCommand, body)
	return api.None{}, nil
}
