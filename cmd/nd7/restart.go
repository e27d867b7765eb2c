package main

import (
	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/safetext"
)

func restartCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "restart SESSION",
		Short: "Start a session's agent again, with its conversation resumed",
		Long: `End a session's agent and all that it started, and start it again in its terminal with
its conversation resumed. The session, its grants and its record go on. A grant of
--env needs this; on macOS so does one of a path, for the agent's own file tools.

` + aboutSession,
		Example:           `  nd7 restart last`,
		Args:              takes("a SESSION"),
		ValidArgsFunction: completeSessions(true),
		RunE:              invoke(restartSession),
	})
}

func restartSession(in *invocation) error {
	helper, err := client.Start(in.ctx, in.dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	s, err := helper.Restart(in.ctx, api.SessionRef{Session: in.args[0]})
	switch {
	case err != nil:
		return err
	case in.json:
		return out.JSON(in.out, s)
	}
	in.out.Linef("Restarted %s in session %s, under its present rules.", safetext.Line(s.Agent), s.ID)
	return nil
}
