package chain

import "bytes"

// A position is the state of a log after some number of frames.
type position struct {
	frames uint64
	size   int64
	last   digest // what the next frame's prev must be
	lifetime
}

// advance moves past a frame whose line, with its newline, is size bytes long.
func (p *position) advance(e *envelope, hash digest, size int64) {
	p.see(e, p.size)
	p.frames++
	p.size += size
	p.last = hash
}

// A lifetime follows whether a session is open or ended.
type lifetime struct {
	begun      bool
	supervised bool
	ended      bool
	endOffset  int64 // of the frame that ended it
}

// see takes in the frame at offset, and reports whether it ends or reopens the session.
func (l *lifetime) see(e *envelope, offset int64) bool {
	control := bytes.HasPrefix(e.source, []byte("control:"))
	// A gap comes first when the real first frame was torn and then sent again.
	if !l.begun && (control || string(e.kind) != KindGap) {
		l.begun, l.supervised = true, control
	}
	switch {
	case l.closedBy(e):
		l.ended, l.endOffset = true, offset
	case string(e.kind) == KindSessionStart && !l.supervised:
		l.ended = false
	default:
		return false
	}
	return true
}

// closedBy reports whether e ends the session. Under a supervisor, the agent's word does not.
func (l *lifetime) closedBy(e *envelope) bool {
	return string(e.kind) == KindSessionEnd && (!l.supervised || !bytes.HasPrefix(e.source, []byte("intent:")))
}
