package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/safetext"
	"nd7/helper/sessions"
	"nd7/sandbox/rules"
	"nd7/sandbox/undo"
)

type undoFlags struct {
	step, to               string
	all, diff, yes, dryRun bool
}

func undoCommand() *cobra.Command {
	var f undoFlags
	cmd := withJSON(&cobra.Command{
		Use:   "undo SESSION [--step N|--to N|--all]",
		Short: "List a session's steps, and take any of them back",
		Long: `A step is a tool call that changed files; for a program with no hooks it is the whole
run. With no flag, this lists the steps. Otherwise it shows a plan and asks. Later changes
to a text file are kept, by a merge. On a conflict nothing changes, and the status is 1.

An undo is a step too, so it can be undone. What changed between steps is listed as b1, b2
and so on, and is undone only by --step. git's index and refs are left alone.

` + aboutSession,
		Example: `  nd7 undo last                  list the steps
  nd7 undo last --step 3 --diff  show what step 3 changed
  nd7 undo last --step 3         take back step 3, and keep the others
  nd7 undo last --to 3           go back to before step 3
  nd7 undo last --all --yes      take back all, without a question`,
		ValidArgsFunction: completeSessions(false),
		RunE:              invoke(f.run),
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 && f.diff && !f.chooses() { // --diff N
			f.step, args = args[1], args[:1]
		} else if len(args) == 2 && isStepNumber(args[1]) {
			return usagef("give a step as --step "+args[1], "unexpected argument %.60q", args[1])
		}
		return cmp.Or(takes("a SESSION")(cmd, args), f.check())
	}
	nameFlag(cmd, &f.step, "step", "undo step `N` alone; \"last\" is the latest that is not undone")
	nameFlag(cmd, &f.to, "to", "go back to before step `N`")
	cmd.Flags().BoolVar(&f.all, "all", false, "undo all steps")
	cmd.Flags().BoolVar(&f.diff, "diff", false, "show what the steps changed, and undo nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the plan, and change nothing")
	return cmd
}

func (f *undoFlags) chooses() bool { return f.step != "" || f.to != "" || f.all }

func (f *undoFlags) check() error {
	switch {
	case f.step != "" && f.to != "", f.all && f.step+f.to != "":
		return usagef("", "give only one of --step, --to and --all")
	case f.diff && (f.yes || f.dryRun):
		return usagef("", "--diff only shows steps, so it takes neither --yes nor --dry-run")
	case (f.yes || f.dryRun) && !f.chooses():
		return usagef("add --step N, --to N or --all", "say which steps to undo")
	case f.step != "" && f.step != "last" && !isStepNumber(f.step) && (f.step[0] != 'b' || !isStepNumber(f.step[1:])):
		return usagef("steps are numbered from 1", "%.40q is not a step", f.step)
	case f.to != "" && f.to != "last" && !isStepNumber(f.to):
		return usagef("steps are numbered from 1", "%.40q is not a step", f.to)
	}
	return nil
}

func isStepNumber(s string) bool {
	return s != "" && s[0] != '0' && strings.Trim(s, "0123456789") == ""
}

func (f *undoFlags) run(in *invocation) error {
	if client.Inside() {
		return api.Failf("ask the user to run it in another terminal", "this is inside a session, and steps are undone only from outside")
	}
	record := func(u api.UndoRecord) error { return recordUndo(in, u) }
	for _, news := range undo.Recover(in.dirs, record) {
		printError(os.Stderr, errors.New(news))
	}
	id, err := sessions.Resolve(in.dirs, in.args[0])
	if err != nil {
		return err
	}
	if err := salvageStep(in, id); err != nil {
		printError(os.Stderr, fmt.Errorf("nd7 run was killed during the last step, which cannot be listed: %w", err))
	}
	h, err := undo.Open(in.dirs, id)
	if err != nil {
		return err
	}
	defer h.Close()
	if !f.chooses() && !f.diff {
		return listSteps(in, id, h)
	}
	steps, err := f.choose(in, id, h)
	switch {
	case err != nil:
		return err
	case f.diff:
		return printDiffs(in, h, steps)
	}
	project := h.Project
	if info, err := os.Stat(project); err != nil || !info.IsDir() {
		return api.Failf("make that folder again, or move it back", "the project %s is gone", safetext.Quote(project))
	}
	set, err := rules.Load(rules.Options{Dirs: in.dirs, Project: project})
	if err != nil {
		return err
	}
	plan, err := h.Plan(undo.Request{Steps: steps, Settings: set.Undo(), Decide: set.Decide})
	if err != nil {
		return err
	}
	return f.carryOut(in, id, h, plan, record)
}

// salvageStep finds what a step had changed when its nd7 run was killed.
func salvageStep(in *invocation, id string) error {
	step := undo.FindInterrupted(in.dirs, id)
	if step == nil {
		return nil
	}
	defer step.Close()
	set, err := rules.Load(rules.Options{Dirs: in.dirs, Project: step.Project})
	if err != nil {
		return err
	}
	// A helper that is running records the end at once. With none, the last frame has to do.
	info, err := sessions.Read(in.dirs, id)
	for began := time.Now(); err == nil && info.End == nil && time.Since(began) < time.Second; {
		time.Sleep(20 * time.Millisecond)
		info, err = sessions.Read(in.dirs, id)
	}
	if err != nil {
		return err
	}
	return step.Salvage(set, set.Undo(), time.Unix(0, info.Updated))
}

func (f *undoFlags) choose(in *invocation, id string, h *undo.History) ([]*undo.Step, error) {
	numbered := slices.DeleteFunc(slices.Clone(h.Steps), func(s *undo.Step) bool { return s.Kind == undo.Between })
	name := cmp.Or(f.step, f.to)
	if last := h.Last(); last != nil && (name == "last" || !f.chooses()) {
		name = last.ID
	}
	named := func(s *undo.Step) bool { return s.ID == name }
	list := "'nd7 undo " + id + "' lists them"
	switch i := slices.IndexFunc(h.Steps, named); {
	case i >= 0 && f.to != "":
		return numbered[slices.IndexFunc(numbered, named):], nil
	case i >= 0:
		return h.Steps[i : i+1], nil
	case len(numbered) == 0:
		return nil, noSteps(in, id, h)
	case f.all:
		return numbered, nil
	case name == "" || name == "last":
		return nil, api.Failf(list, "all steps of %s are undone", id)
	}
	return nil, api.Failf(list, "session %s has no step %s", id, safetext.Short(name, 40))
}

// noSteps says why a session has nothing to undo.
func noSteps(in *invocation, id string, h *undo.History) *api.Error {
	switch {
	case h.Off != "":
		return api.Failf("'nd7 show "+id+"' lists the changes that were recorded", "nothing is kept for undo of %s: %s", id, h.Off)
	case !strings.HasPrefix(id, api.RunPrefix):
		return api.Failf("start the agent with 'nd7 run'", "session %s was recorded by hooks alone, so nothing is kept for undo", id)
	case supervised(in.dirs, id):
		return api.Failf("a program with no hooks is one step, which ends when it does", "session %s is running, and no step of it has ended yet", id)
	}
	return api.Failf("", "session %s has no steps: it changed no file that undo covers", id)
}

func (f *undoFlags) carryOut(in *invocation, id string, h *undo.History, plan *undo.Plan, record undo.Recorder) (err error) {
	result := struct {
		*undo.Plan
		Done bool `json:"done"`
		Step int  `json:"step,omitempty"`
	}{Plan: plan}
	if in.json {
		defer func() { err = cmp.Or(err, out.JSON(in.out, result)) }()
	} else {
		printPlan(in, h, plan)
	}
	if err := in.out.Flush(); err != nil {
		return err
	}
	if err := planRefusal(plan); err != nil || f.dryRun || len(plan.Files) == 0 {
		return err
	}
	if !f.yes {
		if err := confirm(in.out, "Undo this?"); err != nil {
			return err
		}
	}
	// An undo that could not be recorded is not begun.
	helper, err := wakeHelper(in)
	if err != nil {
		return err
	}
	defer helper.Close()
	signal.Ignore(syscall.SIGINT, syscall.SIGHUP, syscall.SIGTSTP, syscall.SIGPIPE)
	step, err := h.Do(plan, record)
	if step != nil {
		if result.Done, result.Step = true, step.Number; !in.json {
			in.out.Linef("Done. 'nd7 undo %s --step %d' takes this back.", id, step.Number)
		}
	}
	return err
}

// wakeHelper does not use in.ctx, which the question may have outlasted.
func wakeHelper(in *invocation) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(in.cmd.Context(), helperPatience)
	defer cancel()
	return client.Start(ctx, in.dirs)
}

func recordUndo(in *invocation, u api.UndoRecord) error {
	helper, err := wakeHelper(in)
	if err != nil {
		return err
	}
	defer helper.Close()
	ctx, cancel := context.WithTimeout(in.cmd.Context(), helperPatience)
	defer cancel()
	return helper.RecordUndo(ctx, u)
}

// undoPruning holds the undo store to its own limit, and to nd7 prune's flags.
func undoPruning(in *invocation, call api.PruneCall) undo.Pruning {
	p := undo.Pruning{Before: time.Unix(0, call.Before), Limit: math.MaxInt64, DryRun: call.DryRun}
	if settings, err := undoSettings(in); err == nil { // a config that cannot be read may allow more than the default
		p.Limit = settings.WithDefaults().Limit
	}
	if call.MaxBytes != nil {
		p.Limit = min(p.Limit, max(*call.MaxBytes, 1))
	}
	return p
}
