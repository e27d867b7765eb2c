package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	var f showFlags
	cmd := &cobra.Command{
		Use:   "show SESSION|DIR|FILE",
		Short: "Print a session's timeline, or write it as a page",
		Long: `Print a session's timeline. Each line says how far it can be believed:

  claim    what the agent said
  attempt  a system call that nd7 saw being made
  effect   an outcome that nd7 saw or brought about
  control  what you or nd7 decided

A bar joins each tool call to what happened during it, and ! marks activity that
no tool call explains. Long text is cut short; --json prints each frame whole, one
to a line. --html writes a page with a summary, what was verified, and a diff for
each step. An export, or any record with --key, is verified first, and refused if it
is damaged. Otherwise the timeline checks no hashes; 'nd7 verify' does.

A frame must fit each filter that is given. --kind, --path and --host may be
repeated, and then any one will do. TIME is a time ago (10m, 2d), a time of day
(14:05), a date (2026-03-01), or a date and a time.

` + aboutFolder + "\nFILE is from 'nd7 export'.",
		Example: `  nd7 show last
  nd7 show last --html session.html
  nd7 show last --follow --kind denial,grant
  nd7 show last --path src/main.go --since 1h
  nd7 show last --host example.com --json`,
		Args:              takes("a SESSION, a DIR or a FILE"),
		ValidArgsFunction: completeSessions(false),
		RunE:              invoke(f.show),
	}
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "keep printing until the session ends")
	cmd.Flags().BoolVar(&f.all, "all", false, "show quiet denials, routine hooks, the agent's own API calls, every file, and the scripts around commands")
	nameFlag(cmd, &f.html, "html", "write one self-contained page to `FILE`, or with - to standard output")
	keyFlag(cmd, &f.keys)
	f.register(cmd)
	return withJSON(cmd)
}

type showFlags struct {
	filterFlags
	follow, all bool
	html        string
	keys        []string
}

func (f *showFlags) show(in *invocation) error {
	if f.html != "" && (f.follow || in.json) {
		return usagef("a page is of the session as it is now", "--html goes with neither --follow nor --json")
	}
	folder, err := findFolder(in.dirs, in.args[0])
	if err != nil {
		return err
	}
	log, err := openFrames(folder)
	if err != nil {
		return err
	}
	defer log.Close()
	filter, err := f.filter(in, log)
	if err != nil {
		return err
	}
	if log.export || len(f.keys) > 0 {
		if err := f.admit(in, folder); err != nil {
			return err
		}
	}
	switch {
	case f.html != "":
		return f.writePage(in, log, filter)
	case in.json:
		return f.print(in, log, filter, printFrames(in, log, filter))
	}
	lines := timeline.Timeline{Out: in.out, Zone: time.Local, All: f.all, Filter: filter}
	err = f.print(in, log, filter, lines.Add)
	if lines.Finish(); lines.Empty() && !filter.Empty() {
		fmt.Fprintln(os.Stderr, "No frame fits the filters.")
	}
	return err
}

// check holds a record to the keys of --key, or else to this machine's.
func (f *showFlags) check(in *invocation, folder sessionFolder) (finding, error) {
	v, err := newVerifier(in, f.keys)
	if err != nil {
		return finding{ID: folder.id, Result: resultUnchecked, Error: err.Error()}, err
	}
	return v.checkAlone(folder)
}

// admit refuses a damaged record before any of it is shown. With no --key, one that a stranger signed is let through.
func (f *showFlags) admit(in *invocation, folder sessionFolder) error {
	switch found, err := f.check(in, folder); {
	case found.Result == resultDamaged:
		return api.Failf("'nd7 verify' says more; get another copy", "%s", found.headline(out.Style{}))
	case found.stranger:
		fmt.Fprintln(os.Stderr, "Not checked: who signed it. Pass --key with what 'nd7 key' prints on that machine.")
	case err != nil:
		return err
	}
	return nil
}

// printFrames returns what prints the frame that log has just read, as JSON.
func printFrames(in *invocation, log *frameLog, filter timeline.Filter) func(chain.Frame) {
	teller, exact := timeline.Teller{Style: in.out.Style, Zone: time.Local}, !out.IsTerminal(os.Stdout)
	return func(frame chain.Frame) {
		switch {
		case !filter.Empty() && !filter.Pick(teller.Tell(frame)):
		case exact:
			in.out.Linef("%s", log.Line())
		default:
			in.out.Linef("%s", safetext.JSON(log.Line()))
		}
	}
}

// print gives each frame to add, and with --follow waits for more.
func (f *showFlags) print(in *invocation, log *frameLog, filter timeline.Filter, add func(chain.Frame)) error {
	progress := startPrinting(in, "Reading", log.size)
	defer progress.Stop()
	for follow := f.follow && !log.export; ; {
		err := log.each(progress.Progress, func(frame chain.Frame) error {
			progress.print(func() { add(frame) })
			return nil
		})
		if progress.Stop(); err != nil {
			return err
		}
		if !follow {
			return log.damage(in.args[0])
		}
		if err := in.out.Flush(); err != nil {
			return err
		}
		// After the end, one more pass reads what came since this one.
		over := !filter.Until.IsZero() && time.Since(filter.Until) > time.Second
		if follow = !over && !hasEnded(in.cmd.Context(), in.dirs, log.folder); follow {
			time.Sleep(pollEvery)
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
