// Package recorder keeps the writers of the sessions' chains.
package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"slices"
	"sync"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/redact"
)

// maxOpen is how many writers stay open between calls. Opening one reads its whole log.
const maxOpen = 64

// A Recorder lends out each session's Log to one caller at a time.
type Recorder struct {
	dirs   paths.Dirs
	notary *chain.Notary

	mu     sync.Mutex // guards the fields below, and each Log's users and used
	logs   map[string]*Log
	clock  uint64
	closed bool
}

// A Log is one session's chain.
type Log struct {
	id, dir string
	notary  *chain.Notary
	users   int
	used    uint64

	mu     sync.Mutex // held by the borrower; guards the fields below
	writer *chain.Writer
	shut   bool
}

// New returns a Recorder of the sessions in d.
func New(d paths.Dirs, n *chain.Notary) *Recorder {
	return &Recorder{dirs: d, notary: n, logs: map[string]*Log{}}
}

// With calls f while no other caller has the session. The id must have been checked.
func (r *Recorder) With(id string, f func(*Log) error) error {
	r.mu.Lock()
	l := r.logs[id]
	if l == nil {
		l = &Log{id: id, dir: r.dirs.Session(id), notary: r.notary, shut: r.closed}
		r.logs[id] = l
	}
	r.clock++
	l.users, l.used = l.users+1, r.clock
	stale := r.stalest()
	r.mu.Unlock()
	if stale != nil {
		// Closing may sync, which is no concern of this caller's.
		go func() { stale.report(r.lend(stale, (*Log).Close)) }()
	}
	return r.lend(l, f)
}

// stalest borrows the log to close, if too many are open. It needs mu.
func (r *Recorder) stalest() (stale *Log) {
	if len(r.logs) <= maxOpen {
		return nil
	}
	for _, l := range r.logs {
		if l.users == 0 && (stale == nil || l.used < stale.used) {
			stale = l
		}
	}
	if stale != nil {
		stale.users++
	}
	return stale
}

// lend calls f for a caller that is counted among l's users.
func (r *Recorder) lend(l *Log, f func(*Log) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := fs.ErrClosed
	if !l.shut {
		err = f(l)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.users--; l.users == 0 && l.writer == nil {
		delete(r.logs, l.id)
	}
	return err
}

// Close waits for the borrowers, and syncs and closes every log. With fails from then on.
func (r *Recorder) Close() error {
	r.mu.Lock()
	r.closed = true
	logs := slices.Collect(maps.Values(r.logs))
	r.mu.Unlock()
	var err error
	for _, l := range logs {
		l.mu.Lock()
		err, l.shut = errors.Join(err, l.Close()), true
		l.mu.Unlock()
	}
	return err
}

// Append writes a sender's events. It replaces each that can never be written
// by a gap, in events too, since its sender would otherwise try for ever.
func (l *Log) Append(sender string, events ...api.Event) error {
	err := l.write(sender, events)
	if !errors.Is(err, chain.ErrBadEvent) {
		return err
	}
	for i, e := range events {
		if err = l.write(sender, events[i:i+1]); errors.Is(err, chain.ErrBadEvent) {
			if events[i], err = Event(api.SourceHelper, chain.KindGap, api.GapBody{Reason: err.Error(), Events: 1, Bytes: int64(len(e.Body))}); err == nil {
				events[i].Counter, events[i].TS = e.Counter, e.TS
				err = l.write(sender, events[i:i+1])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Event makes an event of the helper's own.
func Event[Body any](source, kind string, body Body) (api.Event, error) {
	data, err := api.Marshal(body)
	return api.Event{Source: source, Kind: kind, Body: data}, err
}

func (l *Log) write(sender string, events []api.Event) (err error) {
	if len(events) == 0 {
		return nil
	}
	batch := make([]chain.Event, len(events))
	for i, e := range events {
		batch[i] = chain.Event{Sender: sender, Counter: e.Counter, TS: e.TS, Source: e.Source, Kind: e.Kind, Body: redact.JSON(e.Body)}
	}
	// A writer that failed may be broken for good, and a new one reads what is really there.
	if l.writer != nil {
		if err = l.writer.Append(batch...); err == nil || errors.Is(err, chain.ErrBadEvent) {
			return err
		}
		l.report(errors.Join(err, l.Close()))
	}
	if l.writer, err = l.notary.Open(l.dir); err != nil {
		return err
	}
	return l.writer.Append(batch...)
}

// LastCounter returns the counter of the last event of sender's that is written.
func (l *Log) LastCounter(sender string) (counter uint64, err error) {
	if l.writer == nil {
		if l.writer, err = l.notary.Open(l.dir); err != nil {
			return 0, err
		}
	}
	return l.writer.LastCounter(sender), nil
}

// Sign signs the frames that were written while there was no key.
func (l *Log) Sign() (err error) {
	if l.writer != nil {
		return l.writer.Sync()
	}
	if l.writer, err = l.notary.Open(l.dir); err != nil {
		return err
	}
	return l.Close()
}

// SignLate signs the whole log, whoever wrote it.
func (l *Log) SignLate() error {
	if err := l.Close(); err != nil {
		return err
	}
	return l.notary.SignLate(l.dir)
}

// Close syncs the log, its head and its checkpoint, and lets go of its writer until the next Append.
func (l *Log) Close() error {
	if l.writer == nil {
		return nil
	}
	err := l.writer.Close()
	l.writer = nil
	if err != nil {
		return fmt.Errorf("syncing: %w", err)
	}
	return nil
}

func (l *Log) report(err error) {
	if err != nil && !errors.Is(err, fs.ErrClosed) {
		log.Printf("session %s: %v", l.id, err)
	}
}
