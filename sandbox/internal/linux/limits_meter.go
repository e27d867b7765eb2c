//go:build linux

package linux

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
)

// A meter reads a session's own /proc, from outside.
type meter struct {
	limits         api.Limits
	proc, shm, pid int // its /proc, its /dev/shm and its pid namespace
	cgroup         *cgroup
	last           *atomic.Int64 // the tasks at the program's end
}

// MemoryLimit says how this machine holds a session to an amount of memory, or why it cannot.
func MemoryLimit() (how string, err error) {
	if _, err := os.Stat("/proc/self/smaps_rollup"); err != nil {
		return "", api.Failf("use a kernel built with CONFIG_PROC_PAGE_MONITOR", "this kernel does not say what memory a process holds")
	}
	if base, _ := delegatedCgroup(); base != "" {
		return "a delegated cgroup", nil
	}
	return "sampling, since no cgroup is delegated to nd7", nil
}

// Meter implements backend.Sandbox.
func (s *Sandbox) Meter() backend.Meter { return s.meter }

func newMeter(s *Sandbox, limits api.Limits) (m *meter, err error) {
	m = &meter{limits: limits, last: &s.lastTasks}
	var errs [4]error
	m.proc, errs[0] = unix.Openat(s.view.root, "proc", unix.O_PATH|unix.O_CLOEXEC, 0)
	m.shm, errs[1] = unix.Openat(s.view.root, "dev/shm", unix.O_PATH|unix.O_CLOEXEC, 0)
	m.pid, errs[2] = unix.Open("/proc/"+strconv.Itoa(s.pid)+"/ns/pid", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if limits.Memory > 0 {
		m.cgroup, errs[3] = newCgroup(s.pid, limits.Memory)
	}
	return m, errors.Join(errs[:]...)
}

func (m *meter) Close() {
	closeAll([]int{m.proc, m.shm, m.pid})
	m.cgroup.remove()
}

func (m *meter) Measure() (u backend.Usage) {
	pids := listProcesses(m.proc)
	if m.limits.Memory > 0 {
		// The exact figure takes a walk of every page table, so the quick one goes first.
		if u = m.memory(pids, false); u.Memory > m.limits.Memory {
			u = m.memory(pids, true)
		}
		if u.KernelKills = m.cgroup.kills(); m.cgroup != nil {
			u.Memory -= u.Memory / 8 // the kernel goes first, and the two figures never quite agree
		}
	}
	if m.limits.Processes > 0 {
		u.Tasks = max(countTasks(m.proc, pids), int(m.last.Load()))
	}
	return u
}

// memory adds up what only an end of the session would free: anonymous and shared
// memory, in RAM or swapped. If exact, a page that several hold is counted once.
func (m *meter) memory(pids []string, exact bool) (u backend.Usage) {
	var shared int64
	for _, pid := range pids {
		dir, status := m.status(pid)
		if status == "" || exact && m.sameMemory(pid, procField(status, "PPid")) {
			continue
		}
		own, mapped := kilobytes(status, "RssAnon")+kilobytes(status, "VmSwap"), kilobytes(status, "RssShmem")
		if exact {
			if rollup := readAt(m.proc, dir+"/smaps_rollup"); rollup != "" {
				own, mapped = kilobytes(rollup, "Pss_Anon")+kilobytes(rollup, "SwapPss"), kilobytes(rollup, "Pss_Shmem")
			} else if _, status = m.status(pid); status == "" { // it has just ended
				continue
			}
		}
		number, _ := strconv.Atoi(pid)
		u.Add(backend.Process{PID: number, Name: procField(status, "Name"), Memory: own + mapped + kilobytes(status, "VmPTE")})
		shared += mapped
	}
	// Files there need not be mapped, and those that are have been counted.
	var fs unix.Statfs_t
	if unix.Fstatfs(m.shm, &fs) == nil {
		u.Memory += max(0, int64(fs.Blocks-fs.Bfree)*fs.Bsize-shared)
	}
	return u
}

// status returns that of a thread which has the process's memory, as the first
// has not once it has ended, and its folder.
func (m *meter) status(pid string) (dir, status string) {
	if status = readAt(m.proc, pid+"/status"); strings.Contains(status, "\nRssAnon:") {
		return pid, status
	}
	for _, tid := range namesAt(m.proc, pid+"/task") {
		dir = pid + "/task/" + tid
		if status = readAt(m.proc, dir+"/status"); strings.Contains(status, "\nRssAnon:") {
			return dir, status
		}
	}
	return "", ""
}

// sameMemory reports whether a process is a child of vfork that has not yet run its program.
func (m *meter) sameMemory(pid, parent string) bool {
	const kcmpVM = 1
	var outside [2]uintptr
	for i, text := range [2]string{pid, parent} {
		inside, _ := strconv.Atoi(text)
		outside[i], _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(m.pid), unix.NS_GET_PID_FROM_PIDNS, uintptr(inside))
	}
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, outside[0], outside[1], kcmpVM, 0, 0, 0)
	return errno == 0 && order == 0
}

// Kill goes by the session's /proc, so a pid that was given out again is still one of the session's.
func (m *meter) Kill(p backend.Process) error {
	fd, err := unix.Openat(m.proc, strconv.Itoa(p.PID), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0)
}
