package main

import (
	"slices"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/sessions"
)

func stopCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "stop SESSION",
		Short: "End a session and all that it started",
		Long:  "End a session and all that it started, and wait until it has ended.\n\n" + aboutSession,
		Example: `  nd7 stop last
  nd7 stop 4f2a`,
		Args:              takes("a SESSION"),
		ValidArgsFunction: completeSessions(true),
		RunE:              invoke(stopSession),
	})
}

const aboutSession = `SESSION is an id, the start of one, or "last".`

func stopSession(in *invocation) error {
	list, err := in.listSessions()
	if err != nil {
		return err
	}
	id, err := sessions.Resolve(in.dirs, in.args[0])
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(list, func(s api.Session) bool { return s.ID == id && s.State == api.Ended }); i >= 0 {
		return printStopped(in, list[i], "had already")
	}
	helper, err := client.Start(in.ctx, in.dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	s, err := helper.Stop(in.ctx, api.SessionRef{Session: id})
	if err != nil {
		return err
	}
	return printStopped(in, s, "has")
}

func printStopped(in *invocation, s api.Session, has string) error {
	if in.json {
		return out.JSON(in.out, s)
	}
	in.out.Linef("Session %s %s %s.", s.ID, has, sessionState(s).Text)
	return nil
}
