package vault

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"filippo.io/age"

	"nd7/chain"
)

// ErrWrongIdentity says that the frames are encrypted to others.
var ErrWrongIdentity = errors.New("none of these private keys is that of one of the session's recipients")

// An Order says how to fetch a log.
type Order struct {
	Identities []age.Identity
	// Keys are trusted. Unless OnlyKeys, a log that none of them signed is held to the key that it began with.
	Keys     chain.Keys
	OnlyKeys bool
	Progress func(done, total int64)
}

// Fetched is a log as far as it matches its checkpoints.
type Fetched struct {
	Signed // the last of those
	Tree   chain.Tree
	Bytes  int64
	// Conflict says why the vault's other checkpoints could not be met.
	Conflict string
}

// Fetch makes dir, which must be empty, the session's folder.
func (b *Bucket) Fetch(ctx context.Context, c *Copy, dir string, o Order) (got Fetched, err error) {
	all, _, withheld := b.Checkpoints(ctx, c, o.Keys)
	if withheld != nil && !errors.Is(withheld, ErrWithheld) {
		return got, withheld
	}
	wanted := believed(all, o.OnlyKeys)
	if len(wanted) == 0 {
		return got, cmp.Or(withheld, errors.New("none of its checkpoints has the signature that is required"))
	}
	log, err := os.OpenFile(filepath.Join(dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return got, err
	}
	defer log.Close()
	source := &pieces{ctx: ctx, bucket: b, copy: c, order: o, left: slices.Clone(c.pieces)}
	got, last, err := keepSigned(log, source, wanted)
	switch {
	case err != nil:
		return got, err
	case got.Frames == 0 && source.withheld != nil:
		return got, source.withheld
	case got.Frames == 0 && source.foreign:
		return got, ErrWrongIdentity
	case got.Frames == 0:
		return got, fmt.Errorf("%w: the vault's frames match none of its checkpoints", chain.ErrDamaged)
	case got.Conflict != "" && source.foreign:
		got.Conflict = "the rest is encrypted to other recipients"
	case withheld != nil, got.Conflict != "" && source.withheld != nil:
		got.Conflict = cmp.Or(withheld, source.withheld).Error()
	case slices.ContainsFunc(all, func(s Signed) bool { return s.Frames > got.Frames }):
		got.Conflict = cmp.Or(got.Conflict, "the rest is signed by another key")
	}
	note, _, err := b.get(ctx, got.from, maxCheckpoint)
	if err != nil {
		return got, err
	}
	if err := errors.Join(
		log.Truncate(got.Bytes),
		os.WriteFile(filepath.Join(dir, headFile), fmt.Appendf(nil, "%d %s\n", got.Frames-1, last), 0o600),
		os.WriteFile(filepath.Join(dir, checkpointFile), note, 0o600),
	); err != nil {
		return got, err
	}
	// The tree vouches for each line. This is for their links, as any verifier will see them.
	r, err := chain.Check{Keys: chain.Keys{got.Key}, Required: true}.Session(dir)
	if err == nil && r.Damage != nil {
		err = fmt.Errorf("%w: frame %d: %s", chain.ErrDamaged, r.Damage.Seq, r.Damage.Detail)
	}
	return got, err
}

// believed returns the checkpoints to hold the frames to, smallest first.
func believed(all []Signed, onlyTrusted bool) []Signed {
	onlyTrusted = onlyTrusted || slices.ContainsFunc(all, func(s Signed) bool { return s.Trusted })
	wanted := slices.DeleteFunc(slices.Clone(all), func(s Signed) bool {
		return !s.Trusted && (onlyTrusted || s.Key != all[0].Key)
	})
	slices.SortStableFunc(wanted, func(a, b Signed) int { return cmp.Compare(a.Frames, b.Frames) })
	return wanted
}

// keepSigned copies frames until the last checkpoint or the first bad line. It
// returns how far they match a checkpoint, and the hash of the frame there.
func keepSigned(log io.Writer, source io.Reader, wanted []Signed) (got Fetched, last string, err error) {
	var tree chain.Tree
	var size int64
	w, lines, unmet := bufio.NewWriter(log), wholeLines(source), len(wanted)
	for len(wanted) > 0 && lines.Scan() && tree.AddLine(lines.Bytes()) == nil {
		if _, err := w.Write(lines.Bytes()); err != nil {
			return got, "", err
		}
		size += int64(len(lines.Bytes()))
		for ; len(wanted) > 0 && wanted[0].Frames == tree.Size(); wanted = wanted[1:] {
			if wanted[0].Root == tree.Root() {
				got, last = Fetched{Signed: wanted[0], Tree: tree, Bytes: size}, hashOf(lines.Bytes())
				unmet--
			}
		}
	}
	if unmet > 0 {
		got.Conflict = "the vault also has checkpoints that these frames do not match"
	}
	if err := lines.Err(); errors.Is(err, ErrUnavailable) {
		return got, "", err
	}
	return got, last, w.Flush()
}

// pieces reads a log out of its pieces. Where several hold a byte the oldest
// counts, since whoever came later could not touch that one.
type pieces struct {
	ctx      context.Context
	bucket   *Bucket
	copy     *Copy
	order    Order
	left     []object // oldest first
	offset   int64    // of the end of plain
	plain    []byte
	foreign  bool  // a piece for offset was encrypted to others
	withheld error // or could not be read
}

func (p *pieces) Read(buf []byte) (int, error) {
	for len(p.plain) == 0 {
		i := slices.IndexFunc(p.left, func(o object) bool { return o.start <= p.offset && p.offset < o.end })
		if i < 0 {
			return 0, io.EOF
		}
		o := p.left[i]
		copy(p.left[1:], p.left[:i]) // It is at the front or near it, so that is the side to move.
		p.left = p.left[1:]
		sealed, _, err := p.bucket.get(p.ctx, o, maxAnswer-1)
		if errors.Is(err, ErrWithheld) {
			p.withheld = err
			continue
		} else if err != nil {
			return 0, err
		}
		plain, err := unseal(sealed, p.order.Identities)
		if other := (*age.NoIdentityMatchError)(nil); errors.As(err, &other) {
			p.foreign = true
		} else if err == nil && int64(len(plain)) == o.end-o.start {
			p.plain, p.offset, p.foreign, p.withheld = plain[p.offset-o.start:], o.end, false, nil
			p.order.Progress(p.offset, p.copy.Bytes)
		}
	}
	n := copy(buf, p.plain)
	p.plain = p.plain[n:]
	return n, nil
}
