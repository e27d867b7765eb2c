// Command nd7 runs a coding agent in a sandbox, changes the sandbox's rules
// while it runs, and shows and verifies the record. docs/cli.md is the reference.
package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"nd7/helper/api"
	"nd7/sandbox/supervisor"
)

type verb struct {
	name, group string
	build       func() *cobra.Command
}

// The groups, as help heads them.
const (
	groupRun      = "Run an agent"
	groupRules    = "Rules"
	groupRequests = "Requests"
	groupRecord   = "The record"
	groupOther    = "Other"
)

// verbs lists every verb, in the order in which help shows them.
func verbs() []verb {
	return []verb{
		{"run", groupRun, runCommand},
		{"sessions", groupRun, sessionsCommand},
		{"stop", groupRun, stopCommand},
		{"restart", groupRun, restartCommand},
		{"init", groupRun, initCommand},
		{"undo", groupRun, undoCommand},
		{"allow", groupRules, allowCommand},
		{"deny", groupRules, denyCommand},
		{"rules", groupRules, rulesCommand},
		{"why", groupRules, whyCommand},
		{"presets", groupRules, presetsCommand},
		{"secret", groupRules, secretCommand},
		{"trust", groupRules, trustCommand},
		{"requests", groupRequests, requestsCommand},
		{"approve", groupRequests, approveCommand},
		{"reject", groupRequests, rejectCommand},
		{"ask", groupRequests, askCommand},
		{"open", groupRequests, openCommand},
		{"paste", groupRequests, pasteCommand},
		{"show", groupRecord, showCommand},
		{"search", groupRecord, searchCommand},
		{"verify", groupRecord, verifyCommand},
		{"export", groupRecord, exportCommand},
		{"key", groupRecord, keyCommand},
		{"vault", groupRecord, vaultCommand},
		{"ship", groupRecord, shipCommand},
		{"prune", groupRecord, pruneCommand},
		{"record", groupRecord, recordCommand},
		{"doctor", groupOther, doctorCommand},
		{"helper", groupOther, helperCommand},
		{"completion", groupOther, completionCommand},
		{"version", groupOther, versionCommand},
	}
}

func main() {
	supervisor.Reexec()
	reexecFavour()
	// The hook runs twice for each tool call, so it does not wait for the verbs to be built.
	if servedAsHook(os.Args[1:]) {
		return
	}
	os.Exit(execute(os.Args[1:]))
}

// execute runs a command line and returns its exit status.
func execute(args []string) int {
	root := rootCommand()
	if len(args) > 0 && args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	exit := &statusError{status: 1, err: err}
	errors.As(err, &exit)
	if exit.err != nil {
		if exit.usage && api.HintOf(err) == "" {
			err = api.Failf("see '"+cmd.CommandPath()+" --help'", "%v", err)
		}
		printError(os.Stderr, err)
	}
	return exit.status
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "nd7",
		Short: "Run a coding agent in a sandbox, and keep the record",
		Long: `nd7 runs a coding agent in your real checkout, inside one kernel sandbox around
the agent and all that it starts. What the sandbox refuses becomes a request that
you can answer while the agent works. Everything goes into a tamper-evident record.`,
		Example: `  nd7 run claude                       start an agent in this project
  nd7 requests --watch                 answer its requests, in another terminal
  nd7 allow --host mirror.example.com  widen the running session
  nd7 show last                        see what happened`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	takesVerbs(root)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError(err) })
	root.CompletionOptions.DisableDefaultCmd = true
	cobra.EnableCommandSorting = false
	for _, v := range verbs() {
		if !root.ContainsGroup(v.group) {
			root.AddGroup(&cobra.Group{ID: v.group, Title: v.group + ":"})
		}
		cmd := v.build()
		cmd.GroupID = v.group
		root.AddCommand(cmd)
	}
	root.SetHelpCommand(helpCommand())
	root.SetHelpCommandGroupID(groupOther)
	return root
}

// takesVerbs makes an unknown verb under cmd a usage error. With no verb, cmd prints its help.
func takesVerbs(cmd *cobra.Command) {
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return usagef(guessVerb(cmd, args[0]), "unknown command %.60q", args[0])
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// takes checks that a verb has one argument for each of names.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usagef(firstExample(cmd), "%s needs %s", strings.TrimPrefix(cmd.CommandPath(), "nd7 "), names[len(args)])
		case len(args) > len(names):
			return usagef("", "unexpected argument %.60q", args[len(names)])
		}
		return nil
	}
}

// firstExample is a hint made of the first example in cmd's help.
func firstExample(cmd *cobra.Command) string {
	line, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
	command, _, _ := strings.Cut(line, "  ")
	return "for example: " + command
}
