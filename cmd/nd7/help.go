package main

import (
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"nd7/helper/safetext"
)

// helpCommand differs from cobra's own in that an unknown topic is a usage error.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Describe a command",
		Example: "  nd7 help allow",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return usagef("'nd7 help' lists the commands", "there is no help for %.60q", args[len(args)-1])
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// guessVerb is the hint for a word that is no verb of cmd, or "" if nothing is near.
func guessVerb(cmd *cobra.Command, word string) string {
	near := cmd.SuggestionsFor(word)
	if !cmd.HasParent() {
		if verb := verbFor(word); verb != "" {
			near = []string{verb}
		} else if _, err := exec.LookPath(word); err == nil && len(near) == 0 {
			near = []string{"run " + safetext.Quote(word)}
		}
	}
	if len(near) == 0 {
		return ""
	}
	return fmt.Sprintf("did you mean '%s %s'?", cmd.CommandPath(), near[0])
}

// verbFor is nd7's verb for a word that other programs use, or "".
func verbFor(word string) string {
	switch word {
	case "list", "ls", "ps", "status":
		return "sessions"
	case "log", "logs":
		return "show"
	case "grant":
		return "allow"
	case "revoke":
		return "deny"
	case "kill":
		return "stop"
	case "exec", "start":
		return "run"
	}
	return ""
}
