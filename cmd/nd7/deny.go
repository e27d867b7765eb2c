package main

import (
	"github.com/spf13/cobra"

	"nd7/sandbox/policy"
)

func denyCommand() *cobra.Command {
	return changeCommand(policy.Deny, &cobra.Command{
		Use:   "deny RULE...",
		Short: "Take back a grant, or refuse what would be allowed",
		Long: `Take back a grant and, if the thing would still be allowed, add a refusal, which
'nd7 allow' removes. Open connections to a host or port are cut. The scopes are
those of 'nd7 allow'.

` + aboutRule,
		Example: `  nd7 deny ~/notes
  nd7 deny --host mirror.example.com --always
  nd7 deny --read ./.env --for 1h`,
	})
}
