package chain

import (
	"slices"
	"testing"
)

func TestWhenASessionHasEnded(t *testing.T) {
	const open = -1
	huge := padded(prompt, 2*maxSummaryFrame)
	for name, c := range map[string]struct {
		events []Event
		end    int
	}{
		"run, open":                {[]Event{runStart, prompt}, open},
		"run, the agent's claim":   {[]Event{runStart, hookEnd}, open},
		"run, ended":               {[]Event{runStart, hookEnd, runEnd}, 2},
		"run, not reopened":        {[]Event{runStart, runEnd, hookStart}, 1},
		"run, after a gap":         {[]Event{event("effect:nd7", KindGap), runStart, hookEnd}, open},
		"run, many frames after":   {append([]Event{runStart, runEnd}, slices.Repeat([]Event{prompt}, 300)...), 1},
		"run, a huge frame after":  {[]Event{runStart, runEnd, huge}, 1},
		"run, huge start and end":  {[]Event{padded(runStart, 2*maxSummaryFrame), padded(runEnd, 2*maxSummaryFrame)}, 1},
		"hooks, ended":             {[]Event{hookStart, hookEnd, prompt}, 1},
		"hooks, reopened":          {[]Event{hookStart, hookEnd, hookStart}, open},
		"hooks, reopened long ago": {[]Event{hookStart, hookEnd, huge, hookStart, huge}, open},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newDir(t)
			last := len(c.events) - 1
			record(t, dir, c.events[:last/2+1]...)
			record(t, dir, c.events[last/2+1:]...)
			s, err := Summarize(dir)
			must(t, err)
			end := open
			if s.End != nil {
				end = int(s.End.Seq)
			}
			if end != c.end || s.ID != testID || s.Frames != uint64(last+1) || s.First.Kind != c.events[0].Kind {
				t.Errorf("got end %d, want %d, in %+v", end, c.end, s)
			}
			if (s.First.Body == nil) != (len(c.events[0].Body) > maxSummaryFrame) {
				t.Errorf("first body of %d bytes", len(s.First.Body))
			}
			if r := mustVerify(t, dir); r.Ended != (c.end != open) {
				t.Errorf("Verify disagrees: %+v", r)
			}
		})
	}
}

func TestSummarizeToleratesDamage(t *testing.T) {
	lines := story()
	s, err := Summarize(folder(t, "junk", append(with(lines, 2, "junk\n"), lines[1][:250])...))
	if err != nil || s.Frames != 6 || s.End == nil || s.Started.UnixNano() != 1000 || s.Updated.UnixNano() != 1005 {
		t.Errorf("got %+v, %v", s, err)
	}
	s, err = Summarize(folder(t, headFor(lines), "junk\n"))
	if err != nil || s.Frames != 6 || s.First.Kind != "" || s.Updated.IsZero() {
		t.Errorf("got %+v, %v", s, err)
	}
	if _, err := Summarize(newDir(t)); err == nil {
		t.Error("summarized a folder that is not there")
	}
}
