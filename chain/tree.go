package chain

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"
)

// A Tree is the RFC 6962 Merkle tree of a log's frames. It keeps only what
// growing takes, so a copy is a snapshot. The zero Tree is empty.
type Tree struct {
	size uint64
	// peaks holds the root of a whole subtree for each bit that is set in size.
	peaks [64]tlog.Hash
}

// leafOf is tlog.RecordHash of a frame's hash, without that function's allocations.
func leafOf(sum *[32]byte) tlog.Hash {
	var record [1 + len(sum)]byte
	copy(record[1:], sum[:])
	return sha256.Sum256(record[:])
}

// leaf is for a digest that spell made.
func (d *digest) leaf() tlog.Hash {
	var sum [32]byte
	_, _ = hex.Decode(sum[:], d[:])
	return leafOf(&sum)
}

// add grows the tree, and tells made, if set, of each new hash, in the order of tlog.StoredHashIndex.
// above are the first nodes that hash completes, if they are known.
func (t *Tree) add(hash tlog.Hash, made func(tlog.Hash), above ...tlog.Hash) {
	for level := 0; ; level++ {
		if made != nil {
			made(hash)
		}
		if t.size>>level&1 == 0 {
			t.peaks[level] = hash
			t.size++
			return
		}
		if level < len(above) {
			hash = above[level]
		} else {
			hash = tlog.NodeHash(t.peaks[level], hash)
		}
	}
}

// AddLine adds the frame in line, with or without its newline, unless that does not match its own hash.
func (t *Tree) AddLine(line []byte) error {
	rest, hash, ok := cutSeal(bytes.TrimSuffix(line, []byte("\n")))
	if !ok || hashOf(append(rest[:len(rest):len(rest)], '}')) != hash {
		return damaged(&Damage{Seq: t.size, Kind: DamageEdited, Detail: "its bytes do not match its hash"})
	}
	t.add(hash.leaf(), nil)
	return nil
}

// Size counts the frames.
func (t *Tree) Size() uint64 { return t.size }

// Root returns the tree's hash.
func (t *Tree) Root() tlog.Hash {
	if t.size == 0 {
		return sha256.Sum256(nil)
	}
	root := t.peaks[bits.TrailingZeros64(t.size)]
	for rest := t.size & (t.size - 1); rest != 0; rest &= rest - 1 {
		root = tlog.NodeHash(t.peaks[bits.TrailingZeros64(rest)], root)
	}
	return root
}

// MarshalText saves the tree, for going on without reading its frames again.
func (t Tree) MarshalText() ([]byte, error) {
	text := strconv.AppendUint(nil, t.size, 10)
	for rest := t.size; rest != 0; rest &= rest - 1 {
		text = append(append(text, ' '), t.peaks[bits.TrailingZeros64(rest)].String()...)
	}
	return text, nil
}

// UnmarshalText reads what MarshalText wrote.
func (t *Tree) UnmarshalText(text []byte) (err error) {
	words := bytes.Split(text, []byte(" "))
	size, ok := parseUint(words[0])
	if !ok || len(words)-1 != bits.OnesCount64(size) {
		return errors.New("malformed tree")
	}
	*t = Tree{size: size}
	for _, word := range words[1:] {
		if t.peaks[bits.TrailingZeros64(size)], err = tlog.ParseHash(string(word)); err != nil {
			return err
		}
		size &= size - 1
	}
	return nil
}

// TreeHash returns the root of the first n frames of the log in r, and their
// size in bytes. If they are not a chain, the error wraps ErrDamaged.
func TreeHash(r io.Reader, n uint64) (root tlog.Hash, size int64, err error) {
	var tree Tree
	w, err := walkLog(r, head{}, func(l *line) {
		if tree.size < n {
			tree.add(l.leaf, nil, l.above...)
			size += l.size + 1
		}
	})
	switch {
	case tree.size == n:
		return tree.Root(), size, nil
	case err != nil:
		return root, 0, err
	case w.damage == nil:
		w.blame(w.frames, DamageCutShort, fmt.Sprintf("the log has %d frames, not %d", w.frames, n))
	}
	return root, 0, damaged(w.damage)
}
