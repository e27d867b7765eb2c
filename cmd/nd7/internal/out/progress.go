package out

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// progressDelay keeps quick work from flashing a line.
	progressDelay = 500 * time.Millisecond
	progressEvery = 100 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// A Progress shows how far long work has come, on one line that it takes away
// again. It is safe for concurrent use.
type Progress struct {
	label string
	total int64
	done  atomic.Int64

	mu    sync.Mutex // guards the fields below, and the terminal's last line
	to    io.Writer
	timer *time.Timer // nil if there is no terminal, and once stopped
	drawn bool
}

// StartProgress shows label, which must be safe, and a share of total on stderr, if that is a terminal.
func StartProgress(label string, total int64) *Progress {
	if !IsTerminal(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return &Progress{}
	}
	return startProgress(os.Stderr, label, total, progressDelay)
}

func startProgress(to io.Writer, label string, total int64, delay time.Duration) *Progress {
	p := &Progress{label: label, total: max(total, 1), to: to}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(delay, p.draw)
	return p
}

// Add counts n more of the total as done.
func (p *Progress) Add(n int64) { p.done.Add(n) }

// Pause takes the line away while f prints.
func (p *Progress) Pause(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		fmt.Fprint(p.to, eraseLine)
		p.drawn = false
	}
	f()
}

// Stop takes the line away for good. It may be called again.
func (p *Progress) Stop() {
	p.Pause(func() {
		if p.timer != nil {
			p.timer.Stop()
			p.timer = nil
		}
	})
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		fmt.Fprintf(p.to, "%s%s… %d%%", eraseLine, p.label, min(100, 100*p.done.Load()/p.total))
		p.drawn = true
		p.timer.Reset(progressEvery)
	}
}
