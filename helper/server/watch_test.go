package server_test

import (
	"context"
	"testing"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
)

// watch returns once the watcher has had its first state.
func (w *world) watch(opts api.WatchOptions) (until func(func(api.State) bool) api.State, leave func()) {
	ctx, leave := context.WithCancel(w.ctx)
	w.Cleanup(leave)
	states := make(chan api.State)
	go func() {
		defer close(states)
		_ = w.Watch(ctx, opts, func(s api.State) error {
			select {
			case states <- s:
			case <-ctx.Done():
			}
			return nil
		})
	}()
	last := <-states
	return func(holds func(api.State) bool) api.State {
		for !holds(last) {
			var open bool
			if last, open = <-states; !open {
				w.Fatal("the watch ended")
			}
		}
		return last
	}, leave
}

func (w *world) stuckWatcher() {
	conn := api.NewConn(ok(paths.Dial(w.dirs.ControlSocket())))
	w.Cleanup(func() { conn.Close() })
	ok(api.Watch.Open(conn, api.WatchOptions{}))
}

func isHeld(s api.State) bool { return len(s.Requests) == 1 && s.Requests[0].Held }

func (w *world) await(waiter api.Waiter) <-chan api.Outcome {
	outcome := make(chan api.Outcome, 1)
	go func() {
		o, _ := w.Await(w.ctx, waiter)
		outcome <- o
	}()
	return outcome
}

func TestAnswerReleasesEveryWaiter(t *testing.T) {
	for verdict, want := range map[api.Verdict]api.Result{api.Approve: api.Granted, api.Reject: api.Rejected, api.Mute: api.Rejected} {
		t.Run(string(verdict), func(t *testing.T) {
			w := newWorld(t)
			f := w.supervise("nd7-a", "/src/a/.git")
			until, _ := w.watch(api.WatchOptions{Answers: true})
			f.send(f.denial("/out/a"))
			waiter := api.Waiter{Session: "nd7-a", Rule: write("/out/a"), IfWatched: true}
			one, two := w.await(waiter), w.await(waiter)
			id := until(isHeld).Requests[0].ID
			ok(w.Answer(w.ctx, api.RequestAnswer{ID: id, Verdict: verdict}))
			for _, got := range []api.Outcome{<-one, <-two, <-w.await(waiter)} {
				if got.Result != want {
					t.Errorf("%+v", got)
				}
			}
			until(func(s api.State) bool { return len(s.Requests) == 0 })
		})
	}
}

func TestWaitsThatGoUnanswered(t *testing.T) {
	w := newWorld(t)
	f := w.supervise("nd7-a", "/src/a/.git")
	expect := func(when string, outcome <-chan api.Outcome) {
		if got := <-outcome; got.Result != api.Unanswered {
			t.Errorf("%s: %+v", when, got)
		}
	}
	asking := api.Waiter{Session: "nd7-a", Rule: write("/out/a")}
	held := api.Waiter{Session: "nd7-a", Rule: write("/out/a"), IfWatched: true}
	expect("with no request", w.await(asking))

	f.send(f.denial("/out/a"))
	until, _ := w.watch(api.WatchOptions{})
	expect("with no watcher that answers", w.await(held))

	_, leave := w.watch(api.WatchOptions{Answers: true})
	outcome := w.await(held)
	until(isHeld)
	leave()
	expect("when the watcher leaves", outcome)
	until(func(s api.State) bool { return !isHeld(s) })

	outcome = w.await(asking)
	until(isHeld)
	f.end(api.EndExit)
	expect("when the session ends", outcome)
}

func TestWatcherGetsTheLatestCount(t *testing.T) {
	w := newWorld(t)
	f := w.supervise("nd7-a", "/src/a/.git")
	until, _ := w.watch(api.WatchOptions{})
	for range 100 {
		f.send(f.denial("/out/a"))
	}
	until(func(s api.State) bool { return len(s.Requests) == 1 && s.Requests[0].Count == 100 })
}

func TestWhenASessionIsWaiting(t *testing.T) {
	w := newWorld(t)
	f := w.supervise("nd7-a", "/src/a/.git")
	until, _ := w.watch(api.WatchOptions{})
	becomes := func(want api.Activity) {
		until(func(s api.State) bool { return s.Sessions[0].State == want })
		if s := ok(w.Sessions(w.ctx))[0]; s.State != want || s.Requests != 1 {
			t.Errorf("want %s: %+v", want, s)
		}
	}
	update := func(state api.Activity) {
		b, info := f.batch(), f.info
		info.State, info.Active, b.Update = state, time.Now().UnixNano(), &info
		w.must(w.Record(w.ctx, b))
	}
	f.send(f.denial("/out/a"))
	becomes(api.Waiting)
	update(api.Working)
	becomes(api.Working)
	update(api.Idle)
	becomes(api.Waiting)
	update(api.Working)
	becomes(api.Working)

	ctx, hangUp := context.WithCancel(w.ctx)
	go func() { _, _ = w.Await(ctx, api.Waiter{Session: "nd7-a", Rule: write("/out/a")}) }()
	becomes(api.Waiting)
	hangUp()
	becomes(api.Working)
}
