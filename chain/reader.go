package chain

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ErrBadLine is wrapped by the error for a line that is not a frame. Reading can go on after it.
var ErrBadLine = errors.New("not a frame")

// A Reader reads frames. It does not check their hashes; Verify does.
type Reader struct {
	src     io.Reader
	r       *bufio.Reader
	pending []byte // the line so far
	tooLong bool   // the line is past the limit, and is being passed over
	line    []byte
	number  uint64
}

// NewReader returns a Reader of the log in r.
func NewReader(r io.Reader) *Reader {
	return &Reader{src: r, r: bufio.NewReaderSize(r, 16<<10)}
}

// Next returns the next frame, or io.EOF if there is no whole line left. It
// can be called again once the log has grown, and after an error that wraps
// ErrBadLine.
func (r *Reader) Next() (Frame, error) {
	r.line = nil
	if err := r.fill(); err != nil {
		return Frame{}, err
	}
	line, tooLong := r.pending, r.tooLong
	r.pending, r.tooLong = line[:0], false
	r.number++
	if tooLong {
		return Frame{}, fmt.Errorf("line %d: %w: it is longer than %d bytes", r.number, ErrBadLine, maxLine)
	}
	// The decoder's own errors quote the line, which an agent may have chosen.
	var f Frame
	if json.Unmarshal(line, &f) != nil || f.Kind == "" || f.Hash == "" {
		return Frame{}, fmt.Errorf("line %d: %w", r.number, ErrBadLine)
	}
	r.line = line
	return f, nil
}

// Line returns the exact bytes of the frame that Next just returned, without
// the newline. They last until Next is called again.
func (r *Reader) Line() []byte { return r.line }

// fill reads to the end of the line.
func (r *Reader) fill() error {
	for {
		piece, err := r.r.ReadSlice('\n')
		if err == nil {
			piece = piece[:len(piece)-1]
		}
		if r.tooLong || len(r.pending)+len(piece) > maxLine {
			r.pending, r.tooLong = nil, true
		} else {
			r.pending = append(r.pending, piece...)
		}
		if errors.Is(err, io.EOF) {
			r.unread()
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// unread goes back to the start of a half-written line, if the source can:
// a writer may take those bytes back and put another frame in their place.
func (r *Reader) unread() {
	if s, ok := r.src.(io.Seeker); ok && len(r.pending) > 0 {
		if _, err := s.Seek(-int64(len(r.pending)), io.SeekCurrent); err == nil {
			r.pending = r.pending[:0]
		}
	}
}
