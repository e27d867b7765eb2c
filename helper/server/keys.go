package server

import (
	"context"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/note"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/internal/keystore"
	"nd7/helper/internal/recorder"
	"nd7/helper/internal/signing"
)

const (
	// keyPatience is how long after the helper's start a checkpoint waits for a
	// keyring's first answer. A locked one answers at once.
	keyPatience = time.Second
	// keyRetry is how often the key is tried for while signatures are owed.
	keyRetry = 2 * time.Second
)

// startNotary sets s.notary. Whatever opens a log needs it.
func (s *server) startNotary() {
	s.keystore, s.key, s.keyTried = keystore.Open(s.dirs), signing.New(s.dirs), make(chan struct{})
	if err := os.MkdirAll(s.dirs.Owed(), 0o700); err != nil {
		log.Print(err)
	}
	s.notary = &chain.Notary{
		Signer: s.signer, Keys: s.key.Public, Owed: s.dirs.Owed(),
		Signed: func(id string) { s.vault.signed(id) },
	}
}

func (s *server) signer() note.Signer {
	if signer := s.key.Signer(); signer != nil {
		return signer
	}
	select {
	case <-s.keyTried:
	case <-time.After(time.Until(time.Unix(0, s.started).Add(keyPatience))):
		if s.keystore.Kind() == keystore.File {
			<-s.keyTried // Only the disk is slow, as it will be for the log.
		}
	}
	return s.key.Signer()
}

// fetchKey gets the key without asking anyone, and then signs what waited for it.
func (s *server) fetchKey() {
	err := s.key.Load(s.life, s.keystore)
	close(s.keyTried)
	if err != nil && s.life.Err() == nil {
		log.Printf("signing is delayed: %v; %s", err, api.HintOf(err))
	}
	stay := s.stayer()
	defer stay(false)
	for s.key.Signer() == nil && s.life.Err() == nil {
		// A helper that left would not see the keyring being unlocked.
		stay(errors.Is(err, keystore.ErrLocked) && len(signing.Owed(s.dirs)) > 0)
		select {
		case <-s.life.Done():
		case <-time.After(keyRetry):
			if len(signing.Owed(s.dirs)) > 0 {
				err = s.key.Load(s.life, s.keystore)
			}
		}
	}
	s.signOwed()
}

// stayer returns what says whether one task has work, for which the helper does not count as idle.
func (s *server) stayer() (stay func(bool)) {
	staying := false
	return func(want bool) {
		if want && !staying {
			s.countClient(+1)
		} else if staying && !want {
			s.countClient(-1)
		}
		staying = want
	}
}

func (s *server) signOwed() {
	for _, id := range signing.Owed(s.dirs) {
		if s.life.Err() != nil {
			return
		}
		s.signIfOwed(id)
	}
}

// signIfOwed signs now what the helper has written and would sign later.
func (s *server) signIfOwed(id string) {
	owed := filepath.Join(s.dirs.Owed(), id)
	warn(id, s.recorder.With(id, func(l *recorder.Log) error {
		if _, err := os.Lstat(owed); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := chain.Summarize(s.dirs.Session(id)); errors.Is(err, fs.ErrNotExist) {
			return os.RemoveAll(owed)
		}
		return l.Sign()
	}))
}

func (s *server) keyRoutes(mux api.Mux) {
	present := func(change func(context.Context, *keystore.Store) error) func(context.Context, api.None) (api.PublicKey, error) {
		return func(ctx context.Context, _ api.None) (api.PublicKey, error) {
			if err := change(ctx, s.keystore.Asking()); err != nil {
				return api.PublicKey{}, err
			}
			keys := s.key.Public()
			return api.PublicKey{Key: string(keys[len(keys)-1])}, nil
		}
	}
	api.Key.Handle(mux, present(s.key.Load))
	api.RotateKey.Handle(mux, present(s.key.Rotate))
	api.Sign.Handle(mux, func(ctx context.Context, ref api.SessionRef) (api.None, error) {
		return api.None{}, s.signLate(ctx, ref.Session)
	})
}

// signLate signs a session to its end, because the user has asked for that.
func (s *server) signLate(ctx context.Context, id string) error {
	if err := chain.CheckID(id); err != nil {
		return refusal(api.CodeInvalid, "", "%v", err)
	}
	if s.key.Signer() == nil {
		if err := s.key.Load(ctx, s.keystore.Asking()); err != nil {
			return err
		}
	}
	switch err := s.recorder.With(id, (*recorder.Log).SignLate); {
	case errors.Is(err, fs.ErrNotExist):
		return refusal(api.CodeNotFound, hintSessions, "there is no session %s", id)
	case errors.Is(err, chain.ErrDamaged):
		return api.Failf("'nd7 verify "+id+"' says more; a damaged log is never signed", "signing session %s: %v", id, err)
	case err != nil:
		return api.Failf("'nd7 verify "+id+"' says what state it is in", "signing session %s: %v", id, err)
	}
	return nil
}
