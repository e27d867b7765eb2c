package vault

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"nd7/chain"
)

const (
	maxCheckpoint = 16 << 10
	// maxCheckpoints is a month of one session, shipped twice a minute.
	maxCheckpoints = 100_000
	// readers is how many checkpoints are asked for at once.
	readers = 8
)

// A Signed is a checkpoint from the vault whose signature holds.
type Signed struct {
	chain.Checkpoint
	// Trusted is false if its key is only the vault's word.
	Trusted bool
	from    object
}

// Unused counts the versions of a log's checkpoints that gave none.
type Unused struct {
	Junk int // are none
	// Withheld is the error for one that could not be read, and so may be any checkpoint.
	Withheld error
}

// Checkpoints reads every version of c's checkpoints, oldest first.
//
// One by an unknown key is returned too: on a machine that was taken over, the
// true key is the unknown one.
func (b *Bucket) Checkpoints(ctx context.Context, c *Copy, trusted chain.Keys) (all []Signed, unused Unused, err error) {
	if len(c.checkpoints) > maxCheckpoints {
		return nil, unused, errTooMany
	}
	refusals := make([]error, len(c.checkpoints))
	all = make([]Signed, len(c.checkpoints))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, o := range c.checkpoints {
		group.Go(func() error {
			note, signer, err := b.get(ctx, o, maxCheckpoint)
			if isWithheld(err) {
				refusals[i] = err
				return nil
			} else if err != nil {
				return err
			}
			opened, bad := trusted.Open(note)
			if bad != nil {
				opened, _ = chain.Keys{chain.Key(signer)}.Open(note) // It stays zero if that fails too.
			}
			if opened.Session == c.Session {
				all[i] = Signed{opened, bad == nil, o}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, unused, err
	}
	all = slices.DeleteFunc(all, func(s Signed) bool { return s.Frames == 0 })
	refusals = slices.DeleteFunc(refusals, func(err error) bool { return err == nil })
	return all, Unused{len(c.checkpoints) - len(all) - len(refusals), cmp.Or(refusals...)}, nil
}

// SignedBy reports whether one of keys may have signed c's first checkpoint.
func (b *Bucket) SignedBy(ctx context.Context, c *Copy, keys chain.Keys) (bool, error) {
	note, _, err := b.get(ctx, c.checkpoints[0], maxCheckpoint)
	if isWithheld(err) {
		return true, nil // It may be, and Checkpoints will say that it cannot tell.
	}
	_, bad := keys.Open(note)
	return bad == nil, err
}
