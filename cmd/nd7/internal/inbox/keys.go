package inbox

import "slices"

// A key is an ASCII character, or one of these.
type key rune

const (
	keyInterrupt key = 0x03 // Ctrl-C
	keySuspend   key = 0x1a // Ctrl-Z
	keyUp        key = 'k'
	keyDown      key = 'j'
	keyOther     key = -1 // a sequence with no meaning here
	keyPaste     key = -2 // text that was not typed a key at a time

	escape = 0x1b
	// maxSequence bounds an escape sequence, so that one without an end swallows little.
	maxSequence = 32
)

func (k key) moves() bool { return k == keyUp || k == keyDown }

// A keyboard turns what a terminal sends into keys. Its state lasts from one
// read to the next, so the end of a sequence that is split is never a letter.
type keyboard struct {
	sequence []byte // the escape sequence so far
	pasting  bool
}

// read returns the keys in the bytes of one read.
func (kb *keyboard) read(data []byte) []key {
	var keys []key
	for _, b := range data {
		// Even a paste that never ends leaves a way out.
		if key(b) == keyInterrupt {
			return []key{keyInterrupt}
		}
		if k, whole := kb.next(b); whole {
			keys = append(keys, k)
		}
	}
	// Not every terminal marks a paste. Only a key that is held down, or a
	// wheel, gives a person's keys in a burst, and those are moves.
	if len(keys) > 1 && slices.ContainsFunc(keys, func(k key) bool { return !k.moves() }) {
		return []key{keyPaste}
	}
	return keys
}

func (kb *keyboard) next(b byte) (k key, whole bool) {
	k = key(b)
	if b == escape {
		kb.sequence = append(kb.sequence[:0], b)
		return 0, false
	}
	if len(kb.sequence) > 0 {
		kb.sequence = append(kb.sequence, b)
		opens := len(kb.sequence) == 2 && (b == '[' || b == 'O')
		parameter := len(kb.sequence) > 2 && len(kb.sequence) < maxSequence && b < '@'
		if opens || parameter {
			return 0, false
		}
		k = kb.finish()
	}
	if kb.pasting {
		return keyPaste, true
	}
	return k, true
}

func (kb *keyboard) finish() key {
	sequence := string(kb.sequence[1:])
	kb.sequence = kb.sequence[:0]
	switch sequence {
	case "[A", "OA":
		return keyUp
	case "[B", "OB":
		return keyDown
	case "[200~", "[201~":
		kb.pasting = sequence == "[200~"
		return keyPaste
	}
	return keyOther
}
