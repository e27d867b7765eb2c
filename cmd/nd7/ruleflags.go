package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// ruleFlags collects a flag for each kind of rule, in the order given.
// The zero value is ready to register.
type ruleFlags struct {
	typed []typedRule
	requestFlags
}

// A typedRule is a rule as it stood on the command line.
type typedRule struct {
	kind policy.Kind
	text string
}

func (f *ruleFlags) register(cmd *cobra.Command) {
	usage := map[policy.Kind]string{
		policy.Write:  "writing `PATH` and all beneath it",
		policy.Read:   "reading `PATH` and all beneath it",
		policy.Host:   "connecting to `NAME[:PORT]`; *.NAME for its subdomains; 443 and 80 by default",
		policy.Port:   "connecting to port `N` of this machine",
		policy.Socket: "connecting to the Unix socket at `PATH`",
		policy.Env:    "seeing the environment variable `NAME`",
		policy.Open:   "opening https pages of `HOST` in your browser",
		policy.Preset: "all that the preset `NAME` stands for; 'nd7 presets' lists them",
		policy.Secret: "spending the secret `NAME`, without seeing it, and reaching its hosts",
	}
	cmd.Flags().SortFlags = false
	for _, kind := range policy.Kinds() {
		cmd.Flags().Func(string(kind), usage[kind], func(text string) error {
			f.typed = append(f.typed, typedRule{kind, text})
			return nil
		})
		switch {
		case kind == policy.Preset:
			completeFlag(cmd, string(kind), completePresets)
		case kind == policy.Secret:
			completeFlag(cmd, string(kind), completeSecrets)
		case !kind.IsPath():
			completeFlag(cmd, string(kind), cobra.NoFileCompletions)
		}
	}
	f.requestFlags.register(cmd)
}

// rules returns the flags as grants to make, so it follows no link that an agent could have made.
func (f *ruleFlags) rules(dirs paths.Dirs) ([]policy.Rule, error) {
	return f.parse(dirs, rules.ParseGrant)
}

// A ruleParser is rules.Parse or rules.ParseGrant.
type ruleParser func(paths.Dirs, policy.Kind, string) (policy.Rule, error)

func (f *ruleFlags) parse(dirs paths.Dirs, parse ruleParser) ([]policy.Rule, error) {
	var parsed []policy.Rule
	for _, t := range f.typed {
		rule, err := parse(dirs, t.kind, t.text)
		if err != nil {
			return nil, usageError(err)
		}
		// A file may yet be given such a name, so it is not refused.
		if t.kind.IsPath() && strings.Contains(t.text, "*") && !exists(rule.Target) {
			printError(os.Stderr, api.Failf("name each file, or a folder that holds them", "a path is not a pattern, so the * in %s matches only a *", safetext.Quote(t.text)))
		}
		parsed = append(parsed, rule)
	}
	return f.narrow(parsed)
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	// It fails only for a flag that is missing or has a completion already.
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err)
	}
}
