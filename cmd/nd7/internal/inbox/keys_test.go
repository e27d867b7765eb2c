package inbox

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestKeyboard(t *testing.T) {
	// A | parts one read from the next.
	for reads, want := range map[string][]key{
		"a|\r":                       {'a', '\r'},
		"\x1b[A|\x1bOB|\x1b[B\x1b[B": {keyUp, keyDown, keyDown, keyDown},
		"\x1b|[|1;5|P|a":             {keyOther, 'a'},
		"\x1bOP|\x1ba":               {keyOther, keyOther},
		"cat\n":                      {keyPaste},
		"\x1b[200~|a|\x1b[201~|r":    {keyPaste, keyPaste, keyPaste, 'r'},
		"\x1b[200~abc\x03":           {keyInterrupt},
	} {
		var kb keyboard
		var got []key
		for data := range strings.SplitSeq(reads, "|") {
			got = append(got, kb.read([]byte(data))...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gave %v, want %v", reads, got, want)
		}
	}
}

func FuzzAPasteIsNeverAKey(f *testing.F) {
	f.Add([]byte("a\x1b[Ayes\x1b"), uint8(0))
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		if bytes.Contains(text, []byte("\x1b[201~")) {
			t.Skip("terminals take that out of a paste")
		}
		var kb keyboard
		for data := range slices.Chunk(slices.Concat([]byte("\x1b[200~"), text, []byte("\x1b[201~")), int(size)+1) {
			for _, k := range kb.read(data) {
				if k != keyPaste && k != keyInterrupt {
					t.Fatalf("got the key %q", rune(k))
				}
			}
		}
	})
}
