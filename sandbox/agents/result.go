package agents

import (
	"cmp"
	"slices"
)

// A Result is what the payload after a tool call says of how the call went.
type Result struct {
	Cwd string
	// Path is the file that a file tool was given, and Writes says that the tool changes it.
	Path   string
	Writes bool
	// Text is the tool's error and output. A command that fails inside a pipeline counts as a success.
	Text string
}

// ParseResult reads what it can of a payload that ParseHook has accepted.
func ParseResult(payload []byte) Result {
	o, _ := parseObject(payload)
	input, _ := parseObject(o["tool_input"])
	response, _ := parseObject(o["tool_response"])
	return Result{
		Cwd:    o.text("cwd"),
		Path:   cmp.Or(input.text("file_path"), input.text("notebook_path")),
		Writes: slices.Contains([]string{"Write", "Edit", "MultiEdit", "NotebookEdit"}, o.text("tool_name")),
		Text:   o.text("error") + "\n" + response.text("stderr") + "\n" + response.text("stdout"),
	}
}
