package supervisor

import (
	"syscall"

	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/linux"
)

// Reexec must be the first thing that nd7's main calls. It never returns in the
// copy of nd7 that is a sandbox's init.
func Reexec() { linux.Reexec() }

func newSandbox() (backend.Sandbox, error) { return linux.New() }

func raise(sig syscall.Signal) { linux.Raise(sig) }
