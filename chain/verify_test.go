package chain

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func TestTampering(t *testing.T) {
	s := story()
	h := headFor(s)
	pick := func(order ...int) (lines []string) {
		for _, i := range order {
			lines = append(lines, s[i])
		}
		return lines
	}
	insert := func(i int, line string) []string { return slices.Insert(story(), i, line) }
	for _, c := range []struct {
		name  string
		lines []string
		head  string
		seq   uint64
		kind  DamageKind
	}{
		{"body edited", with(s, 2, strings.Replace(s[2], "hello", "\x1b[2J", 1)), h, 2, DamageEdited},
		{"version edited", with(s, 2, strings.Replace(s[2], `"v":1`, `"v":9`, 1)), h, 2, DamageEdited},
		{"replaced by garbage", with(s, 2, "\x1b[2J\n"), h, 2, DamageEdited},
		{"CRLF", with(s, 0, strings.Replace(s[0], "\n", "\r\n", 1)), h, 0, DamageEdited},
		{"rehashed", with(s, 2, rewrite(s[2], "hello", "bye")), h, 2, DamageEdited},
		{"rehashed first", with(s, 0, rewrite(s[0], "hello", "bye")), h, 0, DamageEdited},
		{"rehashed last but one", with(s, 4, rewrite(s[4], "hello", "bye")), h, 4, DamageEdited},
		{"rehashed last", with(s, 5, rewrite(s[5], "hello", "bye")), h, 5, DamageEdited},
		{"rehashed prev", with(s, 2, rewrite(s[2], lineHash(s[1]), b3("x"))), h, 2, DamageEdited},
		{"rehashed last prev", with(s, 5, rewrite(s[5], lineHash(s[4]), b3("x"))), h, 5, DamageEdited},
		{"rehashed seq", with(s, 2, rewrite(s[2], `"seq":2`, `"seq":7`)), h, 2, DamageEdited},
		{"rehashed id", with(s, 2, rewrite(s[2], testID, "s2")), h, 2, DamageEdited},
		{"rehashed first id", with(s, 0, rewrite(s[0], testID, "s2")), h, 0, DamageEdited},
		{"rehashed without a kind", with(s, 2, rewrite(s[2], `"kind"`, `"type"`)), h, 2, DamageEdited},
		{"all rehashed but head", forge(1, runStart, prompt, hookEnd, prompt, prompt, runEnd), h, 5, DamageEdited},
		{"deleted", pick(0, 1, 3, 4, 5), h, 2, DamageMissing},
		{"deleted first", s[1:], h, 0, DamageMissing},
		{"deleted several", pick(0, 5), h, 1, DamageMissing},
		{"swapped", pick(0, 1, 3, 2, 4, 5), h, 2, DamageReordered},
		{"swapped first", pick(1, 0, 2, 3, 4, 5), h, 0, DamageReordered},
		{"moved to the end", pick(0, 2, 3, 4, 5, 1), h, 1, DamageReordered},
		{"duplicated", pick(0, 1, 2, 2, 3, 4, 5), h, 3, DamageInserted},
		{"duplicated last", pick(0, 1, 2, 3, 4, 5, 5), h, 6, DamageInserted},
		{"replayed", pick(0, 1, 2, 3, 4, 5, 1), h, 6, DamageInserted},
		{"forged before the real one", insert(2, rewrite(s[2], "hello", "bye")), h, 2, DamageInserted},
		{"forged after the real one", insert(3, rewrite(s[2], "hello", "bye")), h, 3, DamageInserted},
		{"blank line", insert(2, "\n"), h, 2, DamageInserted},
		{"garbage past head", insert(6, "{}\n"), h, 6, DamageEdited},
		{"tail dropped", s[:4], h, 4, DamageCutShort},
		{"cut in mid-line", with(s[:4], 3, s[3][:90]), h, 3, DamageCutShort},
		{"last newline dropped", with(s, 5, strings.TrimSpace(s[5])), h, 5, DamageCutShort},
		{"emptied", nil, h, 0, DamageCutShort},
		{"head at the largest seq", s, "18446744073709551615" + h[1:], 6, DamageCutShort},
		{"head with another hash", s, "3" + h[1:], 3, DamageEdited},
		{"head deleted", s[:4], "", 4, DamageBadHead},
		{"head malformed", s, "\x1b[2J\n", 6, DamageBadHead},
		{"head in upper case", s, strings.ToUpper(h), 6, DamageBadHead},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := folder(t, c.head, c.lines...)
			r := mustVerify(t, dir)
			d := r.Damage
			if d == nil || d.Seq != c.seq || d.Line != c.seq+1 || d.Kind != c.kind || r.Frames != c.seq || strings.Contains(d.Detail, "\x1b") {
				t.Fatalf("want frame %d %s, got %+v, %+v", c.seq, c.kind, r, d)
			}
			if _, err := Open(dir); !errors.Is(err, ErrDamaged) {
				t.Fatalf("Open = %v, want ErrDamaged", err)
			}
			if after := mustVerify(t, dir).Damage; after == nil || *after != *d {
				t.Fatalf("Open changed the evidence: %+v", after)
			}
		})
	}
}

func TestDeletedLog(t *testing.T) {
	dir := newDir(t)
	put(t, dir, headFile, headFor(story()))
	if _, err := Open(dir); !errors.Is(err, ErrDamaged) {
		t.Errorf("Open = %v, want ErrDamaged", err)
	}
	if d := mustVerify(t, dir).Damage; d == nil || d.Kind != DamageMissing {
		t.Errorf("got %+v, want missing", d)
	}
}

func TestNotDamage(t *testing.T) {
	s := story()
	extra := []string{rewrite(s[0], `"kind"`, `"new":{"a":["}",1]},"kind"`)}
	for name, c := range map[string]struct {
		dir  string
		want Report
	}{
		"ended":          {folder(t, headFor(s), s...), Report{Frames: 6, Ended: true}},
		"past head":      {folder(t, headFor(s[:2]), s...), Report{Frames: 6, Ended: true, PastHead: 4}},
		"torn and open":  {folder(t, headFor(s[:2]), s[0], s[1], s[2][:9]), Report{Frames: 2, TornBytes: 9}},
		"unknown member": {folder(t, headFor(extra), extra...), Report{Frames: 1}},
	} {
		c.want.SessionID = testID
		renamed := c.dir + "-copy"
		must(t, os.Rename(c.dir, renamed))
		if got := mustVerify(t, renamed); got != c.want {
			t.Errorf("%s: got %+v, %+v", name, got, got.Damage)
		}
	}
}

func TestALiveWriterExcusesATornLineAndNoHead(t *testing.T) {
	s := story()
	for kind, dir := range map[DamageKind]string{
		DamageCutShort: folder(t, headFor(s), append(s, `{"v":1`)...),
		DamageBadHead:  folder(t, "", s...),
	} {
		if d := mustVerify(t, dir).Damage; d == nil || d.Kind != kind {
			t.Errorf("with no writer: got %+v, want %s", d, kind)
		}
		log, err := os.Open(filepath.Join(dir, logFile))
		must(t, err)
		must(t, lock(log))
		if d := mustVerify(t, dir).Damage; d != nil {
			t.Errorf("with a writer: got %+v", d)
		}
		log.Close()
	}
}

func TestCouldNotCheck(t *testing.T) {
	newer := []string{seal(`{"v":2,"another":"shape"}`)}
	fifo := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(fifo, logFile), 0o600))
	for _, dir := range []string{newDir(t), t.TempDir(), fifo, folder(t, headFor(newer), newer...)} {
		if r, err := Verify(dir); err == nil {
			t.Errorf("Verify(%s) = %+v, want an error", dir, r)
		}
	}
}

func TestLinesAroundTheBufferSize(t *testing.T) {
	empty := len(forge(1, padded(prompt, 0))[0])
	for _, edge := range []int{scanBuffer, 2*scanBuffer - heldBack} {
		for n := edge - 3; n < edge+sealLen+3; n++ {
			s := forge(1, padded(prompt, n-empty), prompt)
			w, err := walkLog(strings.NewReader(s[0]+s[1]), parseHead([]byte(headFor(s))), nil)
			if err != nil || w.damage != nil || w.frames != 2 {
				t.Fatalf("line of %d bytes: %v, %+v", n, err, w.damage)
			}
		}
	}
}

func TestVerifyAllocatesNothingPerFrame(t *testing.T) {
	allocs := func(events ...Event) float64 {
		s := forge(1, events...)
		dir := folder(t, headFor(s), s...)
		return testing.AllocsPerRun(3, func() { mustVerify(t, dir) })
	}
	small := allocs(prompt)
	large := allocs(append(slices.Repeat([]Event{prompt}, 2000), padded(prompt, 8<<20))...)
	if large > small+10 {
		t.Errorf("%v allocations for a large log, %v for a small one", large, small)
	}
}

func TestAnyChangedByteIsFoundAtItsFrame(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	dir := newDir(t)
	rapid.Check(t, func(t *rapid.T) {
		var events []Event
		for _, n := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 7, 2000, scanBuffer}), 1, 6).Draw(t, "sizes") {
			events = append(events, padded(prompt, n))
		}
		s := forge(rapid.IntRange(0, 1).Draw(t, "version"), events...)
		seq := rapid.IntRange(0, len(s)-1).Draw(t, "seq")
		changed := []byte(s[seq])
		changed[rapid.IntRange(0, len(changed)-1).Draw(t, "offset")] ^= rapid.ByteMin(1).Draw(t, "mask")
		put(t, dir, headFile, headFor(s))
		put(t, dir, logFile, strings.Join(with(s, seq, string(changed)), ""))
		if d := mustVerify(t, dir).Damage; d == nil || d.Seq != uint64(seq) {
			t.Fatalf("got %+v, want frame %d", d, seq)
		}
	})
}
