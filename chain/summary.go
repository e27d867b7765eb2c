package chain

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// tailWindow is how much of the end of a log Summarize reads.
	tailWindow = 64 << 10
	// maxSummaryFrame is the longest frame that a Summary holds whole.
	maxSummaryFrame = 256 << 10
)

// A Summary is what a list of sessions needs to know of one. None of it is verified.
type Summary struct {
	ID     string // the folder's name
	Frames uint64
	// First is the zero Frame if the first line is not a frame. Of a huge
	// frame, here and in End, Body and Hash are left out.
	First Frame
	// Started and Updated are the times of the first and last frames, or else of the file.
	Started, Updated time.Time
	// End is the session_end that closes the session, or nil while it is open.
	End *Frame
}

// Summarize describes the session in dir from a bounded part of its log,
// however large that is. A damaged log gives what can be had, and no error.
func Summarize(dir string) (Summary, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{ID: filepath.Base(dir)}
	h, _ := readHead(dir) // The log can do without it.
	if h.valid {
		s.Frames = h.seq + 1
	}
	log, info, err := openRegular(filepath.Join(dir, logFile), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) && h.exists {
		return s, nil
	} else if err != nil {
		return Summary{}, err
	}
	defer log.Close()

	s.Started, s.Updated = info.ModTime(), info.ModTime()
	start := readAt(log, 0, maxEnvelope)
	var life lifetime
	for text := range bytes.Lines(start) {
		if e, ok := parseEnvelope(text); ok && !life.begun {
			life.see(&e, 0)
		}
	}
	life.begun, life.ended = true, false
	if first := frameAt(log, 0); first != nil {
		s.First, s.Started = *first, time.Unix(0, first.TS)
	}
	if !s.readTail(log, info.Size(), &life) {
		life.readEndFile(dir, log)
	}
	if life.ended {
		s.End = frameAt(log, life.endOffset)
	}
	return s, nil
}

// readTail takes in the last lines, and reports whether they settle if the session has ended.
func (s *Summary) readTail(log io.ReaderAt, size int64, life *lifetime) (settled bool) {
	offset := max(0, size-tailWindow)
	// Unless it starts the log, the first piece is the end of a line, and a body can look like a frame.
	partial := offset > 0
	for text := range bytes.Lines(readAt(log, offset, size-offset)) {
		if e, ok := parseEnvelope(text); ok && !partial && bytes.HasSuffix(text, []byte("\n")) {
			s.Frames, s.Updated = e.seq+1, time.Unix(0, e.ts)
			settled = life.see(&e, offset) || settled
		}
		partial = false
		offset += int64(len(text))
	}
	return settled
}

// readEndFile takes in the frame that the end file points to, if there is one.
func (l *lifetime) readEndFile(dir string, log io.ReaderAt) {
	b, _ := readSmall(filepath.Join(dir, endFile)) // Most sessions have none.
	if offset, ok := parseUint(bytes.TrimSpace(b)); ok {
		if e, ok := parseEnvelope(readAt(log, int64(offset), maxEnvelope)); ok {
			l.see(&e, int64(offset))
		}
	}
}

// frameAt returns the frame at offset, only its envelope if it is huge, or nil.
func frameAt(log io.ReaderAt, offset int64) *Frame {
	if f, err := NewReader(io.NewSectionReader(log, offset, maxSummaryFrame)).Next(); err == nil {
		return &f
	}
	text, _, _ := bytes.Cut(readAt(log, offset, maxEnvelope), []byte("\n"))
	e, ok := parseEnvelope(text)
	if !ok {
		return nil
	}
	return &Frame{
		V: int(e.v), SessionID: unescape(e.id), Seq: e.seq, TS: e.ts, Host: unescape(e.host),
		Source: unescape(e.source), Kind: unescape(e.kind), Prev: string(e.prev[:]),
	}
}

// readAt returns as many of the n bytes at offset as can be read.
func readAt(r io.ReaderAt, offset, n int64) []byte {
	b := make([]byte, n)
	got, _ := r.ReadAt(b, offset)
	return b[:got]
}
