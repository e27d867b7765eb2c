package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/safetext"
)

func helperCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "helper",
		Short: "See, start or stop nd7-helper",
		Long: `nd7-helper keeps the requests and stored rules, and writes the record. It starts
when it is needed and leaves when it is idle, so these are seldom needed.`,
		Example: `  nd7 helper status
  nd7 helper stop`,
	}
	takesVerbs(cmd)
	cmd.AddCommand(withJSON(&cobra.Command{
		Use:     "status",
		Short:   "Describe the helper; exit 1 if it is not running",
		Long:    "Describe the helper, or exit 1 if it is not running. It is started only if a\nsession is running.",
		Example: "  nd7 helper status --json | jq .pid",
		Args:    takes(),
		RunE:    invoke(helperStatus),
	}), withJSON(&cobra.Command{
		Use:     "start",
		Short:   "Start the helper, unless it is running",
		Example: "  nd7 helper start",
		Args:    takes(),
		RunE:    invoke(startHelper),
	}), &cobra.Command{
		Use:     "stop",
		Short:   "Stop the helper; running sessions go on, and start a new one",
		Example: "  nd7 helper stop",
		Args:    takes(),
		RunE:    invoke(stopHelper),
	})
	return cmd
}

const noHelper = "nd7-helper is not running."

// helperReport is what helper status prints as JSON.
type helperReport struct {
	Running bool `json:"running"`
	*api.HelperStatus
}

func helperStatus(in *invocation) error {
	helper, err := reach(in.ctx, in.dirs)
	switch {
	case err == nil:
		return describeHelper(in, helper)
	case !errors.Is(err, client.ErrNotRunning):
		return err
	case in.json:
		return cmp.Or(out.JSON(in.out, helperReport{}), exitError(1, nil))
	}
	in.say(noHelper)
	return exitError(1, nil)
}

func startHelper(in *invocation) error {
	helper, err := client.Start(in.ctx, in.dirs)
	if err != nil {
		return err
	}
	return describeHelper(in, helper)
}

func describeHelper(in *invocation, helper *client.Client) error {
	defer helper.Close()
	s, err := helper.Status(in.ctx)
	if err != nil {
		return err
	}
	if in.json {
		return out.JSON(in.out, helperReport{true, &s})
	}
	in.out.Linef("nd7-helper %s is running: pid %d, up %s, %s, %s.", safetext.Line(s.Version), s.PID,
		out.Span(time.Since(time.Unix(0, s.Started))), out.Count(s.Sessions, "running session"), out.Count(s.Requests, "request"))
	if s.Version != api.Version() {
		in.out.Linef("This nd7 is %s. After 'nd7 helper stop', the new helper starts by itself.", api.Version())
	}
	return nil
}

func stopHelper(in *invocation) error {
	helper, err := client.Dial(in.ctx, in.dirs)
	if errors.Is(err, client.ErrNotRunning) {
		in.say(noHelper)
		return nil
	} else if err != nil {
		return err
	}
	defer helper.Close()
	s, err := helper.Status(in.ctx)
	if err != nil {
		return err
	}
	if err := helper.Shutdown(in.ctx); err != nil {
		return err
	}
	in.say("nd7-helper has stopped.")
	if s.Sessions > 0 {
		in.say("Running sessions go on, and start a new one.")
	}
	return nil
}
