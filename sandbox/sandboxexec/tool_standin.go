//go:build nd7standin

package sandboxexec

import "path/filepath"

// standins is the folder of the tests' stand-ins, set with -ldflags -X.
var standins string

// Tool returns the stand-in for the program that macOS has at path.
func Tool(path string) string { return filepath.Join(standins, filepath.Base(path)) }
