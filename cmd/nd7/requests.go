package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/inbox"
	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/sessions"
)

func requestsCommand() *cobra.Command {
	var session string
	var watch bool
	cmd := &cobra.Command{
		Use:   "requests",
		Short: "List what the sandboxes refused and you could allow",
		Long: `List the open requests, oldest first. Each stands for one or more denials, and
offers the narrowest useful rule first.

With --watch in a terminal, this is an inbox that is answered with single keys.
While anything watches, a refused connection waits up to 30 seconds for your
answer instead of failing. With --watch --json, each line is a request with an
"event" of opened, changed or closed.`,
		Example: `  nd7 requests
  nd7 requests --watch
  nd7 requests --watch --json | jq -r 'select(.event == "opened") | .target'`,
		Args: takes(),
		RunE: invoke(func(in *invocation) (err error) {
			if session != "" && !client.Inside() {
				if session, err = sessions.Resolve(in.dirs, session); err != nil {
					return err
				}
			}
			if watch {
				return watchRequests(in, session)
			}
			return printRequests(in, session)
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep watching; in a terminal, answer with single keys")
	sessionFlag(cmd, &session, "only those of `SESSION`")
	return withJSON(cmd)
}

func printRequests(in *invocation, session string) error {
	var list []api.Request
	helper, err := reach(in.ctx, in.dirs)
	if err == nil {
		defer helper.Close()
		list, err = helper.Requests(in.ctx, api.SessionRef{Session: session})
	}
	switch {
	case err != nil && !errors.Is(err, client.ErrNotRunning):
		return err
	case in.json:
		return out.JSONList(in.out, list)
	case len(list) == 0:
		in.say("No requests.")
	}
	for i, r := range list {
		if i > 0 {
			in.say("")
		}
		inbox.PrintCard(in.out, r, time.Now())
	}
	return nil
}

func watchRequests(in *invocation, session string) error {
	// A helper that cannot start is an error now. One that is lost later is waited for.
	helper, err := client.Start(in.ctx, in.dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	ctx, feed := in.cmd.Context(), requestFeed(in.dirs, session)
	switch {
	case in.json:
		return inbox.StreamJSON(ctx, feed, in.out)
	case !out.IsTerminal(os.Stdin) || !out.IsTerminal(os.Stdout) || os.Getenv("TERM") == "dumb":
		return inbox.StreamText(ctx, feed, in.out)
	}
	answer := func(ctx context.Context, a api.RequestAnswer) (api.Answered, error) {
		ctx, cancel := context.WithTimeout(ctx, helperPatience)
		defer cancel()
		return helper.Answer(ctx, a)
	}
	return inbox.Screen{In: os.Stdin, Out: os.Stdout, Style: in.out.Style, Feed: feed, Answer: answer}.Run(ctx)
}

// requestFeed watches one session, or all, across restarts of the helper. It
// starts none unless a session runs, so that 'nd7 helper stop' holds.
func requestFeed(dirs paths.Dirs, session string) inbox.Feed {
	return func(ctx context.Context, see func(*api.State) error) error {
		var seeErr error
		pass := func(state api.State) error {
			if session != "" {
				state.Sessions = slices.DeleteFunc(state.Sessions, func(s api.Session) bool { return s.ID != session })
				state.Requests = slices.DeleteFunc(state.Requests, func(r api.Request) bool { return r.Session != session })
			}
			seeErr = see(&state)
			return seeErr
		}
		for {
			helper, err := reach(ctx, dirs)
			if err == nil {
				err = helper.Watch(ctx, api.WatchOptions{Answers: true}, pass)
				helper.Close()
			}
			if refusal := (*api.Error)(nil); seeErr != nil || ctx.Err() != nil || errors.As(err, &refusal) && refusal.Code != api.CodeFailed {
				return err
			}
			if err := see(nil); err != nil {
				return err
			}
			time.Sleep(pollEvery)
		}
	}
}
