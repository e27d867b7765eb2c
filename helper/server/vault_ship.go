package server

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"nd7/chain"
	"nd7/chain/vault"
	"nd7/helper/api"
	"nd7/helper/internal/keystore"
	"nd7/helper/sessions"
)

// A localLog is a chain on this machine, and how far the vault has it.
type localLog struct {
	id     string
	frames uint64 // that are signed, or that the helper is about to sign
	late   bool
	// older says that it is from before signing, or from another machine, and nobody has asked to ship it.
	older bool
	mark  vault.Mark
}

func (l localLog) waiting() uint64 {
	if l.older {
		return 0
	}
	return l.frames - min(l.frames, l.mark.Tree.Size())
}

// look reads little, since it is done for every session at the helper's start.
func (v *shipper) look(settings *vaultSettings, id string) localLog {
	dir := v.folder(id)
	mark, asked := vault.ReadMark(dir, settings.URL, settings.Machine)
	signed, _ := chain.ReadCheckpoint(dir)
	c, _ := chain.ParseCheckpoint(signed) // Without one, no frame is signed.
	l := localLog{id: id, frames: c.Frames, late: c.Late > 0, mark: mark}
	_, settled := os.Lstat(filepath.Join(v.s.dirs.Owed(), id))
	if settled == nil {
		sum, _ := chain.Summarize(dir)
		l.frames = max(l.frames, sum.Frames)
	}
	if !asked {
		_, err := v.s.key.Public().Open(signed)
		l.older = l.late || l.frames == 0 || errors.Is(err, chain.ErrUnknownKey)
	}
	return l
}

// localIDs lists the chains here, the record of pruning last.
func (v *shipper) localIDs() (ids []string, err error) {
	entries, err := os.ReadDir(v.s.dirs.Sessions())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if e.IsDir() && chain.CheckID(e.Name()) == nil && e.Name() != api.PruneLog {
			ids = append(ids, e.Name())
		}
	}
	if _, err := os.Stat(v.folder(api.PruneLog)); err == nil {
		ids = append(ids, api.PruneLog)
	}
	return ids, nil
}

func (v *shipper) survey(settings *vaultSettings) (logs []localLog, err error) {
	ids, err := v.localIDs()
	for _, id := range ids {
		logs = append(logs, v.look(settings, id))
	}
	return logs, err
}

// ship sends what waits of one session, or if asked for it all that is signed.
// It needs the turn. An error is the vault's; the log's own is in the result.
func (v *shipper) ship(ctx context.Context, store *keystore.Store, id string, asked bool, progress meter) (api.Shipped, error) {
	result, err := v.send(ctx, store, id, asked, progress)
	v.update(func(q *shipQueue, now time.Time) {
		switch {
		case err != nil && ctx.Err() != nil:
			q.putBack(id, "", now)
		case err != nil:
			q.putBack(id, err.Error(), now)
		case result.Error != "":
			q.done(id, "session "+id+": "+result.Error, now)
		default:
			q.done(id, "", now)
		}
	})
	return result, err
}

func (v *shipper) send(ctx context.Context, store *keystore.Store, id string, asked bool, progress meter) (api.Shipped, error) {
	settings, bucket, err := v.open(ctx, store)
	if err != nil {
		return api.Shipped{}, err
	}
	recipients, err := vault.ParseRecipients(settings.Recipients)
	if err != nil {
		return api.Shipped{}, err
	}
	l := v.look(settings, id)
	had := l.mark.Tree.Size()
	if asked || l.waiting() > 0 {
		err = bucket.Ship(ctx, v.folder(id), &l.mark, vault.Shipment{
			Recipients: recipients, Retain: settings.Retain, Keys: v.s.key.Public(), Progress: progress,
		})
	}
	result := api.Shipped{ID: id, Frames: l.mark.Tree.Size(), Sent: l.mark.Tree.Size() - had, Late: l.late}
	switch {
	case errors.Is(err, vault.ErrUnavailable):
		return result, err
	case errors.Is(err, vault.ErrUnsigned) && !asked: // Its first checkpoint will queue it again.
	case err != nil:
		result.Error = err.Error()
	}
	return result, nil
}

// shipNow is nd7 ship.
func (v *shipper) shipNow(ctx context.Context, call api.ShipCall, progress meter) ([]api.Shipped, error) {
	settings, bucket, err := v.open(ctx, v.s.keystore.Asking())
	if err != nil {
		return nil, err
	}
	done, err := v.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	logs, err := v.chosen(settings, call)
	if err != nil {
		return nil, err
	}
	list, asked := []api.Shipped{}, call != api.ShipCall{}
	if asked {
		logs, list = v.request(ctx, logs)
	}
	if len(logs) > 0 {
		if err := awake(ctx, bucket, settings); err != nil {
			return nil, err
		}
	}
	for i, l := range logs {
		const share = 1000 // of each log
		v.s.signIfOwed(l.id)
		result, err := v.ship(ctx, v.s.keystore, l.id, asked, func(done, total int64) {
			progress(int64(i)*share+share*done/total, int64(len(logs))*share)
		})
		if err != nil {
			return nil, err
		}
		list = append(list, result)
	}
	return list, nil
}

// awake spares a user the minute that an upload waits for a silent vault. Any answer will do.
func awake(ctx context.Context, bucket *vault.Bucket, settings *vaultSettings) error {
	ctx, cancel := context.WithTimeout(ctx, userPatience)
	defer cancel()
	if err := bucket.Ping(ctx, settings.Machine); ctx.Err() != nil {
		return err
	}
	return nil
}

func (v *shipper) chosen(settings *vaultSettings, call api.ShipCall) (logs []localLog, err error) {
	if call.Session != "" {
		id, err := sessions.Resolve(v.s.dirs, call.Session)
		if err != nil {
			return nil, err
		}
		return []localLog{v.look(settings, id)}, nil
	}
	all, err := v.survey(settings)
	for _, l := range all {
		if l.waiting() > 0 || call.All && !v.whollyShipped(l) {
			logs = append(logs, l)
		}
	}
	return logs, err
}

// request signs logs that the user has asked to ship, and marks them, so that
// the background goes on with them should the vault be away now.
func (v *shipper) request(ctx context.Context, logs []localLog) (ready []localLog, failed []api.Shipped) {
	failed = []api.Shipped{}
	for _, l := range logs {
		var err error
		// A log that the helper is writing signs itself.
		if _, settled := os.Lstat(filepath.Join(v.s.dirs.Owed(), l.id)); l.id != api.PruneLog && (settled != nil || v.s.key.Signer() == nil) {
			err = v.s.signLate(ctx, l.id)
		}
		if err == nil {
			err = l.mark.Write(v.folder(l.id))
		}
		if err != nil {
			failed = append(failed, api.Shipped{ID: l.id, Frames: l.mark.Tree.Size(), Error: err.Error()})
			continue
		}
		v.signed(l.id)
		ready = append(ready, l)
	}
	return ready, failed
}

// whollyShipped reports whether the vault has every frame of a log, signed or not.
func (v *shipper) whollyShipped(l localLog) bool {
	sum, err := chain.Summarize(v.folder(l.id))
	return err == nil && l.mark.Tree.Size() > 0 && l.mark.Tree.Size() >= sum.Frames
}
