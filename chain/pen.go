package chain

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

var errNoKey = errors.New("there is no key to sign with")

// A pen signs one log. Its methods do nothing on nil.
type pen struct {
	notary       *Notary
	dir, session string
	late         uint64
	signed       uint64   // the frames that the checkpoint covers; Writer.syncMu guards it
	owed         *os.File // Writer.mu guards it
}

// penFor returns a pen if the log that w has just read is, to its end, the Notary's own work.
func (n *Notary) penFor(w *Writer, own *Checkpoint) *pen {
	if n == nil {
		return nil
	}
	p := &pen{notary: n, dir: w.dir, session: string(w.id)}
	if own != nil {
		p.signed, p.late = own.Frames, own.Late
	}
	if p.covers(w.tree.size) {
		return p
	}
	owed, _ := os.ReadFile(p.owedPath())
	latest, _, _ := strings.Cut(string(owed), "\n\n")
	root, last := w.tree.Root().String(), string(w.at.last[:])
	for line := range strings.Lines(latest) {
		if name, late, _ := strings.Cut(line, " "); name == root || name == last {
			var ok bool
			if p.late, ok = parseUint(bytes.TrimSpace([]byte(late))); ok && p.late <= w.tree.size {
				return p
			}
		}
	}
	p.close(true)
	return nil
}

func (p *pen) owedPath() string { return filepath.Join(p.notary.Owed, p.session) }

func (p *pen) covers(frames uint64) bool { return p != nil && p.signed == frames }

// owe notes a write before it is made. After a crash the log is then one of the two
// trees or, since a kill can cut a write short, ends in one of the frames between.
// An empty line parts the note from what is left of a longer one.
//
// It returns only a shortage, which passes, so that the write can wait.
// Any other failure can cost a signature, and must not cost a frame.
func (p *pen) owe(before, after *Tree, between []digest) (err error) {
	if p == nil {
		return nil
	}
	if p.owed == nil {
		p.owed, _, err = openRegular(p.owedPath(), os.O_WRONLY|os.O_CREATE)
	}
	if err == nil {
		late := fmt.Sprintf(" %20d\n", p.late)
		text := []byte(before.Root().String() + late + after.Root().String() + late)
		for i := range between {
			text = append(append(text, between[i][:]...), late...)
		}
		_, err = p.owed.WriteAt(append(text, '\n'), 0)
	}
	if isShortage(err) {
		return err
	}
	return nil
}

func isShortage(err error) bool {
	var errno syscall.Errno
	return errors.As(err, &errno) && slices.Contains([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE}, errno)
}

// sign writes the checkpoint of tree, once flush has put its frames on disk. The end
// of every run waits for this, so it is drafted and synced during flush.
func (p *pen) sign(tree *Tree, flush func() error) error {
	if p == nil || p.covers(tree.size) {
		return flush()
	}
	path := filepath.Join(p.dir, checkpointFile)
	drafted := make(chan error, 1)
	go func() { drafted <- p.draft(path+nextSuffix, tree) }()
	if flushErr, err := flush(), <-drafted; flushErr != nil || errors.Is(err, errNoKey) {
		return flushErr
	} else if err != nil {
		return err
	}
	if err := os.Rename(path+nextSuffix, path); err != nil {
		return err
	}
	p.signed = tree.size
	p.notary.Signed(p.session)
	return nil
}

func (p *pen) draft(path string, tree *Tree) error {
	signer := p.notary.Signer()
	if signer == nil {
		return errNoKey
	}
	signed, err := Checkpoint{Session: p.session, Frames: tree.size, Root: tree.Root(), Time: time.Now(), Late: p.late}.Sign(signer)
	if err != nil {
		return err
	}
	f, _, err := openRegular(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = f.Write(signed)
	return errors.Join(err, f.Sync(), f.Close()) // an empty checkpoint, after a power cut, would be damage
}

// close lets go of the note of what is owed, and removes it if nothing is.
func (p *pen) close(settled bool) {
	if p == nil {
		return
	}
	p.owed.Close()
	if settled {
		os.Remove(p.owedPath())
	}
}
