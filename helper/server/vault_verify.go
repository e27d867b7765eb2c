package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"nd7/chain"
	"nd7/chain/vault"
	"nd7/helper/api"
	"nd7/helper/sessions"
)

// An auditor holds this machine's chains to the vault.
type auditor struct {
	*shipper
	bucket *vault.Bucket
	// keys are trusted, and claimed are those of them that the caller gave.
	keys, claimed chain.Keys
	local         map[string]localLog      // as they were before the vault was listed
	copies        map[string][]*vault.Copy // by session
	record        *pruneRecord             // read when it is first needed
}

func (v *shipper) verify(ctx context.Context, call api.AuditCall, progress meter) (result api.VaultAudit, err error) {
	settings, bucket, err := v.open(ctx, v.s.keystore.Asking())
	if err != nil {
		return result, err
	}
	if err := awake(ctx, bucket, settings); err != nil {
		return result, err
	}
	a := &auditor{shipper: v, bucket: bucket, claimed: asKeys(call.Keys), local: map[string]localLog{}, copies: map[string][]*vault.Copy{}}
	a.keys = slices.Concat(v.s.key.Public(), a.claimed)
	if result.Foreign, err = a.gather(ctx, settings, call.Session); err != nil {
		return result, err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a.local)), maps.Keys(a.copies)))))
	for i, id := range ids {
		progress(int64(i), int64(len(ids)))
		audited, err := a.audit(ctx, id)
		if err != nil {
			return result, err
		}
		result.Sessions = append(result.Sessions, audited)
	}
	result.URL = settings.URL
	return result, nil
}

// gather finds the logs here and there of the session ref, or of all, and counts those of other machines.
func (a *auditor) gather(ctx context.Context, settings *vaultSettings, ref string) (foreign int, err error) {
	ids, err := a.chosenIDs(ref)
	if err != nil {
		return 0, err
	}
	if err := a.flush(ctx, settings, append(slices.Clone(ids), api.PruneLog)); err != nil {
		return 0, err
	}
	for _, id := range ids {
		a.local[id] = a.look(settings, id)
	}
	var copies []*vault.Copy
	switch {
	case ref == "":
		copies, err = a.bucket.Copies(ctx)
	case len(ids) == 0:
		if copies, err = findCopies(ctx, a.bucket, ref); hasCode(err, api.CodeNotFound) {
			err = refusal(api.CodeNotFound, "'nd7 sessions' and 'nd7 vault list' list them", "there is no session %+.130q, here or in the vault", ref)
		}
	default:
		copies, err = a.bucket.Copies(ctx, ids[0]+"/")
	}
	if err != nil {
		return 0, err
	}
	for _, c := range copies {
		if ours, err := a.concerns(ctx, c); err != nil {
			return 0, err
		} else if ours {
			a.copies[c.Session] = append(a.copies[c.Session], c)
		} else if c.Session != api.PruneLog {
			foreign++
		}
	}
	if ref != "" && len(a.local)+len(a.copies) == 0 {
		return 0, refusal(api.CodeNotFound, "verify it there, or bring it here with 'nd7 vault fetch'",
			"session %s is not here, and the vault has it from another machine, %s", copies[0].Session, copies[0].Machine)
	}
	return foreign, nil
}

func asKeys(texts []string) (keys chain.Keys) {
	for _, text := range texts {
		keys = append(keys, chain.Key(text))
	}
	return keys
}

func hasCode(err error, code api.Code) bool {
	var refused *api.Error
	return errors.As(err, &refused) && refused.Code == code
}

// chosenIDs returns none if ref names no session here, since it may have been deleted.
func (a *auditor) chosenIDs(ref string) ([]string, error) {
	all, err := a.localIDs()
	if ref == "" || err != nil {
		return all, err
	}
	if slices.Contains(all, ref) {
		return []string{ref}, nil
	}
	id, err := sessions.Resolve(a.s.dirs, ref)
	if hasCode(err, api.CodeNotFound) {
		return nil, nil
	}
	return []string{id}, err
}

// flush ships what the background is about to, so that a session which has just ended can be checked.
func (a *auditor) flush(ctx context.Context, settings *vaultSettings, ids []string) error {
	done, err := a.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	for _, id := range ids {
		if a.look(settings, id).waiting() > 0 {
			a.s.signIfOwed(id)
			// A vault that takes nothing may still be read.
			if _, err := a.ship(ctx, a.s.keystore, id, false, func(int64, int64) {}); err != nil {
				return a.ping(ctx, settings, err)
			}
		}
	}
	return nil
}

// ping returns cause unless the vault answers promptly.
func (a *auditor) ping(ctx context.Context, settings *vaultSettings, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	if a.bucket.Ping(ctx, settings.Machine) != nil {
		return cause
	}
	return nil
}

// concerns reports whether a copy is of a log that is, or should be, on this machine.
//
// Whoever rewrites a log can also give the machine another name, so a session
// that is here is held to any machine's copy. But two machines' agents may choose
// one id, so with such an id the logs must also begin alike.
func (a *auditor) concerns(ctx context.Context, c *vault.Copy) (bool, error) {
	l, here := a.local[c.Session]
	unique := strings.HasPrefix(c.Session, api.RunPrefix) && c.Session != api.PruneLog
	switch {
	case a.mine(c.Machine), here && unique:
		return true, nil
	case here && c.Session != api.PruneLog:
		if origin, _ := vault.Origin(a.folder(l.id)); origin == c.Origin {
			return true, nil
		}
	}
	if len(a.claimed) == 0 {
		return false, nil
	}
	return a.bucket.SignedBy(ctx, c, a.claimed)
}

// audit gives one session its standing.
// A checkpoint that cannot be read leaves it unchecked, unless the others show damage.
func (a *auditor) audit(ctx context.Context, id string) (result api.Audited, _ error) {
	l, here := a.local[id]
	result = api.Audited{ID: id, Local: here}
	var withheld error
	defer func() {
		if withheld != nil && result.Standing != api.VaultRewritten && result.Standing != api.VaultDeleted {
			result.Standing, result.Detail = api.VaultUnchecked, "among its checkpoints, "+withheld.Error()
		}
	}()
	origin, _ := vault.Origin(a.folder(id)) // A log without one is held to every copy.
	var against []chain.Checkpoint
	for _, c := range a.copies[id] {
		signed, junk, err := a.bucket.Checkpoints(ctx, c, a.keys)
		if errors.Is(err, vault.ErrWithheld) {
			withheld = err
		} else if err != nil {
			return result, err
		}
		if result.Meddling += junk + c.Markers; len(signed) == 0 {
			continue
		}
		if c.Origin != origin {
			if standing, detail, err := a.wasPruned(ctx, c, signed); err != nil {
				return result, err
			} else if standing != api.VaultDeleted {
				if result.Standing != api.VaultUnchecked {
					result.Standing, result.Detail = standing, detail
				}
				continue
			} else if !here {
				result.Standing, result.Detail = standing, detail
				return result, nil
			}
		}
		for _, s := range signed {
			against, result.Frames = append(against, s.Checkpoint), max(result.Frames, s.Frames)
		}
		if result.First == 0 {
			result.First = c.First.UnixNano()
		}
	}
	switch {
	case here && result.Standing != api.VaultUnchecked:
		result.Detail = ""
		a.compare(&result, l, against)
	case result.Standing == "":
		result.Standing, result.Detail = api.VaultUnchecked, "the vault has objects in its name, and no checkpoint among them"
	}
	return result, nil
}

func (a *auditor) compare(result *api.Audited, l localLog, against []chain.Checkpoint) {
	report, err := chain.Check{Keys: a.keys, Also: against}.Session(a.folder(l.id))
	switch d, shipped := report.Damage, l.mark.Tree.Size(); {
	case err != nil:
		result.Standing, result.Detail = api.VaultUnchecked, err.Error()
	case d != nil:
		result.Standing, result.Damage, result.Seq, result.Detail = api.VaultRewritten, string(d.Kind), d.Seq, d.Detail
	case result.Frames < shipped && time.Now().Before(l.mark.Until):
		result.Standing, result.Seq, result.Detail = api.VaultLost, result.Frames, "it was shipped and is still under retention, but the vault no longer has its checkpoint"
	case result.Frames < shipped:
		result.Standing, result.Detail = api.VaultUnchecked, "the vault no longer has it, and its retention is over"
	case result.Frames == 0:
		result.Standing, result.Detail = api.VaultUnchecked, "it is not in the vault yet; 'nd7 ship "+l.id+"' sends it"
	default:
		result.Standing = api.VaultAgrees
	}
}
