package chain

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/mod/sumdb/note"
)

type testNotary struct {
	Notary
	t      testing.TB
	key    Key
	signer note.Signer
	locked atomic.Bool
}

// keyFrom makes the key whose seed is 32 times that byte.
func keyFrom(t testing.TB, seed string) (note.Signer, Key) {
	private, public, err := note.GenerateKey(strings.NewReader(strings.Repeat(seed, 32)), "nd7")
	must(t, err)
	signer, err := note.NewSigner(private)
	must(t, err)
	return signer, Key(public)
}

func newNotary(t testing.TB) *testNotary {
	n := &testNotary{t: t}
	n.signer, n.key = keyFrom(t, "a")
	n.Notary = Notary{
		Signer: func() note.Signer {
			if n.locked.Load() {
				return nil
			}
			return n.signer
		},
		Keys: func() Keys { return Keys{n.key} }, Owed: t.TempDir(), Signed: func(string) {},
	}
	return n
}

// record opens the session, appends each batch, and closes it.
func (n *testNotary) record(dir string, batches ...[]Event) {
	n.t.Helper()
	w, err := n.Open(dir)
	must(n.t, err)
	for _, batch := range batches {
		must(n.t, w.Append(batch...))
	}
	must(n.t, w.Close())
}

func (n *testNotary) verify(dir string) Report {
	n.t.Helper()
	r, err := n.check().Session(dir)
	must(n.t, err)
	return r
}

// reaches wants an intact log of that many frames, of which so many are signed, and so many late.
func (n *testNotary) reaches(dir string, frames, signed, late uint64) {
	n.t.Helper()
	r := n.verify(dir)
	if r.Checkpoint == nil {
		r.Checkpoint = &Checkpoint{}
	}
	if r.Damage != nil || r.Frames != frames || r.Checkpoint.Frames != signed || r.Checkpoint.Late != late {
		n.t.Fatalf("want %d frames, %d signed, %d late; got %d, %+v, %+v", frames, signed, late, r.Frames, r.Checkpoint, r.Damage)
	}
}

func lay(t testing.TB, dir string, lines []string) {
	put(t, dir, logFile, strings.Join(lines, ""))
	put(t, dir, headFile, headFor(lines))
}

func linesOf(t testing.TB, dir string) []string {
	return slices.Collect(strings.Lines(get(t, dir, logFile)))
}

// rehash changes a line, and mends every hash from there on.
func rehash(lines []string, i int) []string {
	mended := with(lines, i, rewrite(lines[i], "hello", "howdy"))
	for i++; i < len(lines); i++ {
		mended[i] = rewrite(lines[i], lineHash(lines[i-1]), lineHash(mended[i-1]))
	}
	return mended
}

var six = []Event{runStart, prompt, prompt, prompt, prompt, runEnd}

func TestSignsAsItGoes(t *testing.T) {
	dir, n := newDir(t), newNotary(t)
	signed := make(chan string, 10)
	n.Signed = func(id string) { signed <- id }
	w, err := n.Open(dir)
	must(t, err)
	must(t, w.Append(hookStart, prompt))
	if id := <-signed; id != testID {
		t.Errorf("told of %q", id)
	}
	n.reaches(dir, 2, 2, 0)
	must(t, w.Append(hookEnd))
	must(t, w.Close())
	n.reaches(dir, 3, 3, 0)
	n.record(dir, []Event{prompt})
	n.reaches(dir, 4, 4, 0)
	if owed, _ := os.ReadDir(n.Owed); len(owed) > 0 {
		t.Errorf("still owed: %v", owed)
	}
}

func TestEachKindOfTampering(t *testing.T) {
	stranger, _ := keyFrom(t, "b")
	resign := func(dir string, signer note.Signer, edit func(*Checkpoint)) {
		c, err := ParseCheckpoint([]byte(get(t, dir, checkpointFile)))
		must(t, err)
		edit(&c)
		signed, err := c.Sign(signer)
		must(t, err)
		put(t, dir, checkpointFile, string(signed))
	}
	remove := func(dir string, names ...string) {
		for _, name := range names {
			must(t, os.Remove(filepath.Join(dir, name)))
		}
	}
	n := newNotary(t)
	for name, c := range map[string]struct {
		tamper func(dir string, lines []string)
		want   DamageKind
	}{
		"edit":              {func(dir string, l []string) { lay(t, dir, with(l, 2, strings.Replace(l[2], "hello", "howdy", 1))) }, DamageEdited},
		"rehash":            {func(dir string, l []string) { lay(t, dir, rehash(l, 2)) }, DamageRewritten},
		"cut":               {func(dir string, l []string) { lay(t, dir, l[:4]) }, DamageCutShort},
		"delete the log":    {func(dir string, _ []string) { remove(dir, logFile, headFile) }, DamageMissing},
		"delete checkpoint": {func(dir string, _ []string) { remove(dir, checkpointFile) }, DamageUnsigned},
		"empty checkpoint":  {func(dir string, _ []string) { put(t, dir, checkpointFile, "") }, DamageBadCheckpoint},
		"another session's": {func(dir string, _ []string) { resign(dir, n.signer, func(c *Checkpoint) { c.Session = "s2" }) }, DamageBadCheckpoint},
		"another key": {func(dir string, l []string) {
			lay(t, dir, rehash(l, 2))
			resign(dir, stranger, func(c *Checkpoint) { c.Root = rootOf(t, linesOf(t, dir)) })
		}, DamageUnknownKey},
		"rehash, and mend the checkpoint's text": {func(dir string, l []string) {
			lay(t, dir, rehash(l, 2))
			put(t, dir, checkpointFile, strings.Replace(get(t, dir, checkpointFile), rootOf(t, l).String(), rootOf(t, rehash(l, 2)).String(), 1))
		}, DamageBadCheckpoint},
		"rehash past an earlier checkpoint": {func(dir string, l []string) {
			lay(t, dir, rehash(l, 4))
			resign(dir, n.signer, func(c *Checkpoint) { c.Frames, c.Root = 3, rootOf(t, l[:3]) })
		}, DamageUnsigned},
	} {
		dir := newDir(t)
		n.record(dir, six)
		c.tamper(dir, linesOf(t, dir))
		for _, when := range []string{"at once", "after the next frame"} {
			r, err := Check{Keys: n.Keys(), Required: true}.Session(dir)
			if err != nil || r.Damage == nil || r.Damage.Kind != c.want || r.Checkpoint != nil {
				t.Errorf("%s, %s: want %s, got %+v, %v", name, when, c.want, r.Damage, err)
			}
			if w, err := n.Open(dir); err == nil {
				must(t, errors.Join(w.Append(prompt), w.Close()))
			} else if !errors.Is(err, ErrDamaged) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if err := n.SignLate(dir); c.want != DamageUnsigned && !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: signing late gave %v", name, err)
		}
	}
}

func TestCheckpointsFromElsewhere(t *testing.T) {
	s := story()
	at := func(n int) Checkpoint { return Checkpoint{Session: testID, Frames: uint64(n), Root: rootOf(t, s[:n])} }
	forged := rehash(s, 3)
	r, err := Check{Also: []Checkpoint{at(6), at(2), at(4), at(2)}}.Session(folder(t, headFor(forged), forged...))
	if must(t, err); r.Damage == nil || r.Damage.Kind != DamageRewritten || !strings.Contains(r.Damage.Detail, "frames 2 to 3") {
		t.Errorf("got %+v", r.Damage)
	}
}

func TestALockedKeyOnlyDelays(t *testing.T) {
	dir, n := newDir(t), newNotary(t)
	n.locked.Store(true)
	n.record(dir, six[:2])
	n.record(dir, six[2:])
	n.reaches(dir, 6, 0, 0)
	honest, owed := linesOf(t, dir), get(t, n.Owed, testID)
	n.locked.Store(false)

	lay(t, dir, rehash(honest, 1))
	n.record(dir)
	n.reaches(dir, 6, 0, 0)

	lay(t, dir, honest)
	put(t, n.Owed, testID, owed)
	n.record(dir)
	n.reaches(dir, 6, 6, 0)
}

// A crash may come before a write that was noted, or in the middle of it.
func TestSigningGoesOnAfterACrash(t *testing.T) {
	dir, n := newDir(t), newNotary(t)
	n.record(dir, six[:1])
	n.locked.Store(true)
	n.record(dir, six[1:3], six[3:4])
	n.locked.Store(false)
	lines := linesOf(t, dir)
	lay(t, dir, lines[:3])
	put(t, dir, logFile, strings.Join(lines[:3], "")+lines[3][:50])
	n.record(dir)
	n.reaches(dir, 4, 4, 0) // the last is a gap
}

// A kill stops a write at the end of any page, so the log may have only some frames of a batch.
func TestSigningGoesOnAfterABatchIsCutShort(t *testing.T) {
	for kept := 1; kept < len(six); kept++ {
		for torn := range 2 {
			dir, n := newDir(t), newNotary(t)
			n.locked.Store(true)
			n.record(dir, six[:1], six[1:])
			n.locked.Store(false)
			lines := linesOf(t, dir)
			lay(t, dir, lines[:1])
			put(t, dir, logFile, strings.Join(lines[:kept], "")+lines[kept][:50*torn])
			n.record(dir)
			n.reaches(dir, uint64(kept+torn), uint64(kept+torn), 0)
		}
	}
}

// No crash takes away what came before the last write.
func TestALogCutBackIntoAnEarlierBatchIsNotSigned(t *testing.T) {
	for kept := 1; kept < 5; kept++ {
		dir, n := newDir(t), newNotary(t)
		n.locked.Store(true)
		n.record(dir, six[:5], six[5:])
		n.locked.Store(false)
		lay(t, dir, linesOf(t, dir)[:kept])
		n.record(dir)
		n.reaches(dir, uint64(kept), 0, 0)
	}
}

func TestWhatOthersWroteIsSignedOnlyLate(t *testing.T) {
	n := newNotary(t)
	for v := range 2 {
		old := forge(v, hookStart, prompt)
		dir := folder(t, headFor(old), old...)
		n.record(dir, []Event{prompt})
		n.reaches(dir, 3, 0, 0)
		must(t, n.SignLate(dir))
		n.record(dir, []Event{prompt})
		n.reaches(dir, 4, 4, 3)

		record(t, dir, prompt) // behind the notary's back
		n.record(dir, []Event{prompt})
		n.reaches(dir, 6, 4, 3)
		must(t, n.SignLate(dir))
		n.reaches(dir, 6, 6, 6)
	}
	dir := newDir(t)
	n.record(dir, six)
	must(t, n.SignLate(dir))
	n.reaches(dir, 6, 6, 0)
}

func TestAnEditUnderALiveWriterIsNotSigned(t *testing.T) {
	dir, n := newDir(t), newNotary(t)
	w, err := n.Open(dir)
	must(t, err)
	must(t, errors.Join(w.Append(six[:3]...), w.Sync()))
	lay(t, dir, rehash(linesOf(t, dir), 1))
	must(t, errors.Join(w.Append(runEnd), w.Close()))
	lines := linesOf(t, dir)
	_, prev, _ := strings.Cut(lines[3], `"prev":"`)
	lay(t, dir, with(lines, 3, rewrite(lines[3], prev[:64], lineHash(lines[2]))))
	if d := n.verify(dir).Damage; d == nil || d.Kind != DamageRewritten {
		t.Errorf("got %+v", d)
	}
}
