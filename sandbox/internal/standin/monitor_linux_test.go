package standin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/sbeval"
)

// A call is a system call of a confined thread's, which waits for the monitor.
type call struct {
	tid     int
	args    [6]uint64
	profile *sbeval.Profile
}

// errDone answers a call that the monitor has made in the caller's place.
var errDone = errors.New("done")

// runMonitor plays the kernel for one tree of processes. Its standard input is the seccomp listener.
func runMonitor([]string) error {
	ioctl := func(request uintptr, arg unsafe.Pointer) unix.Errno {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, 0, request, uintptr(arg))
		return errno
	}
	calls, profiles := watchedCalls(), map[uint64]*sbeval.Profile{}
	for {
		poll := []unix.PollFd{{Events: unix.POLLIN}}
		if _, _ = unix.Poll(poll, -1); poll[0].Revents&unix.POLLHUP != 0 {
			return nil
		}
		var asked struct { // struct seccomp_notif
			id                uint64
			tid, _, number, _ uint32
			_                 uint64
			args              [6]uint64
		}
		if poll[0].Revents == 0 || ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&asked)) != 0 {
			continue
		}
		var err error
		if number := profileOf(int(asked.tid)); number != 0 {
			if profiles[number] == nil {
				if profiles[number], err = loadProfile(number); err != nil {
					return err
				}
			}
			err = calls[asked.number](call{int(asked.tid), asked.args, profiles[number]})
		}
		answer := struct { // struct seccomp_notif_resp
			id, _ uint64
			errno int32
			flags uint32
		}{id: asked.id}
		if errno, refused := errors.AsType[unix.Errno](err); refused {
			answer.errno = -int32(errno)
		} else if err == nil {
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		for ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) == unix.EINTR {
			continue
		}
	}
}

func loadProfile(number uint64) (*sbeval.Profile, error) {
	var src source
	data, err := os.ReadFile(profileFile(number))
	if err = errors.Join(err, json.Unmarshal(data, &src), os.Remove(profileFile(number))); err != nil {
		return nil, err
	}
	return sbeval.Parse(src.Text, src.Params)
}

// check puts each request to the profile, and logs the first that it denies.
func (c call) check(requests ...sbeval.Request) error {
	for _, r := range requests {
		if strings.HasPrefix(r.Path, "/proc/") { // Linux's own
			continue
		}
		v, err := c.profile.Decide(r)
		switch {
		case err != nil:
			return unix.ENOTRECOVERABLE
		case v.NoSandbox:
			return setProfile(c.tid, 0)
		case v.Allowed:
			continue
		case v.NoLog:
			return unix.EPERM
		}
		if r.Remote.IsValid() {
			r.Path = fmt.Sprint("remote:*:", r.Remote.Port())
		}
		message := fmt.Sprintf("Sandbox: %s(%d) deny(1) %s %s", statusOf(c.tid, "Name"), numberOf(c.tid, "Tgid"), r.Op, r.Path)
		return errors.Join(unix.EPERM, appendLine(systemPath(kernelLog), logLine(0, sandboxKext, strings.TrimSpace(message+"\n"+v.Message))))
	}
	return nil
}

// bytes reads up to size bytes at the address in an argument.
func (c call) bytes(arg, size int) []byte {
	buf := make([]byte, size+1)
	n, _ := unix.ProcessVMReadv(c.tid, []unix.Iovec{{Base: &buf[0], Len: uint64(size)}}, []unix.RemoteIovec{{Base: uintptr(c.args[arg]), Len: size}}, 0)
	return buf[:max(n, 0)]
}

func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

// statusOf returns one line of a process's status file.
func statusOf(pid int, name string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut("\n"+string(status), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func numberOf(pid int, name string) int {
	n, _ := strconv.Atoi(statusOf(pid, name))
	return n
}

func allProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// kill signals, of a group, only those that the profile allows, as macOS does.
func (c call) kill() error {
	target := int(int32(c.args[0]))
	if target > 0 {
		return c.maySignal(target)
	}
	if target == 0 {
		target = -numberOf(c.tid, "NSpgid")
	}
	var result error = unix.ESRCH
	for _, pid := range allProcesses() {
		if numberOf(pid, "NSpgid") != -target {
			continue
		}
		if err := c.maySignal(pid); err == nil && unix.Kill(pid, unix.Signal(c.args[1])) == nil {
			result = errDone
		} else if err != nil && !errors.Is(result, errDone) {
			result = err
		}
	}
	return result
}

func (c call) maySignal(pid int) error {
	self, parent, same := numberOf(c.tid, "Tgid"), numberOf(pid, "PPid"), profileOf(pid) == profileOf(c.tid)
	r := sbeval.Request{Op: "signal", Target: sbeval.Outside}
	switch {
	case statusOf(pid, "Name") == "":
		return unix.ESRCH
	case pid == self:
		r.Target = sbeval.Self
	case same && parent == self:
		r.Target = sbeval.Child
	case same:
		r.Target = sbeval.SameSandbox
	case parent == self:
		r.Target = sbeval.UnconfinedChild
	}
	return c.check(r)
}
