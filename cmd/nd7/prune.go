package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/cmd/nd7/internal/timeline"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/safetext"
	"nd7/sandbox/rules"
	"nd7/sandbox/undo"
)

type pruneFlags struct {
	api.PruneCall
	age time.Duration
}

func pruneCommand() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune --older-than TIME|--max-size SIZE",
		Short: "Remove old sessions, and record that it did",
		Long: `Remove old sessions and their undo steps, and record each in a signed chain.
Nothing else in nd7 ever deletes a session.

It keeps a session that is running or damaged. Without --unshipped it also keeps
one that is not in a vault; if you have no vault, it asks first on a terminal.`,
		Example: `  nd7 prune --older-than 30d --dry-run
  nd7 prune --max-size 2GB
  nd7 prune --older-than 90d --unshipped`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && f.age == 0 && f.MaxBytes == nil {
				return usagef(firstExample(cmd), "prune needs --older-than or --max-size, and removes nothing by default")
			}
			return takes()(cmd, args)
		},
		RunE: invoke(withHelper(f.run)),
	}
	spanFlag(cmd, &f.age, "older-than", "remove the sessions last written over `TIME` ago, such as 30d")
	cmd.Flags().Func("max-size", "remove the oldest sessions until the rest fit in `SIZE`, such as 2GB", func(text string) error {
		size, err := rules.ParseSize(text)
		f.MaxBytes = &size
		return err
	})
	cmd.Flags().BoolVarP(&f.DryRun, "dry-run", "n", false, "say what would go, and remove nothing")
	cmd.Flags().BoolVar(&f.Unshipped, "unshipped", false, "also remove sessions of which this is the only copy")
	return withJSON(cmd)
}

// A pruneReport is what prune prints as JSON.
type pruneReport struct {
	DryRun    bool           `json:"dry_run"`
	Removed   []api.Prunable `json:"removed"`
	Kept      []api.Prunable `json:"kept"`
	Bytes     int64          `json:"bytes"`
	UndoBytes int64          `json:"undo_bytes"`
	Record    string         `json:"record"`
}

func (f *pruneFlags) run(ctx context.Context, in *invocation, helper *client.Client) error {
	if f.age > 0 {
		f.Before = time.Now().Add(-f.age).UnixNano()
	}
	if !f.Unshipped && !f.DryRun && !in.json && out.IsTerminal(os.Stdin) && out.IsTerminal(os.Stdout) {
		if err := f.askIfNoVault(ctx, in, helper); err != nil {
			return err
		}
	}
	pruned, err := metered(ctx, "Pruning", helper.Prune, f.PruneCall)
	if err != nil {
		return err
	}
	r := f.report(pruned)
	steps := undoPruning(in, f.PruneCall)
	for _, s := range r.Removed {
		steps.Sessions = append(steps.Sessions, s.ID)
	}
	freed, err := undo.Prune(in.dirs, steps)
	if err != nil {
		err = fmt.Errorf("freeing the undo store: %w", err)
	}
	if r.UndoBytes = freed.Bytes; in.json {
		return cmp.Or(out.JSON(in.out, r), err)
	}
	r.print(in, pruned.Vault)
	return err
}

// askIfNoVault spares the user who has no vault a prune that keeps everything.
func (f *pruneFlags) askIfNoVault(ctx context.Context, in *invocation, helper *client.Client) error {
	trial := f.PruneCall
	trial.DryRun, trial.Unshipped = true, true
	pruned, err := metered(ctx, "Checking", helper.Prune, trial)
	r := f.report(pruned)
	if err != nil || pruned.Vault || len(r.Removed) == 0 {
		return err
	}
	question := fmt.Sprintf("There is no vault, so there is no other copy. Remove %s (%s) for good?", out.Count(len(r.Removed), "session"), timeline.Size(r.Bytes))
	f.Unshipped = confirm(in.out, question) == nil
	return nil
}

func (f *pruneFlags) report(pruned api.Pruned) pruneReport {
	r := pruneReport{DryRun: f.DryRun, Removed: []api.Prunable{}, Kept: []api.Prunable{}, Record: pruned.Record}
	for _, s := range pruned.Sessions {
		if s.Kept != "" {
			r.Kept = append(r.Kept, s)
		} else {
			r.Removed, r.Bytes = append(r.Removed, s), r.Bytes+s.Bytes
		}
	}
	return r
}

func (r pruneReport) print(in *invocation, vault bool) {
	removed, summary := "removed", "Removed"
	if r.DryRun {
		removed, summary = "would be removed", "Would remove"
	}
	var rows [][]out.Cell
	for _, s := range slices.Concat(r.Removed, r.Kept) {
		fate := out.Cell{Text: removed}
		if s.Kept != "" {
			fate = out.Cell{Ink: out.Yellow, Text: "kept: " + safetext.Short(s.Kept, 200)}
		}
		rows = append(rows, []out.Cell{{Text: safetext.Line(s.ID)}, {Text: minuteOf(s.Updated)}, {Text: timeline.Size(s.Bytes)}, fate})
	}
	in.out.Table("", rows)
	in.out.Linef("%s %s: %s of logs, and %s of undo steps.", summary, out.Count(len(r.Removed), "session"), timeline.Size(r.Bytes), timeline.Size(r.UndoBytes))
	if len(r.Removed) > 0 && !r.DryRun {
		in.out.Linef("The record of it: nd7 show %s", safetext.Quote(r.Record))
	}
	switch {
	case !slices.ContainsFunc(r.Kept, func(s api.Prunable) bool { return s.Kept == api.KeptUnshipped }):
	case vault:
		in.say("'nd7 ship --all' sends the rest to the vault; --unshipped removes them without that.")
	default:
		in.say("There is no vault, so these are the only copies. To remove them all the same, add --unshipped.")
	}
}
