package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nd7/helper/api"
)

// longestSpan keeps a time of expiry far inside what Unix nanoseconds can hold.
const longestSpan = 3650 * 24 * time.Hour

// parseSpan reads a Go duration that may begin with whole days, such as 2d or 1d12h.
func parseSpan(text string) (time.Duration, error) {
	bad := errors.New("a time is a number and a unit, such as 90s, 10m, 1h30m or 2d")
	var days uint64
	var err error
	if count, rest, found := strings.Cut(text, "d"); found {
		if days, err = strconv.ParseUint(count, 10, 16); err != nil || strings.ContainsAny(rest, "+-") {
			return 0, bad
		}
		text = "0s" + rest
	}
	span, err := time.ParseDuration(text)
	if err != nil {
		return 0, bad
	}
	if span > longestSpan || days > 3650 {
		span, days = longestSpan+1, 0
	}
	switch span += time.Duration(days) * 24 * time.Hour; {
	case span <= 0:
		return 0, errors.New("a time must be more than zero")
	case span > longestSpan:
		return 0, errors.New("a time is 3650d at most")
	}
	return span, nil
}

func spanFlag(cmd *cobra.Command, span *time.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*span, err = parseSpan(text)
		return err
	})
	completeFlag(cmd, name, cobra.NoFileCompletions)
}

// nameFlag is a string flag that may not be empty. An unset shell variable
// would otherwise aim a grant at whatever the default is.
func nameFlag(cmd *cobra.Command, value *string, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		if *value = text; text == "" {
			return errors.New("it is empty")
		}
		return nil
	})
}

func sessionFlag(cmd *cobra.Command, session *string, usage string) {
	nameFlag(cmd, session, "session", usage)
	completeFlag(cmd, "session", completeSessions(true))
}

// scopeFlags are --for, --always and --everywhere.
type scopeFlags struct {
	span               time.Duration
	always, everywhere bool
}

func (f *scopeFlags) register(cmd *cobra.Command) {
	spanFlag(cmd, &f.span, "for", "let it lapse after `TIME`, such as 10m or 2d")
	cmd.Flags().BoolVar(&f.always, "always", false, "store it for the project")
	cmd.Flags().BoolVar(&f.everywhere, "everywhere", false, "store it for every project")
}

func (f *scopeFlags) scope() (api.Scope, error) {
	switch {
	case f.always && f.everywhere:
		return "", usagef("--always is for one project, and --everywhere for all", "--always and --everywhere do not go together")
	case f.always:
		return api.Always, nil
	case f.everywhere:
		return api.Everywhere, nil
	}
	return api.ThisSession, nil
}
