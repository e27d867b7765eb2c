package chain

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

// A Writer appends to one session's log. It is safe for concurrent use.
//
// Most errors pass, as a full disk does, and the call can be made again. If an
// fsync of the log fails, or another program changes the log, every later
// Append fails: Close the Writer and Open another, which reads what is really there.
type Writer struct {
	dir, path string
	id, host  []byte
	log       *os.File
	file      fs.FileInfo // the identity of log

	// syncMu is held through a sync, so that heads are written in order and
	// Append need not wait. It guards the fields below it, and is taken before mu.
	syncMu  sync.Mutex
	synced  uint64 // how many frames head covers
	syncErr error  // a failed fsync of the log; a later one would succeed without the lost pages

	// mu guards writes to log, and the fields below it.
	mu         sync.Mutex
	at         position
	tree       Tree
	pen        *pen // nil unless the frames are to be signed; changing it needs syncMu too
	senders    senders
	timer      *time.Timer // set while a sync is due
	unreported error       // from a background sync
	broken     error       // why nothing more can be appended
	closed     bool
}

// Append writes a frame for each event, except those at or below their
// sender's last counter. If it returns an error, none was written. The frames
// reach the disk, and then head, within 100 ms.
func (w *Writer) Append(events ...Event) error {
	events = slices.Clone(events)
	for i := range events {
		body, err := events[i].storedBody()
		if err != nil {
			return fmt.Errorf("%w: %w", ErrBadEvent, err)
		}
		events[i].Body = body
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return fs.ErrClosed
	}
	if err := cmp.Or(w.takeUnreported(), w.broken); err != nil {
		return err
	}
	// Otherwise frames would go to a deleted file, or be glued to a stranger's bytes.
	if now, err := os.Stat(w.path); err != nil || !os.SameFile(now, w.file) || now.Size() != w.at.size {
		w.broken = errors.Join(fmt.Errorf("%s was changed by another program", w.path), err)
		return w.broken
	}
	before := w.at.frames
	err := w.write(events)
	if w.at.frames > before {
		w.schedule(before == 0)
	}
	return err
}

// write appends events whose bodies are ready to store, all or none.
func (w *Writer) write(events []Event) error {
	size := 0
	for _, e := range events {
		size += len(e.Body) + 512 // A guess at the envelope; append mends a wrong one.
	}
	buf := make([]byte, 0, size)
	at, tree := w.at, w.tree
	counters := map[string]uint64{} // of this batch, since w.senders must not learn of a failed one
	written := events[:0]
	var between []digest // of each new frame but the last
	for _, e := range events {
		if e.Sender != "" {
			if e.Counter <= max(counters[e.Sender], w.senders.last(e.Sender)) {
				continue
			}
			counters[e.Sender] = e.Counter
			written = append(written, e)
		}
		if at.frames > w.at.frames {
			between = append(between, at.last)
		}
		env := envelope{
			v: version, id: w.id, seq: at.frames, ts: cmp.Or(e.TS, time.Now().UnixNano()),
			host: w.host, source: []byte(e.Source), kind: []byte(e.Kind), prev: at.last,
		}
		start := len(buf)
		var hash digest
		buf, hash = appendFrame(buf, &env, e.Body)
		at.advance(&env, hash, int64(len(buf)-start))
		tree.add(hash.leaf(), nil)
	}
	if err := w.pen.owe(&w.tree, &tree, between); err != nil {
		return err
	}
	if _, err := w.log.Write(buf); err != nil {
		w.broken = w.log.Truncate(w.at.size)
		return errors.Join(err, w.broken)
	}
	w.at, w.tree = at, tree
	for _, e := range written {
		w.senders.note(e.Sender, e.Counter)
	}
	return nil
}

// Close syncs the log and lets go of its lock. A second Close does nothing.
func (w *Writer) Close() error {
	w.syncMu.Lock()
	defer w.syncMu.Unlock()
	w.mu.Lock()
	closed, unreported := w.closed, w.takeUnreported()
	w.closed = true
	w.mu.Unlock()
	if closed {
		return nil
	}
	err := cmp.Or(w.sync(), unreported)
	w.pen.close(w.pen.covers(w.at.frames))
	return errors.Join(err, w.log.Close())
}
