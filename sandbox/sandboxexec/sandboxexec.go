// Package sandboxexec names the system's programs that the macOS back end runs.
// Their paths are fixed when nd7 is built: no variable, flag or file changes them.
package sandboxexec

// Command returns the start of a command line that runs what follows it under a
// profile. The profile's arguments end in "--".
func Command(profileArgs []string) []string {
	return append([]string{Tool("/usr/bin/sandbox-exec")}, profileArgs...)
}
