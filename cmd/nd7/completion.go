package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/helper/sessions"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that completes verbs, flags, sessions and requests",
		Example: `  source <(nd7 completion bash)
  nd7 completion zsh >"${fpath[1]}/_nd7"
  nd7 completion fish >~/.config/fish/completions/nd7.fish`,
		Args:      takes("a shell"),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(os.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(os.Stdout, true)
			}
			return usagef("name bash, zsh or fish", "there is no completion for %.40q", args[0])
		},
	}
}

// candidates are completions that begin with what has been typed.
type candidates struct {
	typed string
	list  []cobra.Completion
}

// add offers word. Its description may be an agent's text, and shells' scripts
// pass it through printf and eval, so nothing that a shell acts on is kept.
func (c *candidates) add(word, description string) {
	if !strings.HasPrefix(word, c.typed) {
		return
	}
	description = strings.Map(func(r rune) rune {
		if strings.ContainsRune("\\$`%\"'!;&|<>(){}[]*", r) {
			return '?'
		}
		return r
	}, safetext.Tail(description, 70))
	c.list = append(c.list, cobra.CompletionWithDesc(word, description))
}

// completeSessions completes a SESSION. Where ended ones will do, so will a folder.
func completeSessions(onlyRunning bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		dirs, err := paths.Find()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		if !onlyRunning && strings.ContainsAny(typed, "/~") {
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		list, _ := sessions.List(dirs) // A completion has no way to report an error.
		c, style := candidates{typed: typed}, out.Style{Homes: []string{dirs.Home}}
		c.add(sessions.Last, "the newest session")
		for _, s := range list {
			if !onlyRunning || isRunning(s) {
				c.add(s.ID, s.Agent+" in "+style.Path(s.Project))
			}
		}
		return c.list, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// isRunning reports whether s has a sandbox whose rules can be seen and changed.
func isRunning(s api.Session) bool { return s.Confined && s.State != api.Ended }

func completeRequests(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	dirs, err := paths.Find()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Second)
	defer cancel()
	c, style := candidates{typed: typed}, out.Style{Homes: []string{dirs.Home}}
	if helper, err := client.Dial(ctx, dirs); err == nil {
		defer helper.Close()
		list, _ := helper.Requests(ctx, api.SessionRef{}) // As above.
		for _, r := range list {
			c.add(r.ID, style.Action(r.Kind, r.Target))
		}
	}
	return c.list, cobra.ShellCompDirectiveNoFileComp
}
