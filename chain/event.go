package chain

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// ErrBadEvent is wrapped by the error for an event that no retry will get written.
var ErrBadEvent = errors.New("bad event")

// An Event is what a Writer turns into a frame.
type Event struct {
	// Sender and Counter make an event that is sent twice be written once.
	// Counters start at 1 and rise for each sender. With no Sender, the event
	// is always written.
	Sender  string
	Counter uint64
	// TS is in Unix nanoseconds; 0 means now.
	TS int64
	// Source is CLASS:PRODUCER, where CLASS is intent, attempt, effect or control.
	Source, Kind string
	// Body is a JSON object. It is stored compact and as valid UTF-8, and otherwise untouched.
	Body json.RawMessage
}

const (
	maxBody = maxLine - maxEnvelope - maxMark - sealLen
	// maxDepth is the deepest nesting that encoding/json reads.
	maxDepth = 10000
	// senderPunctuation holds nothing that JSON would escape.
	senderPunctuation = "._-:/@+="
)

// storedBody checks e and returns its body as the frame will hold it. Errors
// quote nothing from e, since an agent may have chosen it.
func (e *Event) storedBody() ([]byte, error) {
	class, producer, _ := strings.Cut(e.Source, ":")
	switch {
	case !slices.Contains([]string{"intent", "attempt", "effect", "control"}, class) || !isName(producer, "._-"):
		return nil, errors.New("the source must be intent, attempt, effect or control, a colon and a name, as in intent:claude-code")
	case !isName(e.Kind, "._-"):
		return nil, errors.New("the kind must be a name such as tool_call")
	case e.Sender != "" && !isName(e.Sender, senderPunctuation):
		return nil, fmt.Errorf("the sender must be a letter or digit, then up to %d more of those or of %s", maxName-1, senderPunctuation)
	case e.Sender != "" && e.Counter == 0:
		return nil, errors.New("a sender's counter starts at 1")
	}
	body, err := compact(e.Body)
	if err != nil {
		return nil, err
	}
	return addMark(body, e.Sender, e.Counter), nil
}

func compact(raw []byte) ([]byte, error) {
	if len(raw) <= maxBody && !utf8.Valid(raw) {
		raw = bytes.ToValidUTF8(raw, []byte("\uFFFD"))
	}
	if len(raw) > maxBody {
		return nil, fmt.Errorf("the body is %d bytes, over the limit of %d", len(raw), maxBody)
	}
	buf := bytes.NewBuffer(make([]byte, 0, len(raw)+maxMark))
	if json.Compact(buf, raw) != nil || buf.Bytes()[0] != '{' {
		return nil, errors.New("the body must be a JSON object")
	}
	body := buf.Bytes()
	// The frame adds one level, which could put it out of every reader's reach.
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) >= maxDepth &&
		!json.Valid(slices.Concat([]byte("["), body, []byte("]"))) {
		return nil, fmt.Errorf("the body must be nested less than %d deep", maxDepth)
	}
	return body, nil
}
