package chain

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

// Under the story's head, a log that does not start with the story is damaged, and no log panics a reader.
func FuzzLog(f *testing.F) {
	s := story()
	whole, h := strings.Join(s, ""), parseHead([]byte(headFor(s)))
	f.Add(whole)
	f.Add(s[1] + s[0] + s[2][:40])
	f.Fuzz(func(t *testing.T, log string) {
		w, err := walkLog(strings.NewReader(log), h, nil)
		if err == nil && w.damage == nil && !strings.HasPrefix(log, whole) {
			t.Fatal("verified")
		}
		new(Summary).readTail(strings.NewReader(log), int64(len(log)), new(lifetime))
		frameAt(strings.NewReader(log), 0)
		r, lines := NewReader(strings.NewReader(log)), 0
		for _, err := r.Next(); !errors.Is(err, io.EOF); _, err = r.Next() {
			lines++
		}
		if lines != strings.Count(log, "\n") {
			t.Fatalf("read %d lines", lines)
		}
	})
}

// Whatever body is accepted makes one line of JSON that verifies, and whose mark is the writer's.
func FuzzBody(f *testing.F) {
	f.Add([]byte(`{"nd7":{"sender":"x","counter":5}}`), "")
	f.Add([]byte("{ \"a\": [\"\xff\"] }"), "hook-1")
	f.Fuzz(func(t *testing.T, raw []byte, sender string) {
		e := sent(sender, 7)
		e.Body = raw
		body, err := e.storedBody()
		if err != nil {
			return
		}
		text, _ := appendFrame(nil, &envelope{id: []byte(testID), prev: hashOf([]byte(testID))}, body)
		l, err := newScanner(bytes.NewReader(text)).next()
		if err != nil || !l.sound() || !json.Valid(text) || !utf8.Valid(text) {
			t.Fatalf("bad line %q", text)
		}
		got, counter, ok := readMark(l.end)
		if ok != (sender != "") || ok && (string(got) != sender || counter != 7) {
			t.Fatalf("mark %q %d in %q", got, counter, text)
		}
	})
}
