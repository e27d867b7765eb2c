//go:build !nd7standin

package sandboxexec

// Tool returns the program to run for the one that macOS has at path: that very one.
func Tool(path string) string { return path }
