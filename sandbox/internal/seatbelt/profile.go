package seatbelt

import (
	"fmt"
	"strings"
)

// A Profile is a text with no path in it, and the paths that it refers to.
type Profile struct {
	Text   string
	Params []Param
}

// A Param is one path of a profile.
type Param struct{ Name, Value string }

// Args returns the arguments for sandbox-exec that go before the command. The
// last is "--", so the command cannot be taken for an option.
func (p Profile) Args() []string {
	args := make([]string, 0, len(p.Params)+3)
	args = append(args, "-p", p.Text)
	for _, param := range p.Params {
		args = append(args, "-D"+param.Name+"="+param.Value)
	}
	return append(args, "--")
}

// String gives the text, and then the parameters as comments that are safe to show.
func (p Profile) String() string {
	var b strings.Builder
	b.WriteString(p.Text)
	for _, param := range p.Params {
		fmt.Fprintf(&b, "; %s = %+q\n", param.Name, param.Value)
	}
	return b.String()
}
