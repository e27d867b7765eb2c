package intercept

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/internal/interlink"
)

// answerDelay is how long the report of an answer that has left waits for the next
// request to take it along, which spares a run of requests half of its calls.
const answerDelay = 2 * time.Millisecond

// reports are the answers that the supervisor has yet to hear of.
type reports struct {
	mu    sync.Mutex // guards the rest
	due   []interlink.Answer
	timer *time.Timer
}

func (r *reports) take() (due []interlink.Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
	}
	due, r.due, r.timer = r.due, nil, nil
	return due
}

// report has answers recorded. If that fails, the session's end records their requests.
func (in *interceptor) report(answers ...interlink.Answer) {
	if answers = append(in.reports.take(), answers...); len(answers) > 0 {
		_, _ = call(context.Background(), in, interlink.Answered, answers)
	}
}

func (in *interceptor) reportSoon(answers ...interlink.Answer) {
	r := &in.reports
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.due = append(r.due, answers...); r.timer == nil {
		r.timer = time.AfterFunc(answerDelay, func() { in.report() })
	}
}

func (in *interceptor) admit(ctx context.Context, req interlink.Request) (interlink.Verdict, error) {
	req.Answers = in.reports.take()
	verdict, err := call(ctx, in, interlink.Admit, req)
	if err != nil {
		in.reportSoon(req.Answers...) // which does no harm if they did arrive
	}
	return verdict, err
}

func dial(socket string) (conn *net.UnixConn, err error) {
	err = paths.WithSocket(socket, func(name string) (err error) {
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: name})
		return err
	})
	return conn, err
}

// call asks the supervisor, and hangs up if ctx ends first.
func call[Req, Reply any](ctx context.Context, in *interceptor, route api.Route[Req, Reply], req Req) (reply Reply, err error) {
	var c *api.Conn
	select {
	case c = <-in.calls:
	default:
		conn, err := dial(in.settings.CallSocket)
		if err != nil {
			return reply, fmt.Errorf("reaching nd7's supervisor: %w", err)
		}
		c = api.NewConn(conn)
	}
	stop := context.AfterFunc(ctx, func() { c.Close() })
	if reply, err = route.Call(c, req); stop() && err == nil {
		select {
		case in.calls <- c:
			return reply, nil
		default:
		}
	}
	c.Close()
	return reply, err
}
