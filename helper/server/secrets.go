package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/publicsuffix"

	"nd7/helper/api"
	"nd7/helper/internal/keystore"
	"nd7/helper/paths"
	"nd7/helper/store"
)

// secretItem begins the name of each value in the key store, which has other things too.
const secretItem = "secret-"

// A keeper stores secrets: their values in the key store, and their scopes in a file.
type keeper struct {
	dirs paths.Dirs
	mu   sync.Mutex // guards that file
}

func (s *server) secretRoutes(mux api.Mux) {
	k := &keeper{dirs: s.dirs}
	api.SetSecret.Handle(mux, thenTell(s, k.set))
	api.RemoveSecret.Handle(mux, thenTell(s, k.remove))
}

// thenTell follows a change of the secrets with word to each session. A session looks
// for itself before each request, so this is for the streams that are under way.
func thenTell[Req any](s *server, change func(context.Context, Req) (api.None, error)) func(context.Context, Req) (api.None, error) {
	return func(ctx context.Context, req Req) (none api.None, err error) {
		if _, err := change(ctx, req); err != nil {
			return none, err
		}
		state, _ := s.state()
		errs := make([]error, len(state.Sessions))
		var all sync.WaitGroup
		for i, info := range state.Sessions {
			if r := s.lookup(info.ID); r != nil {
				all.Go(func() {
					_, err := call(s.life, s, r, api.SecretsChanged, none)
					if err != nil && !r.over(0) && !hasCode(err, api.CodeUnknownRoute) {
						errs[i] = err
					}
				})
			}
		}
		all.Wait()
		if err := cmp.Or(errs...); err != nil {
			return none, api.Failf("'nd7 stop' ends a stream that it has open", "the change is stored, and holds for each new request, but %v", err)
		}
		return none, nil
	}
}

func keysFor(dirs paths.Dirs, ask bool) *keystore.Store {
	if ask {
		return keystore.Open(dirs).Asking()
	}
	return keystore.Open(dirs)
}

// SecretValue reads a secret's value, for a session's interceptor. No socket serves it.
func SecretValue(ctx context.Context, dirs paths.Dirs, item string, ask bool) ([]byte, error) {
	if !strings.HasPrefix(item, secretItem) {
		return nil, errors.New("that item is not a secret's")
	}
	value, err := keysFor(dirs, ask).Get(ctx, item)
	if errors.Is(err, keystore.ErrNotFound) {
		err = api.Failf("store it again with 'nd7 secret set'", "its value is no longer in the key store")
	}
	return value, err
}

// set stores the value under a new item before the file names it, so that a
// crash never leaves a value under another's scope.
func (k *keeper) set(ctx context.Context, n api.NewSecret) (api.None, error) {
	secret := store.Secret{Name: n.Name, Item: secretItem + strings.ToLower(rand.Text()), Scope: n.Scope, Preset: n.Preset, Stored: now()}
	if err := secret.Validate(); err != nil {
		return api.None{}, err
	}
	if len(n.Value) == 0 || len(n.Value) > api.MaxSecret || bytes.ContainsFunc(n.Value, func(c rune) bool { return c < ' ' || c == 0x7f }) {
		return api.None{}, api.Failf("it must be fit for an HTTP header", "a secret's value has 1 to %d bytes, and no control character", api.MaxSecret)
	}
	for _, r := range n.Scope {
		domain, wild := strings.CutPrefix(r.Query().Target, "*.")
		if suffix, _ := publicsuffix.PublicSuffix(domain); wild && suffix == domain {
			return api.None{}, api.Failf("name the host, or its own domain", "anyone can have a host under %s", domain)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	stored, err := store.LoadSecrets(k.dirs)
	keys := keysFor(k.dirs, n.Ask)
	if err == nil {
		err = keys.Set(ctx, secret.Item, n.Value)
	}
	if err != nil {
		return api.None{}, err
	}
	unused, replaces := stored.Named(n.Name)
	all := append(slices.DeleteFunc(stored.All, func(s store.Secret) bool { return s.Name == n.Name }), secret)
	slices.SortFunc(all, func(a, b store.Secret) int { return strings.Compare(a.Name, b.Name) })
	if err = store.SaveSecrets(k.dirs, all); err != nil {
		unused = secret
	}
	if replaces || err != nil {
		if err := keys.Delete(ctx, unused.Item); err != nil {
			log.Printf("an unused value of %s stays in the key store: %v", n.Name, err)
		}
	}
	return api.None{}, err
}

// remove takes the value first, so that a locked key store leaves all as it was.
func (k *keeper) remove(ctx context.Context, ref api.SecretRef) (api.None, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	stored, err := store.LoadSecrets(k.dirs)
	if err != nil {
		return api.None{}, err
	}
	secret, ok := stored.Named(ref.Name)
	if !ok {
		return api.None{}, api.Failf("'nd7 secret list' lists them", "there is no secret called %.100s", ref.Name)
	}
	if err := keysFor(k.dirs, ref.Ask).Delete(ctx, secret.Item); err != nil && !errors.Is(err, keystore.ErrNotFound) {
		return api.None{}, err
	}
	return api.None{}, store.SaveSecrets(k.dirs, slices.DeleteFunc(stored.All, func(s store.Secret) bool { return s.Name == ref.Name }))
}
