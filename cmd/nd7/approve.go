package main

import (
	"time"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/client"
)

const aboutRequestID = "ID is a request's id, or the start of one; 'nd7 requests' lists them."

func approveCommand() *cobra.Command {
	var scope scopeFlags
	answer := api.RequestAnswer{Verdict: api.Approve}
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Allow what a request asks for",
		Long: `Allow what a request asks for, in its session. The first choice is the narrowest.
The grant also settles every other request that it covers.

` + aboutRequestID,
		Example: `  nd7 approve k7w2p
  nd7 approve k7w2p --choice 2 --for 10m
  nd7 approve k7w2p --always`,
		Args:              takes("the ID of a request"),
		ValidArgsFunction: completeRequests,
		RunE: invoke(func(in *invocation) (err error) {
			if answer.Choice < 1 {
				return usagef("'nd7 requests' shows each request's choices", "choices are numbered from 1")
			}
			if answer.Scope, err = scope.scope(); err != nil {
				return err
			}
			answer.For = scope.span
			return sendAnswer(in, answer)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().IntVar(&answer.Choice, "choice", 1, "grant choice number `N`")
	scope.register(cmd)
	return withJSON(cmd)
}

// sendAnswer answers the request that the argument names.
func sendAnswer(in *invocation, answer api.RequestAnswer) error {
	// An empty prefix would fit whichever request there is.
	if answer.ID, answer.By = in.args[0], byCLI; answer.ID == "" {
		return usagef("'nd7 requests' lists them", "the ID of the request is empty")
	}
	helper, err := client.Start(in.ctx, in.dirs)
	if err != nil {
		return err
	}
	defer helper.Close()
	reply, err := helper.Answer(in.ctx, answer)
	if err != nil {
		return err
	}
	if in.json {
		reply.Settled = append([]string{}, reply.Settled...)
		return out.JSON(in.out, reply)
	}
	in.say(in.out.Answered(answer.Verdict, reply, time.Now())...)
	return nil
}

// byCLI is how the record names the command line as the source of a decision.
const byCLI = "cli"
