package supervisor

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"nd7/helper/api"
	"nd7/helper/paths"
)

// offline returns a recorder whose helper has refused.
func offline(t *testing.T, messages io.Writer) *recorder {
	t.Helper()
	dirs := paths.Under(t.TempDir())
	if err := dirs.MakeState(); err != nil {
		t.Fatal(err)
	}
	r := newRecorder(newSession(Options{Dirs: dirs, Messages: messages}))
	r.fail(api.Failf("make room", "the disk is full"))
	return r
}

func TestAFullQueueCountsWhatItDropsAndKeepsGrants(t *testing.T) {
	r := offline(t, io.Discard)
	for range maxQueuedEvents + 7 {
		r.add(api.SourceBroker, api.KindDenial, json.RawMessage("{}"))
	}
	r.add(api.SourceUser, api.KindGrant, json.RawMessage("{}"))
	tail := r.queue[maxQueuedEvents:]
	var gap api.GapBody
	if len(tail) != 2 || tail[0].Kind != api.KindGap || json.Unmarshal(tail[0].Body, &gap) != nil || gap.Events != 7 || tail[1].Kind != api.KindGrant {
		t.Fatalf("after the limit: %+v", tail)
	}
	if tail[1].Counter != maxQueuedEvents+2 {
		t.Errorf("the counter skips: %d", tail[1].Counter)
	}
}

func TestUndeliveredEventsAreSpooledAndTheUserIsTold(t *testing.T) {
	var said strings.Builder
	r := offline(t, &said)
	r.fail(api.Failf("make room", "the disk is full"))
	r.add(api.SourceBroker, api.KindDenial, json.RawMessage("{}"))
	if r.close(api.EndBody{Reason: api.EndExit}) {
		t.Fatal("it reports that the helper has the end")
	}
	r.add(api.SourceBroker, api.KindDenial, json.RawMessage("{}"))
	var spooled api.Batch
	data, err := os.ReadFile(r.session.opts.Dirs.Spool(r.session.id))
	if err := errors.Join(err, json.Unmarshal(data, &spooled)); err != nil {
		t.Fatal(err)
	}
	if len(spooled.Events) != 2 || spooled.Events[1].Kind != api.KindSessionEnd || spooled.Sender != r.session.id || len(r.queue) != 2 {
		t.Errorf("spooled %+v, and %d are queued", spooled, len(r.queue))
	}
	if strings.Count(said.String(), "the disk is full") != 1 || !strings.Contains(said.String(), "last 2 events") {
		t.Errorf("said %q", said.String())
	}
}
