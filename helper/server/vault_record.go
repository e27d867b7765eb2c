package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nd7/chain"
	"nd7/chain/vault"
	"nd7/helper/api"
)

// recordPrunes adds to the record of pruning, and returns once that is on disk and signed.
func (v *shipper) recordPrunes(ctx context.Context, bodies []api.PruneBody) error {
	if v.s.key.Signer() == nil {
		if err := v.s.key.Load(ctx, v.s.keystore.Asking()); err != nil {
			return fmt.Errorf("the record of pruning cannot be signed: %w", err)
		}
	}
	dir := v.folder(api.PruneLog)
	events := make([]chain.Event, len(bodies))
	for i, body := range bodies {
		data, err := api.Marshal(body)
		if err != nil {
			return err
		}
		events[i] = chain.Event{Source: api.SourceUser, Kind: api.KindPrune, Body: data}
	}
	// Nothing is appended unless it will be signed, and opening signs what a crash left unsigned.
	for _, batch := range [][]chain.Event{nil, events} {
		w, err := v.s.notary.Open(dir)
		if err == nil {
			err = errors.Join(w.Append(batch...), w.Close())
		}
		if err == nil {
			err = v.checkRecord(dir)
		}
		if err != nil {
			return api.Failf("see 'nd7 verify "+dir+"'; if it is damaged, move it away, and fetch "+api.PruneLog+" if you have a vault",
				"nothing was removed, since it could not be recorded: %v", err)
		}
	}
	return nil
}

func (v *shipper) checkRecord(dir string) error {
	r, err := chain.Check{Keys: v.s.key.Public()}.Session(dir)
	switch {
	case err != nil:
		return err
	case r.Frames == 0 && (r.Damage == nil || r.Damage.Kind == chain.DamageBadHead): // It is new.
		return nil
	case r.Checkpoint == nil || r.Checkpoint.Frames != r.Frames:
		return errors.New("the record of pruning is not all signed by this machine")
	}
	return nil
}

// A pruneRecord is the signed part of the record of pruning.
type pruneRecord struct {
	entries  map[string][]pruneEntry // by session
	shipped  uint64                  // the frames that the vault vouches for
	withheld error                   // for a checkpoint of it that cannot be read
}

type pruneEntry struct {
	api.PruneBody
	seq uint64
	ts  int64
}

// readRecord returns an empty record if there is none, or none to believe.
func (a *auditor) readRecord(ctx context.Context) (*pruneRecord, error) {
	record, dir := &pruneRecord{entries: map[string][]pruneEntry{}}, a.folder(api.PruneLog)
	origin, _ := vault.Origin(dir)
	copies, err := a.bucket.Copies(ctx, api.PruneLog+"/")
	if err != nil {
		return nil, err
	}
	check := chain.Check{Keys: a.keys, Required: true}
	for _, c := range slices.DeleteFunc(copies, func(c *vault.Copy) bool { return c.Origin != origin }) {
		signed, _, err := a.bucket.Checkpoints(ctx, c, a.keys)
		if errors.Is(err, vault.ErrWithheld) {
			record.withheld = err
		} else if err != nil {
			return nil, err
		}
		for _, s := range signed {
			check.Also, record.shipped = append(check.Also, s.Checkpoint), max(record.shipped, s.Frames)
		}
	}
	report, err := check.Session(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && report.Checkpoint == nil {
		return record, nil
	} else if err != nil {
		return nil, err
	}
	return record, eachFrame(dir, report.Checkpoint.Frames, func(f chain.Frame) {
		if e := (pruneEntry{seq: f.Seq, ts: f.TS}); f.Kind == api.KindPrune && json.Unmarshal(f.Body, &e.PruneBody) == nil {
			record.entries[e.Session] = append(record.entries[e.Session], e)
		}
	})
}

func eachFrame(dir string, count uint64, see func(chain.Frame)) error {
	log, err := os.Open(filepath.Join(dir, "events.ndjson"))
	if err != nil {
		return err
	}
	defer log.Close()
	frames := chain.NewReader(log)
	for range count {
		f, err := frames.Next()
		if err != nil {
			return err
		}
		see(f)
	}
	return nil
}

// wasPruned says what became of a log that the vault has and this machine has not.
func (a *auditor) wasPruned(ctx context.Context, c *vault.Copy, signed []vault.Signed) (_ api.Standing, detail string, err error) {
	if a.record == nil {
		if a.record, err = a.readRecord(ctx); err != nil {
			return "", "", err
		}
	}
	standing, detail := api.VaultDeleted, "the vault has it, it is gone from this machine, and no signed record says that it was pruned"
	for _, e := range a.record.entries[c.Session] {
		last, _ := chain.ParseCheckpoint([]byte(e.Checkpoint)) // Without one, it matches nothing.
		switch {
		case e.Origin != c.Origin:
		// Pruning must not be a way to be rid of a log that was rewritten or cut.
		case slices.ContainsFunc(signed, func(s vault.Signed) bool {
			return s.Frames > last.Frames || s.Frames == last.Frames && s.Root != last.Root
		}):
			detail = "what was pruned under its name is not the log that the vault has"
		case a.record.withheld != nil:
			standing, detail = api.VaultUnchecked, "in the record of pruning, "+a.record.withheld.Error()
		case e.seq < a.record.shipped:
			return api.VaultPruned, time.Unix(0, e.ts).Format("2006-01-02 15:04"), nil
		default:
			standing, detail = api.VaultUnchecked, "the record of its pruning is not in the vault yet; 'nd7 ship' sends it"
		}
	}
	return standing, detail, nil
}
