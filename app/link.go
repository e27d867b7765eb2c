package app

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/semver"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
)

// The pauses between tries to reach the helper. The first leaves a service
// manager time to bring back its own.
const (
	firstPause   = 300 * time.Millisecond
	longestPause = time.Minute
	// connectPatience is for a helper that takes connections and says nothing.
	connectPatience = 20 * time.Second
)

// A link keeps a watch on the helper open.
type link struct {
	dirs    paths.Dirs
	version string
	saw     func(api.State)
	lost    func(error)
	retry   latest[struct{}]
	// replaced is the older version that was last shut down. If it comes back,
	// something else keeps starting it, and it will have to do.
	replaced string

	mu      sync.Mutex // guards the fields below
	answers bool
	rewatch context.CancelCauseFunc
}

var errRewatch = errors.New("the options of the watch have changed")

func newLink(dirs paths.Dirs, version string, saw func(api.State), lost func(error)) *link {
	return &link{dirs: dirs, version: version, saw: saw, lost: lost, retry: newLatest[struct{}](), rewatch: func(error) {}}
}

// setAnswers says whether a person could answer now, for which the helper holds connections.
func (l *link) setAnswers(answers bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers != answers {
		l.answers = answers
		l.rewatch(errRewatch)
	}
}

// keep returns when ctx ends. A helper that comes back at the first try was never reported lost.
func (l *link) keep(ctx context.Context) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		seen, err := l.watch(ctx)
		if seen {
			pause = firstPause
		} else if ctx.Err() == nil {
			l.lost(err)
		}
		select {
		case <-time.After(pause):
		case <-l.retry:
		case <-ctx.Done():
			return
		}
	}
}

func (l *link) watch(ctx context.Context) (seen bool, err error) {
	helper, err := l.connect(ctx)
	if err != nil {
		return false, err
	}
	defer helper.Close()
	for {
		watching, cancel := context.WithCancelCause(ctx)
		l.mu.Lock()
		options := api.WatchOptions{Answers: l.answers}
		l.rewatch = cancel
		l.mu.Unlock()
		err := helper.Watch(watching, options, func(state api.State) error {
			seen = true
			l.saw(state)
			return nil
		})
		if cancel(nil); !errors.Is(context.Cause(watching), errRewatch) {
			return seen, err
		}
	}
}

// connect starts the helper if need be, and replaces one of an older build.
// Sessions outlive that.
func (l *link) connect(ctx context.Context) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	for {
		helper, err := client.Start(ctx, l.dirs)
		if err != nil {
			return nil, err
		}
		status, err := helper.Status(ctx)
		if err == nil && (status.Version == l.replaced || !older(status.Version, l.version)) {
			return helper, nil
		}
		if err == nil {
			l.replaced, err = status.Version, helper.Shutdown(ctx)
		}
		if helper.Close(); err != nil {
			return nil, err
		}
	}
}

// older is false unless both are versions: a development build is neither older nor newer.
func older(theirs, ours string) bool {
	a, b := "v"+strings.TrimPrefix(theirs, "v"), "v"+strings.TrimPrefix(ours, "v")
	return semver.IsValid(a) && semver.IsValid(b) && semver.Compare(a, b) < 0
}

// call talks to the helper on a connection of its own.
func (a *app) call(talk func(*client.Client) error) error {
	helper, err := client.Start(a.ctx, a.dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	return talk(helper)
}
