package main

import (
	"github.com/spf13/cobra"

	"nd7/helper/api"
)

func rejectCommand() *cobra.Command {
	var mute bool
	cmd := &cobra.Command{
		Use:   "reject ID",
		Short: "Turn a request down",
		Long:  "Turn a request down. The same denial can raise it again, unless you mute it.\n\n" + aboutRequestID,
		Example: `  nd7 reject k7w2p
  nd7 reject k7w2p --mute`,
		Args:              takes("the ID of a request"),
		ValidArgsFunction: completeRequests,
		RunE: invoke(func(in *invocation) error {
			if mute {
				return sendAnswer(in, api.RequestAnswer{Verdict: api.Mute})
			}
			return sendAnswer(in, api.RequestAnswer{Verdict: api.Reject})
		}),
	}
	cmd.Flags().BoolVar(&mute, "mute", false, "do not ask again in this session")
	return withJSON(cmd)
}
