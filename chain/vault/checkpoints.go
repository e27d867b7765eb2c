package vault

import (
	"cmp"
	"context"
	"errors"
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

// Checkpoints reads every version of c's checkpoints, oldest first, and counts those that are none.
// If the error wraps ErrWithheld, the results stand, but one that may be any checkpoint is missing.
//
// One by an unknown key is returned too: on a machine that was taken over, the
// true key is the unknown one.
func (b *Bucket) Checkpoints(ctx context.Context, c *Copy, trusted chain.Keys) (all []Signed, junk int, err error) {
	if len(c.checkpoints) > maxCheckpoints {
		return nil, 0, errTooMany
	}
	refusals := make([]error, len(c.checkpoints))
	all = make([]Signed, len(c.checkpoints))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, o := range c.checkpoints {
		group.Go(func() error {
			note, signer, err := b.get(ctx, o, maxCheckpoint)
			if errors.Is(err, ErrWithheld) {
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
		return nil, 0, err
	}
	all = slices.DeleteFunc(all, func(s Signed) bool { return s.Frames == 0 })
	refusals = slices.DeleteFunc(refusals, func(err error) bool { return err == nil })
	return all, len(c.checkpoints) - len(all) - len(refusals), cmp.Or(refusals...)
}

// SignedBy reports whether one of keys may have signed c's first checkpoint.
func (b *Bucket) SignedBy(ctx context.Context, c *Copy, keys chain.Keys) (bool, error) {
	note, _, err := b.get(ctx, c.checkpoints[0], maxCheckpoint)
	if errors.Is(err, ErrWithheld) {
		return true, nil // It may be, and Checkpoints will say that it cannot tell.
	}
	_, bad := keys.Open(note)
	return bad == nil, err
}
