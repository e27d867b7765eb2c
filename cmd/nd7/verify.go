package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"nd7/chain"
	"nd7/cmd/nd7/internal/out"
	"nd7/helper/safetext"
	"nd7/helper/sessions"
)

func verifyCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "verify SESSION|DIR|--all",
		Short: "Check that a session's record is intact",
		Long: `Check that a session's record is intact, and name the first bad frame if it is
not. It needs no helper. The status is 0 for intact, 1 for damaged, and 2 if it
could not check.

` + aboutFolder,
		Example: `  nd7 verify last
  nd7 verify --all
  nd7 verify ./copy-of-a-session`,
		Args: func(cmd *cobra.Command, args []string) error {
			if all {
				return takes()(cmd, args)
			}
			return takes("a SESSION, a DIR or --all")(cmd, args)
		},
		ValidArgsFunction: completeSessions(false),
		RunE: invoke(undecided(func(in *invocation) error {
			if all {
				return verifyAll(in)
			}
			return verifyOne(in)
		})),
	}
	cmd.Flags().BoolVar(&all, "all", false, "check every session")
	return withJSON(cmd)
}

const unsignedNote = "Not proved: who wrote it. The log is unsigned, so whoever can write its folder could have replaced all of it."

// A finding is the outcome of checking one folder.
type finding struct {
	ID     string `json:"id"`
	Path   string `json:"path"`
	Result string `json:"result"`
	Signed bool   `json:"signed"`
	chain.Report
	Error string `json:"error,omitempty"`
}

// The results.
const (
	resultIntact    = "intact"
	resultDamaged   = "damaged"
	resultUnchecked = "unchecked"
)

func checkFolder(folder sessionFolder) (finding, error) {
	report, err := chain.Verify(folder.path)
	f := finding{ID: cmp.Or(folder.id, report.SessionID, filepath.Base(folder.path)), Path: folder.path, Result: resultIntact, Report: report}
	if err != nil {
		f.Result, f.Error = resultUnchecked, err.Error()
		return f, unreadable(err)
	}
	if folder.id != "" && report.Frames > 0 && report.SessionID != folder.id {
		f.Frames, f.Damage = 0, &chain.Damage{
			Line: 1, Kind: chain.DamageInserted,
			Detail: "the frames are those of another session, " + safetext.Short(report.SessionID, 128),
		}
	}
	if f.Damage != nil {
		f.Result = resultDamaged
	}
	return f, nil
}

func verifyOne(in *invocation) error {
	folder, err := findFolder(in.dirs, in.args[0])
	if err != nil {
		return err
	}
	f, err := checkFolder(folder)
	switch {
	case err != nil:
	case in.json:
		err = out.JSON(in.out, f)
	default:
		in.say(f.headline(in.out.Style))
		in.say(f.proof()...)
	}
	if err == nil && f.Damage != nil {
		return exitError(1, nil)
	}
	return err
}

func verifyAll(in *invocation) error {
	list, err := sessions.List(in.dirs)
	if err != nil {
		return err
	}
	var findings []finding
	results := map[string]int{}
	for _, s := range list {
		f, _ := checkFolder(sessionFolder{in.dirs.Session(s.ID), s.ID}) // The finding holds the error.
		findings = append(findings, f)
		results[f.Result]++
		if !in.json {
			in.say(f.headline(in.out.Style))
			err = in.out.Flush()
		}
	}
	if in.json {
		err = out.JSONList(in.out, findings)
	} else {
		in.out.Linef("%s: %d intact, %d damaged, %d not checked.", out.Count(len(list), "session"),
			results[resultIntact], results[resultDamaged], results[resultUnchecked])
		if results[resultIntact] > 0 {
			in.say("Not proved: who wrote them. The logs are unsigned, so whoever can write their folders could have replaced or removed any.")
		}
	}
	switch {
	case results[resultDamaged] > 0:
		return exitError(1, err)
	case results[resultUnchecked] > 0:
		return exitError(2, err)
	}
	return err
}

func (f finding) headline(s out.Style) string {
	id := safetext.Short(f.ID, 128)
	switch d := f.Damage; {
	case f.Result == resultUnchecked:
		return fmt.Sprintf("%s: %s: %s", id, s.Paint(out.Yellow, "could not check"), s.Prose(f.Error))
	case d != nil:
		return fmt.Sprintf("%s: %s at frame %d (line %d), %s: %s", id, s.Paint(out.Red, resultDamaged), d.Seq, d.Line, d.Kind, d.Detail)
	}
	state := "ended"
	if !f.Ended {
		state = "still open"
	}
	return fmt.Sprintf("%s: %s, %s, %s", id, s.Paint(out.Green, resultIntact), out.Count(f.Frames, "frame"), state)
}

// proof says what the check did and did not show.
func (f finding) proof() []string {
	if f.Damage != nil {
		if f.Frames == 0 {
			return nil
		}
		return []string{fmt.Sprintf("The chain holds for the %s before that.", out.Count(f.Frames, "frame"))}
	}
	lines := []string{"Proved: each frame matches its hash and follows the one before.", unsignedNote}
	if !f.Ended {
		lines = append(lines, "Not proved: that this is all. The session is still open, so more may follow.")
	}
	if f.PastHead > 0 {
		lines = append(lines, fmt.Sprintf("Not yet covered by head, and so removable unseen: the last %s.", out.Count(f.PastHead, "frame")))
	}
	if f.TornBytes > 0 {
		lines = append(lines, fmt.Sprintf("Not checked: a half-written last line of %s.", out.Count(f.TornBytes, "byte")))
	}
	return lines
}
