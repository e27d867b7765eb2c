package chain

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// wantGap checks that frame seq is the last, and is the gap for the torn bytes.
func wantGap(t *testing.T, dir string, seq int, torn string) {
	t.Helper()
	name := fmt.Sprint("torn-", seq)
	body := fmt.Sprintf(`{"reason":"torn_line","bytes":%d,"file":%q}`, len(torn), name)
	f := intact(t, dir, seq+1)[seq]
	if f.Kind != KindGap || f.Source != "effect:nd7" || string(f.Body) != body || get(t, dir, name) != torn {
		t.Fatalf("after tearing %q: got %s %s %s", torn, f.Source, f.Kind, f.Body)
	}
}

func TestAWriteCutAtEveryByte(t *testing.T) {
	t.Parallel()
	s := story()
	for n := 1; n < len(s[1]); n++ {
		dir := folder(t, headFor(s[:1]), s[0], s[1][:n])
		record(t, dir)
		record(t, dir)
		wantGap(t, dir, 1, s[1][:n])
	}
}

func TestACrashWhileMending(t *testing.T) {
	s := story()
	torn := s[1][:50]
	mended := folder(t, headFor(s[:1]), s[0], torn)
	record(t, mended)
	gap := strings.TrimPrefix(get(t, mended, logFile), s[0])
	for name, c := range map[string]struct{ tail, file, content string }{
		"during the copy": {torn, "torn-1.next", torn[:5]},
		"after the copy":  {torn, "torn-1", torn},
		"after the cut":   {"", "torn-1", torn},
		"during the gap":  {gap[:70], "torn-1", torn},
		"before head":     {gap, "torn-1", torn},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, headFor(s[:1]), s[0], c.tail)
			put(t, dir, c.file, c.content)
			record(t, dir)
			wantGap(t, dir, 1, torn)
		})
	}
}

func TestACrashBeforeTheFirstHead(t *testing.T) {
	s := story()
	dir := newDir(t)
	record(t, dir)
	put(t, dir, logFile, s[0]+s[1][:20])
	record(t, dir)
	wantGap(t, dir, 1, s[1][:20])
}

func TestVersion0IsContinued(t *testing.T) {
	lookalike := prompt
	lookalike.Body = []byte(`{"nd7":{"sender":"a","counter":9}}`)
	s := forge(0, hookStart, lookalike, hookEnd)
	dir := folder(t, headFor(s), s...)
	record(t, dir, sent("a", 1))
	if f := intact(t, dir, 4); f[2].V != 0 || f[3].V != 1 {
		t.Errorf("got %+v", f)
	}
}

func TestOpenRefusesAnotherSessionsLog(t *testing.T) {
	s := story()
	dir := folder(t, headFor(s), s...)
	must(t, os.Rename(dir, dir+"x"))
	if _, err := Open(dir + "x"); err == nil {
		t.Error("opened")
	}
}

func TestOneWriterAtATime(t *testing.T) {
	t.Parallel()
	dir := folder(t, "")
	probe, err := os.Open(filepath.Join(dir, logFile))
	must(t, err)
	must(t, syscall.Flock(int(probe.Fd()), syscall.LOCK_SH))
	time.AfterFunc(20*time.Millisecond, func() { probe.Close() })
	mustOpen(t, dir)
	if _, err := Open(dir); err == nil {
		t.Error("a second writer got in")
	}
}
