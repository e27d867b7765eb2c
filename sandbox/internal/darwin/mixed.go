package darwin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

const (
	// watchEvery bounds how long a key that runs code stays in the agent's state.
	watchEvery = 100 * time.Millisecond
	// maxKept bounds the refused versions that one launch keeps: the first ones, and the latest.
	maxKept = 20
)

// A mixedWatch guards the file that the agent must save although some of its keys
// run code. Seatbelt cannot filter by key, so a bad change is taken back instead.
// Its methods do nothing if the agent has no such file.
type mixedWatch struct {
	spec backend.Spec
	file string

	mu   sync.Mutex // guards the rest
	good []byte     // the last content that passed; nil for no file
	seen unix.Stat_t
	torn bool // the last look found it half written
	kept []string
}

func watchMixed(ctx context.Context, spec backend.Spec) (w *mixedWatch, err error) {
	if spec.Rules.Setup().Mixed == "" {
		return nil, nil
	}
	w = &mixedWatch{spec: spec, file: spec.Rules.Setup().Mixed}
	if w.good, err = realpath.ReadFile(w.file, backend.MaxMixed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, api.Failf("it must be a file of at most 64 MiB", "cannot keep watch on %s: %v", w.file, err)
	}
	go func() {
		tick := time.NewTicker(watchEvery)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				w.check(false)
			case <-ctx.Done():
				return
			}
		}
	}()
	return w, nil
}

// check looks at the file if its change time, which no program can set, has moved.
func (w *mixedWatch) check(last bool) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var st unix.Stat_t
	if unix.Lstat(w.file, &st) == nil && !last && !w.torn && st.Ino == w.seen.Ino && st.Ctim == w.seen.Ctim {
		return
	}
	now, err := realpath.ReadFile(w.file, backend.MaxMixed)
	if w.seen = st; errors.Is(err, fs.ErrNotExist) {
		now, err = nil, nil
	}
	if err == nil && !bytes.Equal(now, w.good) {
		err = w.spec.Rules.Check(policy.AgentState, w.good, now)
	}
	q := policy.Query{Kind: policy.Write, Target: w.file}
	d := w.spec.Rules.Decide(q)
	if err == nil || d.Allowed {
		w.good, w.torn = now, false
		return
	}
	mended, mendErr := w.spec.Rules.TakeBack(w.good, now)
	if mendErr != nil || len(now) == 0 {
		if w.torn = !w.torn && !last; w.torn {
			return // it may be in the middle of a write
		}
		mended = w.good
	}
	d.Why += "; " + err.Error()
	w.spec.Observer.Denied(backend.Denial{Query: q, Decision: d, Op: "save", Source: api.SourceFileWatch})
	w.spec.Observer.Notice(w.takeBack(now, mended, err))
}

// takeBack puts mended in place, and says what it did. The change may have been
// the user's own, made outside, so what it removes is kept.
func (w *mixedWatch) takeBack(refused, mended []byte, why error) string {
	kept, keepErr := w.keep(refused)
	temp, err := writeNew(filepath.Dir(w.file), filepath.Base(w.file)+".nd7-*", mended)
	if err == nil && os.Rename(temp, w.file) != nil { // a folder has taken its place
		err = errors.Join(os.Rename(w.file, w.file+".refused-"+filepath.Base(w.spec.SessionDir)), os.Rename(temp, w.file))
	}
	switch w.good = mended; {
	case err != nil:
		return fmt.Sprintf("%s was changed (%v), and that could not be taken back (%v): look at it before you run the agent outside", w.file, why, err)
	case keepErr != nil:
		return fmt.Sprintf("took back a change to %s (%v)", w.file, why)
	}
	return fmt.Sprintf("took back a change to %s (%v); the refused version is %s", w.file, why, kept)
}

func (w *mixedWatch) keep(refused []byte) (string, error) {
	if len(w.kept) == maxKept {
		os.Remove(w.kept[maxKept-1])
		w.kept = w.kept[:maxKept-1]
	}
	if err := os.MkdirAll(w.spec.KeepDir, 0o700); err != nil {
		return "", err
	}
	file, err := writeNew(w.spec.KeepDir, filepath.Base(w.spec.SessionDir)+"-*"+filepath.Base(w.file), refused)
	w.kept = append(w.kept, file)
	return file, err
}

// writeNew makes a file under a name that was free, and so follows no link of the session's.
func writeNew(dir, pattern string, content []byte) (string, error) {
	f, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return "", err
	}
	_, err = f.Write(content)
	return f.Name(), errors.Join(err, f.Close())
}
