package darwin

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/backend"
)

func (s *Sandbox) wait() {
	defer close(s.changes)
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(s.program, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil:
			return
		}
		ended := status.Exited() || status.Signaled()
		if ended {
			s.family.kill()
		}
		select {
		case s.changes <- status:
		case <-s.ctx.Done():
			return
		}
		if ended {
			return
		}
	}
}

// Changes implements backend.Sandbox.
func (s *Sandbox) Changes() <-chan syscall.WaitStatus { return s.changes }

// Signal implements backend.Sandbox.
func (s *Sandbox) Signal(sig syscall.Signal, reach backend.Reach) error {
	switch {
	case reach == backend.Everything:
		s.family.signal(sig)
		return nil
	case !s.family.has(s.program):
		return syscall.ESRCH
	case reach == backend.Group:
		return syscall.Kill(-s.program, sig)
	}
	return syscall.Kill(s.program, sig)
}

// Foreground implements backend.Sandbox.
func (s *Sandbox) Foreground() error {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(tty)
	return unix.IoctlSetPointerInt(tty, unix.TIOCSPGRP, s.program)
}

// Suspend implements backend.Sandbox. It always stops by SIGSTOP, since the Go
// runtime cannot give any other signal its default action back.
func (s *Sandbox) Suspend(syscall.Signal) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
		<-continued
	}
}
