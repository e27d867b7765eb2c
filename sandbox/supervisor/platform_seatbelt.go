//go:build darwin || nd7standin

package supervisor

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/darwin"
)

// seatbelt says which back end this build has.
const seatbelt = true

func reexecBackend() { darwin.Reexec() }

func newSandbox() (backend.Sandbox, error) { return darwin.New() }

// raise dies of the signals that the Go runtime lets a program die of quietly.
// For the others, the caller's status of 128 plus the signal must do.
func raise(sig syscall.Signal) {
	if sig == syscall.SIGHUP || sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGKILL {
		signal.Notify(make(chan os.Signal, 1), sig) // undoes an Ignore, which Reset does not
		signal.Reset(sig)
		if syscall.Kill(os.Getpid(), sig) == nil {
			time.Sleep(time.Second)
		}
	}
}
