package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nd7/chain"
	"nd7/cmd/nd7/internal/out"
	"nd7/cmd/nd7/internal/timeline"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/safetext"
)

func showCommand() *cobra.Command {
	var follow, all bool
	cmd := &cobra.Command{
		Use:   "show SESSION|DIR",
		Short: "Print a session's timeline",
		Long: `Print a session's timeline. Each line says how far it can be believed:

  claim    what the agent said
  attempt  a system call that nd7 saw being made
  effect   an outcome that nd7 saw or brought about
  control  what you or nd7 decided

Long text is cut short; --json prints each frame whole, one to a line. This does
not check the hashes: 'nd7 verify' does.

` + aboutFolder,
		Example: `  nd7 show last
  nd7 show last --follow
  nd7 show last --json | jq 'select(.kind == "denial")'`,
		Args:              takes("a SESSION or a DIR"),
		ValidArgsFunction: completeSessions(false),
		RunE:              invoke(func(in *invocation) error { return showSession(in, follow, all) }),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the session ends")
	cmd.Flags().BoolVar(&all, "all", false, "show quiet denials, routine hooks and the scripts around commands")
	return withJSON(cmd)
}

func showSession(in *invocation, follow, all bool) error {
	folder, err := findFolder(in.dirs, in.args[0])
	if err != nil {
		return err
	}
	// Summarize refuses what is not a plain file, which Open could wait on for ever.
	if _, err := chain.Summarize(folder.path); err != nil {
		return unreadable(err)
	}
	log, err := os.Open(filepath.Join(folder.path, "events.ndjson"))
	if err != nil {
		return unreadable(err)
	}
	defer log.Close()

	frames, lines := chain.NewReader(log), timeline.Timeline{Out: in.out, Zone: time.Local, All: all}
	defer lines.Finish()
	exact := !out.IsTerminal(os.Stdout)
	var damage error
	for {
		frame, err := frames.Next()
		switch {
		case err == nil && !in.json:
			lines.Add(frame)
		case err == nil && exact:
			in.out.Linef("%s", frames.Line())
		case err == nil:
			in.out.Linef("%s", safetext.JSON(frames.Line()))
		case errors.Is(err, chain.ErrBadLine):
			if damage == nil {
				damage = api.Failf("'nd7 verify "+safetext.Quote(in.args[0])+"' says more", "the log is damaged: %v", err)
			}
		case !errors.Is(err, io.EOF):
			return unreadable(err)
		case !follow:
			return damage
		default:
			if err := in.out.Flush(); err != nil {
				return err
			}
			// After the end, one more pass reads what came since this one.
			if follow = !hasEnded(in.cmd.Context(), in.dirs, folder); follow {
				time.Sleep(pollEvery)
			}
		}
	}
}

// hasEnded reports whether a log has all the frames that it is going to get.
func hasEnded(ctx context.Context, dirs paths.Dirs, folder sessionFolder) bool {
	if summary, err := chain.Summarize(folder.path); err != nil || summary.End != nil {
		return true
	}
	if !strings.HasPrefix(folder.id, api.RunPrefix) {
		return false
	}
	// A supervisor that is killed writes no end. The helper then does, if it can,
	// and removes the socket; or there is no helper either.
	helper, err := reach(ctx, dirs)
	if err == nil {
		helper.Close()
		_, err = os.Lstat(dirs.SupervisorSocket(folder.id))
	}
	return errors.Is(err, client.ErrNotRunning) || errors.Is(err, fs.ErrNotExist)
}
