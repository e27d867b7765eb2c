// Package out words and prints what the CLI shows. Each function that takes text
// which may be an agent's returns it escaped, unless its comment says otherwise.
package out

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"nd7/helper/safetext"
	"nd7/sandbox/policy"
)

// A Style knows where text is going. The zero Style is plain and shortens no path.
type Style struct {
	Homes  []string // the spellings of the home folder
	Colour bool
}

// NewStyle returns the style for text written to f.
func NewStyle(f *os.File, home string) Style {
	s := Style{Homes: []string{home}, Colour: IsTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	// Rules hold paths with their links resolved.
	if resolved, err := filepath.EvalSymlinks(home); err == nil && resolved != home {
		s.Homes = append(s.Homes, resolved)
	}
	return s
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// An Ink is a way to make text stand out.
type Ink string

// The inks.
const (
	Plain  Ink = ""
	Bold   Ink = "1"
	Dim    Ink = "2"
	Red    Ink = "31"
	Green  Ink = "32"
	Yellow Ink = "33"
)

// Paint colours text, which must be safe already.
func (s Style) Paint(ink Ink, text string) string {
	if !s.Colour || ink == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(ink) + "m" + text + "\x1b[0m"
}

// Path shows a path, with the home folder as ~.
func (s Style) Path(path string) string {
	for _, home := range s.Homes {
		if home != "/" && policy.Within(path, home) {
			return "~" + safetext.Line(path[len(home):])
		}
	}
	return safetext.Line(path)
}

// Prose shows a sentence, with the home folder as ~ where it begins a word.
func (s Style) Prose(text string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		words[i] = s.Path(word)
	}
	return strings.Join(words, " ")
}
