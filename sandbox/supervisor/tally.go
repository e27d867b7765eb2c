package supervisor

import (
	"encoding/binary"
	"os"
)

// An eventTally keeps the count of a session's events on disk, so that the helper can
// say how many a killed supervisor had not sent. If it cannot be written, that
// number falls short, and nothing else is harmed.
type eventTally struct{ file *os.File }

// open starts a new file, as after the state folder was deleted.
func (t *eventTally) open(name string, count uint64) {
	t.file.Close()
	t.file, _ = os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	t.set(count)
}

func (t *eventTally) set(count uint64) {
	_, _ = t.file.WriteAt(binary.BigEndian.AppendUint64(nil, count), 0)
}

func (t *eventTally) remove() {
	if t.file != nil {
		os.Remove(t.file.Name())
		t.file.Close()
	}
}
