package server

import (
	"context"
	"log"
	"time"

	"nd7/helper/api"
	"nd7/helper/sessions"
)

// shipTick is how often the queue is looked at while anything waits.
const shipTick = 500 * time.Millisecond

// signed is called after each new checkpoint of a session. It does not block.
func (v *shipper) signed(session string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.settings != nil {
		v.queue.add(session, time.Now())
		v.nudge()
	}
}

func (v *shipper) nudge() {
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

// backlog returns nil if there is no vault.
func (v *shipper) backlog() *api.Backlog {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.broken != nil:
		return &api.Backlog{Problem: v.broken.Error()}
	case v.settings == nil:
		return nil
	}
	return new(v.queue.backlog())
}

func (v *shipper) announce() {
	v.s.mu.Lock()
	defer v.s.mu.Unlock()
	v.s.announce()
}

// update changes the queue, and tells the watchers if they would see that.
func (v *shipper) update(change func(*shipQueue, time.Time)) {
	v.mu.Lock()
	before := v.queue.backlog()
	change(&v.queue, time.Now())
	after := v.queue.backlog()
	v.mu.Unlock()
	if after != before {
		v.announce()
	}
	if after.Problem != before.Problem && after.Problem != "" {
		log.Printf("shipping: %q", after.Problem)
	}
}

// run ships in the background. While it has work, the helper does not count as idle.
func (v *shipper) run() {
	stay := v.s.stayer()
	for v.s.life.Err() == nil {
		v.mu.Lock()
		settings, unsurveyed := v.settings, !v.queue.surveyed
		v.queue.surveyed = true
		v.mu.Unlock()
		if settings != nil && unsurveyed {
			stay(true)
			v.catchUp(settings)
		}
		v.mu.Lock()
		v.queue.tidy(time.Now())
		ids, recent := v.queue.dirty(), time.Since(v.queue.lastWork) < stayFor
		v.mu.Unlock()
		stay(len(ids) > 0 && recent)
		wake, tick := v.wake, (<-chan time.Time)(nil)
		if len(ids) > 0 {
			wake, tick = nil, time.After(shipTick)
		}
		select {
		case <-v.s.life.Done():
		case <-wake:
		case <-tick:
			v.pass(settings, ids)
		}
	}
}

// catchUp queues what an earlier helper signed and did not ship.
func (v *shipper) catchUp(settings *vaultSettings) {
	logs, err := v.survey(settings)
	if err != nil {
		log.Printf("shipping: %v", err)
	}
	v.update(func(q *shipQueue, now time.Time) {
		for _, l := range logs {
			if l.waiting() > 0 {
				e := q.add(l.id, now)
				e.due, e.frames = now, l.waiting()
			}
		}
	})
}

// pass ships those of ids that are due, until the vault fails or a user's call wants the turn.
func (v *shipper) pass(settings *vaultSettings, ids []string) {
	ctx, cancel := context.WithCancel(v.s.life)
	defer cancel()
	v.mu.Lock()
	v.breakOff = cancel
	resting := time.Now().Before(v.queue.retry)
	v.mu.Unlock()
	if resting || settings == nil {
		return
	}
	done, err := v.awaitTurn(ctx)
	if err != nil {
		return
	}
	defer done()
	// All are counted first, so that a vault which hangs shows its whole backlog.
	var due []string
	waiting := map[string]uint64{}
	for _, id := range ids {
		info, _ := sessions.Read(v.s.dirs, id) // One that cannot be read waits its time.
		v.mu.Lock()
		taken := v.queue.take(id, info.End != nil, time.Now())
		v.mu.Unlock()
		if taken {
			due, waiting[id] = append(due, id), v.look(settings, id).waiting()
		}
	}
	v.update(func(q *shipQueue, _ time.Time) {
		for id, frames := range waiting {
			q.count(id, frames)
		}
	})
	for len(due) > 0 {
		if _, err := v.ship(ctx, v.s.keystore, due[0], false, func(int64, int64) {}); err != nil {
			break
		}
		due = due[1:]
	}
	v.update(func(q *shipQueue, now time.Time) {
		for _, id := range due {
			q.putBack(id, "", now)
		}
	})
}
