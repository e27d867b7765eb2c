package inbox

import (
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	// The other screen, no cursor, no wrapping, and pastes marked as such.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h"
	leaveScreen = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// A terminal is the user's, borrowed between enter and leave.
type terminal struct {
	in, out *os.File
	saved   *term.State // nil unless borrowed
	drawn   string
}

// enter may be repeated: after a stop by SIGSTOP, the shell has put its own modes back.
func (t *terminal) enter() error {
	saved, err := term.MakeRaw(int(t.in.Fd()))
	if err != nil {
		return err
	}
	if t.saved == nil {
		t.saved = saved
	}
	t.drawn = ""
	_, err = t.out.WriteString(enterScreen)
	return err
}

// leave fails only if the terminal is gone, and then there is nothing to restore.
func (t *terminal) leave() {
	if t.saved != nil {
		_, _ = t.out.WriteString(leaveScreen)
		_ = term.Restore(int(t.in.Fd()), t.saved)
		t.saved = nil
	}
}

func (t *terminal) size() (width, height int) {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width < 1 || height < 1 {
		return 80, 24
	}
	return width, height
}

// draw replaces the screen in one write, if it has changed.
func (t *terminal) draw(lines []string) error {
	// Each row is cleared before it is written: clearing after a full row would take its last cell.
	screen := "\x1b[H\x1b[K" + strings.Join(lines, "\r\n\x1b[K")
	if _, height := t.size(); len(lines) < height {
		screen += "\r\n\x1b[J"
	}
	if screen == t.drawn {
		return nil
	}
	t.drawn = screen
	_, err := t.out.WriteString(screen)
	return err
}

// A stroke is a key and when it was read.
type stroke struct {
	key key
	at  time.Time
}

// readKeys sends keys until the terminal is gone, and then closes strokes.
func (t *terminal) readKeys(strokes chan<- stroke, done <-chan struct{}) {
	defer close(strokes)
	var kb keyboard
	buf := make([]byte, 4096)
	for {
		n, err := t.in.Read(buf)
		if err != nil {
			return
		}
		at := time.Now()
		for _, k := range kb.read(buf[:n]) {
			select {
			case strokes <- stroke{k, at}:
			case <-done:
				return
			}
		}
	}
}
