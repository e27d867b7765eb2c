package main

import (
	"fmt"
	"io"

	"nd7/helper/api"
	"nd7/helper/safetext"
)

// A statusError is an error that chooses nd7's exit status, which is otherwise 1.
type statusError struct {
	status int
	usage  bool
	err    error // nil if there is nothing more to say
}

func (e *statusError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func (e *statusError) Unwrap() error { return e.err }

// exitError makes nd7 print err, unless it is nil, and exit with status.
func exitError(status int, err error) error { return &statusError{status: status, err: err} }

// usageError makes nd7 exit 2. If err has no hint, it gets one that points at the verb's help.
func usageError(err error) error { return &statusError{status: 2, usage: true, err: err} }

func usagef(hint, format string, args ...any) error {
	return usageError(api.Failf(hint, format, args...))
}

// printError writes what went wrong and what to do. Either may quote an agent.
func printError(w io.Writer, err error) {
	fmt.Fprintf(w, "nd7: %s\n", safetext.Line(err.Error()))
	if hint := api.HintOf(err); hint != "" {
		fmt.Fprintf(w, "hint: %s\n", safetext.Line(hint))
	}
}
