// Package backend is the seam between the supervisor, which is the same on
// every platform, and the kernel's sandbox, which is not.
package backend

import (
	"net"
	"net/netip"
	"os"
	"syscall"

	"nd7/helper/api"
	"nd7/sandbox/internal/proxy"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// A Sandbox confines one program and all that it starts. It is made before the
// rules are known, so that the two are set up side by side.
type Sandbox interface {
	// Start confines and starts the program. If the program itself cannot be
	// run, the error is an *ExecError.
	Start(Spec) (Listeners, error)
	// ProxyAddress is where the session's clients find the proxy.
	ProxyAddress() string
	// Apply brings the sandbox in line with its rules, which have changed.
	Apply(policy.Kind) (api.Applies, error)
	// Flush reports the denials that have happened and are not yet reported.
	Flush()
	// Via names the program that connected to the proxy from client, or gives "".
	Via(client netip.AddrPort) string

	// Changes delivers each stop of the program and then its end, by when
	// nothing that it started is left. It is closed early if the sandbox breaks.
	Changes() <-chan syscall.WaitStatus
	// Signal sends a signal to the program, its process group, or all in the sandbox.
	Signal(syscall.Signal, Reach) error
	// Foreground gives the terminal to the program's process group.
	Foreground() error
	// Suspend stops this process as sig would, and returns when it goes on.
	Suspend(sig syscall.Signal)
	// Close ends all that is in the sandbox.
	Close()
}

// Reach says which processes a signal goes to.
type Reach string

// The reaches.
const (
	Program    Reach = "program"
	Group      Reach = "group"
	Everything Reach = "everything"
)

// Spec is what to run, and under which rules.
type Spec struct {
	Path      string
	Args, Env []string
	Dir       string
	// Foreground gives the program the terminal on standard input.
	Foreground bool
	// Pipes are inherited descriptors past the first three, which keep their numbers.
	Pipes []*os.File

	Rules *rules.Set
	// SessionDir is rules.Options.SessionDir.
	SessionDir string
	Proxy      *proxy.Proxy
	Observer   Observer
	// Ready is called when all else is set up, and returns when the program may start.
	Ready func()
}

// Listeners are the sockets on which the session reaches its supervisor.
type Listeners struct {
	Session, Proxy net.Listener
}

// A Denial is something that the sandbox refused.
type Denial struct {
	Query    policy.Query
	Decision policy.Decision
	Op       string // such as open, rename or connect
	Source   string // of the frame: the route that saw it
	Via      string // the program that did it, if it is not the agent
	// Probe marks a look that programs take in passing, such as test -w.
	Probe bool
	// Final marks what no grant would allow.
	Final bool
}

// An Observer is told what happens at the boundary.
type Observer interface {
	Denied(Denial)
	// Hold reports a refused connection, and waits for the user's answer if
	// someone is there to give one, or until gone reports that the caller has left.
	Hold(d Denial, gone func() bool) policy.Decision
	// Lost reports that some denials went unseen.
	Lost(reason string)
	// Notice tells the user something that they should know.
	Notice(text string)
}

// An ExecError is a program that could not be run inside a working sandbox.
type ExecError struct{ Errno syscall.Errno }

func (e *ExecError) Error() string { return e.Errno.Error() }
