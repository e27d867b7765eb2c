package supervisor

import (
	"os"
	"os/signal"
	"syscall"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
)

// Reexec must be the first thing that nd7's main calls. It does nothing on macOS.
func Reexec() {}

func newSandbox() (backend.Sandbox, error) {
	return nil, api.Failf("nd7 run needs Linux 6.12 or later", "this build of nd7 has no sandbox for macOS")
}

func raise(sig syscall.Signal) {
	signal.Reset(sig)
	_ = syscall.Kill(os.Getpid(), sig) // the caller exits if it lives on
}
