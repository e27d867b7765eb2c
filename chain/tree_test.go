package chain

import (
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

// rootOf is tlog's own idea of the tree.
func rootOf(t testing.TB, lines []string) tlog.Hash {
	var stored []tlog.Hash
	read := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, i := range indexes {
			found = append(found, stored[i])
		}
		return found, nil
	})
	for n, line := range lines {
		record, err := hex.DecodeString(lineHash(line))
		must(t, err)
		more, err := tlog.StoredHashes(int64(n), record, read)
		must(t, err)
		stored = append(stored, more...)
	}
	root, err := tlog.TreeHash(int64(len(lines)), read)
	must(t, err)
	return root
}

func TestTreeAgreesWithTlog(t *testing.T) {
	lines := forge(1, slices.Repeat([]Event{prompt}, 70)...)
	log := strings.Join(lines, "")
	var tree Tree
	for n, line := range lines {
		saved, _ := tree.MarshalText()
		tree = Tree{}
		must(t, errors.Join(tree.UnmarshalText(saved), tree.AddLine([]byte(line))))
		root, size, err := TreeHash(strings.NewReader(log), uint64(n+1))
		if want := rootOf(t, lines[:n+1]); err != nil || root != want || tree.Root() != want || !strings.HasSuffix(log[:size], line) {
			t.Fatalf("%d frames: %v", n+1, err)
		}
	}
	if _, _, err := TreeHash(strings.NewReader(log), 71); !errors.Is(err, ErrDamaged) {
		t.Errorf("past the end: %v", err)
	}
	if err := tree.AddLine([]byte(strings.Replace(lines[0], "hello", "howdy", 1))); !errors.Is(err, ErrDamaged) {
		t.Errorf("an edited line: %v", err)
	}
}

// Blocks hash the nodes within them, wherever in the tree they begin.
func TestTheTreeOfALogOfManyBlocks(t *testing.T) {
	var events []Event
	for i := range 3000 {
		events = append(events, padded(prompt, i*7919%2000))
	}
	lines := forge(1, events...)
	dir, c := signedFolder(t, lines)
	if !passes(c, exported(t, c, dir, &Span{1234, 2345})) {
		t.Error("the proofs do not hold")
	}
}
