//go:build linux

package linux

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/policy"
)

// initName is init's argv[0], by which Reexec knows it.
const initName = "nd7-init"

// The descriptors that init starts with.
const (
	initCalls = 3 + iota
	initChanges
)

// The descriptors that init hands over when its namespaces are ready.
const (
	readyRoot = iota // the session's root folder
	readyStage
	readySession
	readyProxy
	readyDNS
	readyCount
)

// A Sandbox is the supervisor's side of one session.
type Sandbox struct {
	pid            int // of init
	calls, reports *channel
	changes        chan syscall.WaitStatus
	closing        sync.Once
	relaying       sync.WaitGroup // reads reports
	ended          atomic.Bool    // the program and all that it started
	lastTasks      atomic.Int64   // how many those were, if they are limited

	// Set by Start.
	observer backend.Observer
	view     *view
	broker   *broker
	meter    *meter
	open     []io.Closer
}

// New makes the namespaces. Init prepares them while the caller loads the rules.
func New() (*Sandbox, error) {
	if err := checkLandlock(); err != nil {
		return nil, err
	}
	var ours, theirs [2]int
	for i := range ours {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, os.NewSyscallError("socketpair", err)
		}
		ours[i], theirs[i] = pair[0], pair[1]
		defer unix.Close(theirs[i])
	}
	uid, gid := os.Geteuid(), os.Getegid()
	pid, err := syscall.ForkExec("/proc/self/exe", []string{initName}, &syscall.ProcAttr{
		Files: []uintptr{0, 1, 2, initCalls: uintptr(theirs[0]), initChanges: uintptr(theirs[1])},
		Sys: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP},
			Setpgid:     true, // out of reach of the terminal's signals
		},
	})
	if err != nil {
		closeAll(ours[:])
		return nil, noNamespaces(err)
	}
	return &Sandbox{pid: pid, calls: &channel{fd: ours[0]}, reports: &channel{fd: ours[1]}, changes: make(chan syscall.WaitStatus, 1)}, nil
}

// Start implements backend.Sandbox.
func (s *Sandbox) Start(spec backend.Spec) (l backend.Listeners, err error) {
	s.observer = spec.Observer
	ready, err := s.calls.result()
	if err != nil {
		return l, err
	}
	if err := checkReach(s.pid); err != nil {
		return l, err
	}
	if s.view, err = newView(s, ready[readyRoot], ready[readyStage], spec); err != nil {
		return l, fmt.Errorf("setting up the session's view of the file system: %w", err)
	}
	s.open = append(s.open, s.view)
	// The last to close an inotify descriptor waits for the kernel: see close.
	if err := s.reports.send([]string{"keep"}, s.view.watcher.fd); err != nil {
		return l, lost(err)
	}
	network, err := newNetwork(s, spec, ready)
	if err != nil {
		return l, err
	}
	s.open = append(s.open, network.servers, network.stub)
	if s.broker, err = newBroker(s, spec, network); err != nil {
		return l, err
	}
	if l.Session, err = listenerOf(ready[readySession]); err != nil {
		return l, err
	}
	if l.Proxy, err = listenerOf(ready[readyProxy]); err != nil {
		return l, err
	}
	s.open = append(s.open, l.Session, l.Proxy)
	spec.Ready()
	started, err := s.applyLimits(spec)
	if err != nil {
		return l, err
	}
	defer started()
	words, pipes := startCall(spec)
	fds, err := s.calls.call(words, pipes...)
	if err != nil {
		return l, err
	}
	s.relaying.Go(s.relayChanges)
	return l, s.broker.serve(fds[0])
}

func listenerOf(fd int) (net.Listener, error) {
	f := os.NewFile(uintptr(fd), "listener")
	defer f.Close()
	return net.FileListener(f)
}

func (s *Sandbox) relayChanges() {
	defer close(s.changes)
	for {
		words, _, err := s.reports.receive()
		if err != nil {
			return
		}
		status, _ := strconv.Atoi(words[0])
		tasks, _ := strconv.ParseInt(words[1], 10, 64)
		s.lastTasks.Store(tasks)
		s.ended.Store(!syscall.WaitStatus(status).Stopped())
		s.changes <- syscall.WaitStatus(status)
	}
}

// Environment implements backend.Sandbox. Only the session can reach its loopback, so the proxy needs no password.
func (s *Sandbox) Environment(string) (proxyURL, pathPrefix string) {
	return "http://" + proxyAddress().String(), ""
}

// Routes implements backend.Sandbox. It has none to add.
func (s *Sandbox) Routes(api.Mux) {}

// Stale implements backend.Sandbox. Each change reaches every process at once.
func (s *Sandbox) Stale(policy.Query) bool { return false }

// Assist implements backend.Sandbox. The broker makes all that the rules allow.
func (s *Sandbox) Assist(string) bool { return false }

// SeesAll implements backend.Sandbox.
func (s *Sandbox) SeesAll() bool { return true }

// Apply implements backend.Sandbox.
func (s *Sandbox) Apply(kind policy.Kind) (api.Applies, error) {
	// With the lock, no write that was decided by the old rules is still under way.
	s.broker.order.Lock()
	defer s.broker.order.Unlock()
	if kind == policy.Read || kind == policy.Write {
		err := s.view.refresh()
		s.view.settle(err)
		return api.Now, err
	}
	return api.Now, nil
}

// Flush implements backend.Sandbox.
func (s *Sandbox) Flush() { s.view.drain() }

// Via implements backend.Sandbox.
func (s *Sandbox) Via(client netip.AddrPort) string {
	if tid, ok := s.broker.network.clientAt(client); ok {
		return s.broker.threads.via(tid)
	}
	return ""
}

// Serves implements backend.Sandbox.
func (s *Sandbox) Serves(port uint16) bool {
	servers := s.broker.network.servers
	servers.mu.Lock()
	defer servers.mu.Unlock()
	return len(servers.published[port]) > 0
}

// Changes implements backend.Sandbox.
func (s *Sandbox) Changes() <-chan syscall.WaitStatus { return s.changes }

// Signal implements backend.Sandbox.
func (s *Sandbox) Signal(sig syscall.Signal, reach backend.Reach) error {
	_, err := s.calls.call([]string{callSignal, strconv.Itoa(int(sig)), string(reach)})
	return err
}

// Foreground implements backend.Sandbox.
func (s *Sandbox) Foreground() error {
	_, err := s.calls.call([]string{callForeground})
	return err
}

// Suspend implements backend.Sandbox.
func (s *Sandbox) Suspend(sig syscall.Signal) {
	// A stop would cut short a descriptor's handover, which cannot be tried again.
	s.broker.order.Lock()
	defer s.broker.order.Unlock()
	Raise(sig)
}

// Raise sends sig to this thread with its default action, which the Go runtime
// has no way to bring back. The action is over when Raise returns.
func Raise(sig syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var byDefault, old [4]uint64 // struct sigaction; all zeros is SIG_DFL
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&byDefault)), uintptr(unsafe.Pointer(&old)), 8, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig) // our own thread is there
	if errno == 0 {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&old)), 0, 8, 0, 0)
	}
}

// abort ends a session that can no longer be held to its rules.
func (s *Sandbox) abort(err error) {
	s.observer.Notice("ending the session: " + err.Error())
	s.reports.hangUp() // which init takes for the supervisor's end
}

// Close implements backend.Sandbox.
func (s *Sandbox) Close() { s.closing.Do(s.close) }

func (s *Sandbox) close() {
	for _, open := range s.open {
		open.Close()
	}
	s.reports.hangUp() // init takes that for its cue to exit
	// It has reaped all but itself. To wait for the kernel to take its namespaces
	// and watches apart would add 15 ms to each run.
	if s.ended.Load() {
		go func() {
			s.reapInit()
			s.release()
		}()
		return
	}
	// The kernel kills all that is in a pid namespace when its init ends, and
	// reports that end only afterwards.
	_ = unix.Kill(s.pid, unix.SIGKILL) // it is our child, so the pid is still its own
	s.reapInit()
	go s.release()
}

// release closes the raw descriptors, once nothing is left that could use their
// numbers. Otherwise each restart would keep the last sandbox's namespaces alive.
func (s *Sandbox) release() {
	s.relaying.Wait()
	if s.broker != nil {
		s.broker.release()
	}
	if s.view != nil {
		s.view.release()
	}
	s.calls.close()
	s.reports.close()
}

func (s *Sandbox) reapInit() {
	for {
		if _, err := unix.Wait4(s.pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
