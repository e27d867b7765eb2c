package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/spare"
)

const (
	// What waits for the helper is bounded. Past that, events are counted in a gap.
	maxQueuedEvents = 200_000
	maxQueuedBytes  = 256 << 20

	batchEvents = 512
	batchBytes  = 4 << 20

	// denialPause lets a flood of denials gather into batches, which cost far less.
	denialPause = 2 * time.Millisecond
	// requestPause does so for a run of HTTP requests. Any other event, or a flush, ends it.
	requestPause = 10 * time.Millisecond

	// helperPatience is how long anything waits for the helper before it goes on without.
	helperPatience = 3 * time.Second
	sendPatience   = time.Minute
	// glanceEvery is how often what waits for the helper looks whether that is stopped.
	glanceEvery = 250 * time.Millisecond
	// checkEvery is how often a supervisor looks whether its socket was deleted.
	checkEvery = time.Second
)

// A recorder sends a session's events to the helper, in order and each until it
// is acknowledged. It brings the helper back when that dies.
type recorder struct {
	session  *session
	ctx      context.Context // ends when the record is closed
	cancel   context.CancelFunc
	wake     chan struct{}
	hurry    chan struct{} // ends a requestPause
	firstTry chan struct{} // closed when the first attempt to register is over
	mending  sync.Mutex    // keeps ctx from ending while the socket is made again

	mu       sync.Mutex // guards the rest
	helper   *client.Client
	queue    []api.Event
	bytes    int
	counter  uint64     // of the last event that was queued
	tally    eventTally // of those, and of the lost
	lost     api.GapBody
	stale    bool          // the helper's description of the session is out of date
	progress chan struct{} // closed, and replaced, when a batch was written or has failed
	failure  error         // of the last attempt
	closed   bool
}

func newRecorder(s *session) *recorder {
	r := &recorder{session: s, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), firstTry: make(chan struct{}), progress: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.tally.open(s.opts.Dirs.Tally(s.id), 0)
	return r
}

func record[T any](r *recorder, source, kind string, body T) {
	data, err := api.Marshal(body)
	if err != nil {
		source, kind, data = api.SourceSupervisor, api.KindGap, json.RawMessage(`{"reason":"an event could not be encoded","events":1}`)
	}
	r.add(source, kind, data)
}

func (r *recorder) add(source, kind string, body json.RawMessage) {
	body = r.session.redactor().JSON(body) // here, so that neither the helper nor the spool has a secret
	r.mu.Lock()
	defer r.mu.Unlock()
	full := len(r.queue) >= maxQueuedEvents || r.bytes+len(body) > maxQueuedBytes
	switch {
	case r.closed:
	case full && source != api.SourceControl && source != api.SourceUser: // no agent can crowd those out
		r.lost.Events, r.lost.Bytes = r.lost.Events+1, r.lost.Bytes+int64(len(body))
	default:
		r.noteLoss()
		r.push(source, kind, body)
		r.closed = source == api.SourceControl && kind == api.KindSessionEnd
	}
	r.tally.set(r.counter + r.lost.Events)
}

// noteLoss puts a gap where events were dropped. The caller holds mu.
func (r *recorder) noteLoss() {
	if r.lost.Events > 0 {
		r.lost.Reason = "events came faster than they could be recorded"
		gap, _ := api.Marshal(r.lost) // a string and two numbers
		r.push(api.SourceSupervisor, api.KindGap, gap)
		r.lost = api.GapBody{}
	}
}

func (r *recorder) push(source, kind string, body json.RawMessage) {
	r.counter++
	r.queue = append(r.queue, api.Event{Counter: r.counter, TS: time.Now().UnixNano(), Source: source, Kind: kind, Body: body})
	if r.bytes += len(body); kind != api.KindHTTP {
		nudge(r.hurry)
	}
	nudge(r.wake)
}

func nudge(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// update has the next batch carry the session's description.
func (r *recorder) update() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stale = true
}

func (r *recorder) start() {
	go func() {
		tried := sync.OnceFunc(func() { close(r.firstTry) })
		for attempt, pause := 0, time.Duration(0); r.ctx.Err() == nil; attempt++ {
			began := time.Now()
			r.fail(r.attachAndSend(attempt > 0, tried))
			tried()
			if pause = min(2*pause+5*time.Millisecond, time.Second); time.Since(began) > time.Second {
				pause = 0
			}
			time.Sleep(pause)
		}
	}()
}

// awaitFirstTry holds the program back until nd7 allow can find its session.
func (r *recorder) awaitFirstTry() {
	select {
	case <-r.firstTry:
	case <-time.After(helperPatience):
	}
}

// attachAndSend serves one helper for as long as it lives. It returns nil when that one has gone.
func (r *recorder) attachAndSend(again bool, attached func()) error {
	s := r.session
	if again {
		r.mendState()
	}
	helper, err := client.Start(r.ctx, s.opts.Dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	gone, err := helper.Attach(r.ctx, s.describeForHelper())
	if err != nil {
		return err
	}
	r.mu.Lock()
	if r.helper = helper; len(r.queue) == 0 {
		r.failure = nil
	}
	r.mu.Unlock()
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	if attached(); again {
		go s.catchUp()
	}
	for {
		if batch, ok := r.nextBatch(); ok {
			ctx, cancel := context.WithTimeout(r.ctx, sendPatience)
			err := helper.Record(ctx, batch)
			if cancel(); err != nil {
				r.update()
				return err
			}
			r.acknowledge(len(batch.Events))
			if last := batch.Events[len(batch.Events)-1]; last.Kind == api.KindDenial && len(batch.Events) < batchEvents {
				time.Sleep(denialPause)
			} else if last.Kind == api.KindHTTP && len(batch.Events) < batchEvents {
				select {
				case <-r.hurry:
				case <-time.After(requestPause):
				}
			}
		}
		select {
		case <-gone:
			return nil
		case <-r.wake:
		case <-check.C:
		}
		// Before any batch, or a helper would find no socket and take the session for dead.
		if r.mendState() {
			return nil
		}
	}
}

// mendState puts the session back in a state folder that was deleted, and reports whether it had to.
func (r *recorder) mendState() bool {
	s := r.session
	r.mending.Lock()
	defer r.mending.Unlock()
	if r.ctx.Err() != nil || !s.relisten() {
		return false
	}
	r.mu.Lock()
	r.tally.open(s.opts.Dirs.Tally(s.id), r.counter)
	r.mu.Unlock()
	if _, err := os.Lstat(s.opts.Dirs.Session(s.id)); errors.Is(err, fs.ErrNotExist) {
		s.Notice("nd7's state folder was deleted, and the record with it; the session goes on confined, and its record begins again with a gap")
	}
	return true
}

func (r *recorder) nextBatch() (api.Batch, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	batch := api.Batch{Session: r.session.id, Sender: r.session.id}
	n := 0
	for size := 0; n < len(r.queue) && n < batchEvents && (n == 0 || size+len(r.queue[n].Body) <= batchBytes); n++ {
		size += len(r.queue[n].Body)
	}
	if batch.Events = r.queue[:n:n]; r.stale && n > 0 {
		info := r.session.describeForHelper()
		batch.Update, r.stale = &info, false
	}
	return batch, n > 0
}

func (r *recorder) acknowledge(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.queue[:n] {
		r.bytes -= len(e.Body)
	}
	clear(r.queue[:n])
	if r.queue, r.failure = r.queue[n:], nil; len(r.queue) == 0 && !r.closed {
		r.noteLoss()
	}
	if len(r.queue) > 0 {
		nudge(r.wake)
	}
	close(r.progress)
	r.progress = make(chan struct{})
}

// fail tells the user, once for each spell of trouble, that the helper refuses or cannot start.
func (r *recorder) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if spare.Exhausted(err) {
		err = api.Failf(spare.Hint, "calling nd7-helper: %v", err)
	}
	refused := (*api.Error)(nil)
	if r.helper = nil; !errors.As(err, &refused) {
		return // it died, and the next one will take the same events
	}
	r.holdUp(err)
}

// holdUp has nothing wait for the helper until that has written again. The caller holds mu.
func (r *recorder) holdUp(err error) {
	if r.failure == nil {
		r.session.Notice(fmt.Sprintf("recording is held up, and the session goes on confined: %v (%s)", err, api.HintOf(err)))
	}
	r.failure = err
	close(r.progress)
	r.progress = make(chan struct{})
}

// client returns the helper, or nil while there is none.
func (r *recorder) client() *client.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.helper
}

// flush waits until all that is queued now is written, and reports whether it is.
// It gives up when the helper has refused, or has made no progress for a while.
func (r *recorder) flush() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for last := r.counter; len(r.queue) > 0 && r.queue[0].Counter <= last; {
		if r.failure != nil {
			return false
		}
		progress, patience := r.progress, helperPatience+time.Duration(len(r.queue[0].Body)>>20)*100*time.Millisecond
		r.mu.Unlock()
		nudge(r.hurry)
		err := r.await(progress, patience)
		if r.mu.Lock(); err != nil && progress == r.progress {
			r.holdUp(err)
		}
	}
	return true
}

// await counts glances and not time, since this process may itself be suspended meanwhile.
func (r *recorder) await(progress <-chan struct{}, patience time.Duration) error {
	for range patience / glanceEvery {
		select {
		case <-progress:
			return nil
		case <-time.After(glanceEvery):
			if err := client.CheckAwake(r.session.opts.Dirs); err != nil {
				return err
			}
		}
	}
	return api.Failf("see 'nd7 helper status'", "nd7-helper has written nothing for %v", patience)
}

// close writes the last frame, and reports whether the helper has it. If not, it
// leaves what is unwritten where the helper will find it.
func (r *recorder) close(end api.EndBody) bool {
	defer func() {
		r.mending.Lock()
		defer r.mending.Unlock()
		r.cancel()
	}()
	record(r, api.SourceControl, api.KindSessionEnd, end)
	written := r.flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	if written {
		r.tally.remove()
		return true
	}
	s := r.session
	if err := client.Spool(s.opts.Dirs.Spool(s.id), api.Batch{Session: s.id, Sender: s.id, Events: r.queue}); err == nil {
		s.Notice(fmt.Sprintf("the last %d events of %s are not in its record yet; the helper adds them when it next can", len(r.queue), s.id))
	} else {
		s.Notice(fmt.Sprintf("the last %d events of %s are lost: %v", len(r.queue), s.id, err))
	}
	return false
}
