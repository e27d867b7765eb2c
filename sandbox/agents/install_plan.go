package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"nd7/helper/api"
	"nd7/sandbox/internal/realpath"
)

// An Installation is what it takes to bring an agent's settings to a state.
type Installation struct {
	// Edits are none if they are in it already.
	Edits []Edit
	// Had is set if they have hooks of nd7 init's now.
	Had bool
	// Notes are for the user. Blocked is set if one says why the agent will run no hook.
	Notes   []string
	Blocked bool
}

// Plan works out how to have the hooks run the program nd7, or with "" how to take them out. It writes nothing.
func (in Installer) Plan(nd7 string) (plan Installation, err error) {
	edit, err := readForEdit(in.File)
	if err != nil {
		return plan, err
	}
	hooks, err := parseHooks(edit.Before, in.Agent)
	if err != nil {
		return plan, unparsable(in.File, err)
	}
	old := hooks.list()
	if plan.Had = slices.ContainsFunc(old, isOurs); nd7 == "" {
		err = hooks.remove(isOurs)
	} else {
		err = hooks.install(strings.Fields(in.events), in.hook(nd7))
		in.review(hooks, &plan)
	}
	if err != nil {
		return plan, unparsable(in.File, err)
	}
	if edit.After = edit.Before; plan.Had || nd7 != "" {
		edit.After = hooks.Bytes()
	}
	if plan.Had && nd7 == "" {
		in.restoreForm(&edit)
	}
	edits := []Edit{edit}
	if in.Agent == "codex" {
		trust, off, err := planTrust(in.File, old, hooks.list())
		if edits = append(edits, trust); err != nil {
			return plan, err
		} else if off && nd7 != "" {
			plan.block(trust.File + " has features.hooks set to false.")
		}
	}
	for _, e := range edits {
		if string(e.Before) != string(e.After) {
			if err := e.prepare(nd7 == ""); err != nil {
				return plan, err
			}
			plan.Edits = append(plan.Edits, e)
		}
	}
	return plan, nil
}

// restoreForm gives back what taking the hooks out cannot tell: that the file, or a
// list in it, was there and empty. A backup tells, if the same would be left of it.
func (in Installer) restoreForm(e *Edit) {
	for n, left := 1, e.After; realpath.Exists(e.backup(n)); n++ {
		kept, readErr := realpath.ReadFile(e.backup(n), maxSettings)
		hooks, err := parseHooks(kept, in.Agent)
		if readErr == nil && err == nil && !slices.ContainsFunc(hooks.list(), isOurs) &&
			hooks.install(strings.Fields(in.events), in.hook("nd7")) == nil && hooks.remove(isOurs) == nil && bytes.Equal(hooks.Bytes(), left) {
			e.After = kept
		}
	}
}

// block notes why the agent will run no hook.
func (plan *Installation) block(why string) {
	plan.Blocked, plan.Notes = true, append(plan.Notes, "None runs yet: "+why)
}

// review notes what may keep the installed hooks from recording as the user expects.
func (in Installer) review(hooks hookFile, plan *Installation) {
	if in.caveat != "" {
		plan.Notes = append(plan.Notes, in.caveat)
	}
	if in.rejects != nil && in.rejects(hooks.Bytes()) {
		plan.block(fmt.Sprintf("%s ignores all of %s while it has %s.", in.Agent, in.File, nonStandard(hooks)))
	}
	if last := len(in.offSwitch) - 1; last > 0 {
		if setting := hooks.Root().At(in.offSwitch[:last]...); setting.Text() == in.offSwitch[last] {
			plan.block(fmt.Sprintf("%s has %s set to %s.", in.File, strings.Join(in.offSwitch[:last], "."), setting.Text()))
		}
	}
	if slices.ContainsFunc(hooks.list(), func(h placedHook) bool { return !h.ours && strings.Contains(h.command, "nd7 record") }) {
		plan.Notes = append(plan.Notes, "A hook of your own in "+in.File+" also runs 'nd7 record'. Take it out, or its events are recorded twice.")
	}
}

func nonStandard(hooks hookFile) string {
	if bytes.HasPrefix(hooks.Bytes(), []byte("\ufeff")) && json.Valid(hooks.Bytes()[3:]) {
		return "a byte-order mark"
	}
	return "a comment or a trailing comma"
}

func unparsable(file string, err error) error {
	return api.Failf("mend the file and try again; nd7 has not changed it", "cannot use %s: %v", file, err)
}
