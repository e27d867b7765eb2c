package inbox

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/safetext"
)

// A Feed calls see with each state of the helper until ctx ends or see fails.
// The state is nil when the helper has been lost, until it is found again.
type Feed func(ctx context.Context, see func(*api.State) error) error

// What can happen to a request.
const (
	opened  = "opened"
	changed = "changed"
	closed  = "closed"
)

// An event is a line of the JSON stream. A closed request is given as it last was.
type event struct {
	Event string `json:"event"`
	api.Request
}

// diff returns the events that lead from one list of requests to the next.
func diff(before, after []api.Request) (events []event) {
	gone := make(map[string]api.Request, len(before))
	for _, r := range before {
		gone[r.ID] = r
	}
	for _, r := range after {
		if old, known := gone[r.ID]; !known {
			events = append(events, event{opened, r})
		} else if !reflect.DeepEqual(old, r) {
			events = append(events, event{changed, r})
		}
		delete(gone, r.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(gone)) {
		events = append(events, event{closed, gone[id]})
	}
	return events
}

func stream(ctx context.Context, feed Feed, p *out.Printer, show func(event) error) error {
	var known []api.Request
	return feed(ctx, func(state *api.State) error {
		// Requests outlast the helper, so losing it closes none.
		if state == nil {
			return nil
		}
		for _, e := range diff(known, state.Requests) {
			if err := show(e); err != nil {
				return err
			}
		}
		known = state.Requests
		return p.Flush()
	})
}

// StreamJSON prints a line of JSON for each request that opens, changes or closes.
func StreamJSON(ctx context.Context, feed Feed, p *out.Printer) error {
	return stream(ctx, feed, p, func(e event) error {
		line, err := api.Marshal(e)
		if err == nil {
			p.Linef("%s", safetext.JSON(line))
		}
		return err
	})
}

// StreamText prints a card for each request that opens or gains a choice, and a
// line for each that closes. A count that rises is no news to a person.
func StreamText(ctx context.Context, feed Feed, p *out.Printer) error {
	choices := map[string]int{}
	return stream(ctx, feed, p, func(e event) error {
		switch {
		case e.Event == closed:
			delete(choices, e.ID)
			p.Linef("%s  closed", safetext.Quote(e.ID))
		case e.Event == opened || len(e.Choices) != choices[e.ID]:
			choices[e.ID] = len(e.Choices)
			PrintCard(p, e.Request, time.Now())
		}
		return nil
	})
}
