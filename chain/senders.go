package chain

import (
	"bytes"
	"strconv"
)

// The mark is the last member of a body: "nd7":{"sender":S,"counter":N}.
const (
	markOpen    = `"nd7":{"sender":"`
	markCounter = `","counter":`
	maxMark     = 256
)

// addMark adds the mark to a compact JSON object, in place.
func addMark(body []byte, sender string, counter uint64) []byte {
	if sender == "" {
		// On reopening, a payload's own look-alike would silence the sender that it names.
		if _, _, forged := readMark(body); forged {
			return append(body[:len(body)-1], `,"nd7":null}`...)
		}
		return body
	}
	body = body[:len(body)-1]
	if len(body) > len("{") {
		body = append(body, ',')
	}
	body = append(append(append(body, markOpen...), sender...), markCounter...)
	return append(strconv.AppendUint(body, counter, 10), "}}"...)
}

// readMark reads the mark from the end of a body.
func readMark(end []byte) (sender []byte, counter uint64, ok bool) {
	end, ok = bytes.CutSuffix(end[max(0, len(end)-maxMark):], []byte("}}"))
	if !ok {
		return nil, 0, false
	}
	i := bytes.LastIndex(end, []byte(markOpen))
	if i < 1 || end[i-1] != ',' && end[i-1] != '{' {
		return nil, 0, false
	}
	sender, digits, _ := bytes.Cut(end[i+len(markOpen):], []byte(markCounter))
	counter, ok = parseUint(digits)
	return sender, counter, ok
}

const (
	pinnedSenders = 16
	recentSenders = 4096
)

// senders remembers the last counter of each sender, in bounded memory.
//
// A supervisor starts its session's log, so the first senders are kept for
// good, however long they stay quiet. Later ones that have sent more than one
// event are kept apart from the rest, so that no flood of hooks evicts them.
type senders struct {
	pinned             map[string]uint64
	repeating, oneShot recent
}

func (s *senders) last(sender string) uint64 {
	return max(s.pinned[sender], s.repeating.get(sender), s.oneShot.get(sender))
}

func (s *senders) note(sender string, counter uint64) {
	if s.pinned == nil {
		s.pinned = map[string]uint64{}
	}
	switch _, pinned := s.pinned[sender]; {
	case pinned || len(s.pinned) < pinnedSenders:
		s.pinned[sender] = counter
	case counter > 1:
		s.repeating.put(sender, counter)
	default:
		s.oneShot.put(sender, counter)
	}
}

// recent keeps at least the latest recentSenders entries, and at most twice as many.
type recent struct{ young, old map[string]uint64 }

func (r *recent) get(sender string) uint64 { return max(r.young[sender], r.old[sender]) }

func (r *recent) put(sender string, counter uint64) {
	if r.young == nil || len(r.young) == recentSenders {
		r.young, r.old = map[string]uint64{}, r.young
	}
	r.young[sender] = counter
}

// LastCounter returns the counter of the last event of sender's that the log has, or 0.
func (w *Writer) LastCounter(sender string) uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.senders.last(sender)
}
