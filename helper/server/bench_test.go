package server_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/client"
)

// BenchmarkRecord is a hook's whole exchange: connect, record and hang up.
func BenchmarkRecord(b *testing.B) {
	w := newWorld(b)
	for i := 0; b.Loop(); i++ {
		c := ok(client.Start(w.ctx, w.dirs))
		w.must(c.Record(w.ctx, hookBatch("s", fmt.Sprint("hook", i), chain.KindPrompt)))
		c.Close()
	}
}

// BenchmarkRequest follows a new request from its denial to a watcher, and
// from its approval to the release of what waited for it.
func BenchmarkRequest(b *testing.B) {
	for _, c := range []struct {
		name          string
		answer, flood bool
	}{{name: "DenialToWatcher"}, {name: "DenialToWatcherBesideAFlood", flood: true}, {name: "AnswerToWaiter", answer: true}} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b)
			f := w.supervise("nd7-a", "/src/a/.git")
			if c.flood {
				w.flood()
			}
			until, _ := w.watch(api.WatchOptions{Answers: true})
			time := func(on bool) {
				if b.StopTimer(); on {
					b.StartTimer()
				}
			}
			for i := range b.N {
				time(!c.answer)
				file := fmt.Sprintf("/%d/d/f", i)
				f.send(f.denial(file))
				var id string
				until(func(s api.State) bool {
					for _, r := range s.Requests {
						if r.Session == "nd7-a" && r.Target == file {
							id = r.ID
						}
					}
					return id != ""
				})
				time(c.answer)
				outcome := w.await(api.Waiter{Session: "nd7-a", Rule: write(file)})
				ok(w.Answer(w.ctx, approve(id)))
				<-outcome
				time(false)
				until(func(s api.State) bool {
					return !slices.ContainsFunc(s.Requests, func(r api.Request) bool { return r.ID == id })
				})
			}
		})
	}
}

// flood has another session send distinct denials as fast as it can.
func (w *world) flood() {
	f := w.supervise("nd7-flood", "/src/flood/.git")
	ctx, stop := context.WithCancel(w.ctx)
	done := make(chan struct{})
	w.Cleanup(func() { stop(); <-done })
	go func() {
		defer close(done)
		for events := make([]api.Event, 500); ctx.Err() == nil; f.send(events...) {
			for i := range events {
				events[i] = f.denial(fmt.Sprintf("/%d/d/f", f.counter.Load()))
			}
		}
	}()
}
