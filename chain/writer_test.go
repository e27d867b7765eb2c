package chain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func TestWrittenBytes(t *testing.T) {
	dir := newDir(t)
	e := prompt
	e.TS = 1000
	record(t, dir, e)
	want := rewrite(forge(1, e)[0], `"h"`, `"`+string(hostname())+`"`)
	if log, head := get(t, dir, logFile), get(t, dir, headFile); log != want || head != headFor([]string{want}) {
		t.Errorf("got %s%s, want %s", log, head, want)
	}
	for name, want := range map[string]fs.FileMode{".": 0o700, logFile: 0o600, headFile: 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestStoredBody(t *testing.T) {
	const mark = `"nd7":{"sender":"a","counter":1}`
	for _, c := range []struct{ sender, body, want string }{
		{"", "{\n \"z\": 1e999, \"a\": \"<\u2028>\"\n}\n", "{\"z\":1e999,\"a\":\"<\u2028>\"}"},
		{"", "{\"a\":\"\xff\"}", "{\"a\":\"\uFFFD\"}"},
		{"", `{` + mark + `}`, `{` + mark + `,"nd7":null}`},
		{"", `{"a":{` + mark + `}}`, `{"a":{` + mark + `}}`},
		{"a", `{}`, `{` + mark + `}`},
		{"a", `{"nd7":1}`, `{"nd7":1,` + mark + `}`},
	} {
		dir, e := newDir(t), sent(c.sender, 1)
		e.Body = []byte(c.body)
		record(t, dir, e)
		if f := intact(t, dir, 1)[0]; string(f.Body) != c.want || f.TS == 0 || string(e.Body) != c.body {
			t.Errorf("%q is stored as %q at %d, want %q", c.body, f.Body, f.TS, c.want)
		}
	}
}

func TestBadEventsFailTheWholeBatch(t *testing.T) {
	bad := []Event{
		event("intent", KindHook), event("intent:", KindHook), event("wish:x", KindHook), event(`intent:"`, KindHook),
		event("intent:x", ""), event("intent:x", "a\n"), sent(`a"`, 1), sent("a", 0), sent(strings.Repeat("a", 129), 1),
		{Source: "intent:x", Kind: KindHook, Body: make([]byte, maxLine)},
	}
	deep := strings.Repeat(`{"a":`, maxDepth) + "1" + strings.Repeat("}", maxDepth)
	for _, body := range []string{"", " ", "null", "[]", "{", "{}{}", deep} {
		bad = append(bad, Event{Source: "intent:x", Kind: KindHook, Body: []byte(body)})
	}
	dir := newDir(t)
	w := mustOpen(t, dir)
	for i, e := range bad {
		if err := w.Append(prompt, e); !errors.Is(err, ErrBadEvent) {
			t.Errorf("event %d: got %v", i, err)
		}
	}
	intact(t, dir, 0)
}

func TestCheckID(t *testing.T) {
	long := strings.Repeat("a", 128)
	for id, ok := range map[string]bool{
		"A.b_c-9": true, long: true, long + "a": false,
		"": false, ".": false, "..": false, "-a": false, "a/b": false, "a\x00": false, "a\n": false, "\u212a": false,
	} {
		if err := CheckID(id); (err == nil) != ok {
			t.Errorf("CheckID(%q) = %v", id, err)
		}
	}
}

func TestEventsSentTwiceAreWrittenOnce(t *testing.T) {
	dir := newDir(t)
	forged := prompt
	forged.Body = []byte(`{"nd7":{"sender":"a","counter":99}}`)
	record(t, dir, sent("a", 1), sent("a", 1), padded(sent("a", 3), 3*scanBuffer), sent("a", 2), sent("b", 1), forged, forged)
	intact(t, dir, 5)
	record(t, dir, sent("a", 3), sent("b", 1), sent("a", 4))
	intact(t, dir, 6)
}

func TestAFloodOfHooksEvictsNoLongLivedSender(t *testing.T) {
	dir := newDir(t)
	events := []Event{sent("quiet", 1)}
	for i := range 3 * recentSenders {
		if i == 100 {
			events = append(events, sent("late", 1), sent("late", 2))
		}
		events = append(events, sent(fmt.Sprint("hook", i), 1))
	}
	record(t, dir, events...)
	w := mustOpen(t, dir)
	must(t, w.Append(sent("quiet", 1), sent("late", 2), events[len(events)-recentSenders]))
	intact(t, dir, len(events))
	if n := len(w.senders.oneShot.young) + len(w.senders.oneShot.old); n > 2*recentSenders {
		t.Errorf("%d hooks are remembered", n)
	}
}

func TestConcurrentAppendsBesideVerify(t *testing.T) {
	dir := newDir(t)
	w := mustOpen(t, dir)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			for n := range uint64(100) {
				err := w.Append(sent(fmt.Sprint("s", i/2), n+1))
				if n%20 == 0 {
					r, verifyErr := Verify(dir)
					if err = errors.Join(err, verifyErr, w.Sync()); r.Damage != nil {
						t.Errorf("%+v", r.Damage)
					}
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	must(t, w.Close())
	intact(t, dir, 400)
	if err := w.Append(prompt); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Append after Close = %v", err)
	}
}

func TestBackgroundSync(t *testing.T) {
	dir := newDir(t)
	w := mustOpen(t, dir)
	for range 2 {
		must(t, w.Append(prompt))
		eventually(t, "head", func() bool { return mustVerify(t, dir).PastHead == 0 })
	}

	obstacle := filepath.Join(dir, headFile+nextSuffix)
	must(t, os.Mkdir(obstacle, 0o700))
	written := 2
	eventually(t, "the failure to be reported", func() bool {
		if w.Append(prompt) != nil {
			return true
		}
		written++
		return false
	})
	must(t, os.Remove(obstacle))
	must(t, w.Close())
	intact(t, dir, written)
	if r := mustVerify(t, dir); r.PastHead != 0 {
		t.Errorf("head did not catch up: %+v", r)
	}
}

func TestAShortWriteIsRolledBack(t *testing.T) {
	dir := newDir(t)
	w := mustOpen(t, dir)
	must(t, w.Append(prompt))
	batch := []Event{sent("a", 1), padded(sent("a", 2), 8<<20)}

	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: old.Max}))
	err := w.Append(batch...)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old))
	if !errors.Is(err, syscall.EFBIG) {
		t.Fatalf("got %v, want EFBIG", err)
	}
	intact(t, dir, 1)
	must(t, w.Append(batch...))
	intact(t, dir, 3)
}

func TestALogChangedUnderTheWriterIsNotContinued(t *testing.T) {
	for name, change := range map[string]func(string) error{
		"removed": os.Remove,
		"cut":     func(path string) error { return os.Truncate(path, 10) },
	} {
		dir := newDir(t)
		w := mustOpen(t, dir)
		must(t, errors.Join(w.Append(prompt), w.Sync(), change(w.path)))
		if w.Append(prompt) == nil || mustVerify(t, dir).Damage == nil {
			t.Errorf("%s: went unnoticed", name)
		}
	}
}

func TestLargestPayload(t *testing.T) {
	dir := newDir(t)
	record(t, dir, padded(runStart, MaxPayload))
	if f := intact(t, dir, 1)[0]; len(f.Body) < MaxPayload {
		t.Errorf("body of %d bytes", len(f.Body))
	}
}
