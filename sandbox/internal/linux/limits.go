//go:build linux

package linux

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
)

// callLimit has init bound the session's tasks. Its words are the means and the number.
const callLimit = "limit"

// The means by which the kernel refuses a task too many.
const (
	// RLIMIT_NPROC is counted for each user namespace, those beneath it included.
	byRlimit = "RLIMIT_NPROC"
	// The machine's root is exempt from that, so its pid namespace gets only so many pids.
	byPIDs = "pid_max"
)

// reservedPIDs is the kernel's RESERVED_PIDS: once it has given out a higher pid,
// it never again gives out a lower one.
const reservedPIDs = 300

// ProcessLimit says how this machine holds a session to a number of processes, or why it cannot.
func ProcessLimit() (how string, err error) {
	if root, err := isMachineRoot(); err != nil {
		return "", fmt.Errorf("reading /proc/sys: %w", err)
	} else if !root {
		return byRlimit, nil
	}
	// Before 6.14 there is one pid_max, and to write it would limit the whole machine.
	var major, minor int
	if _, err := fmt.Sscanf(sysctl("kernel.osrelease"), "%d.%d", &major, &minor); err != nil || major < 6 || major == 6 && minor < 14 || sysctl("kernel.ns_last_pid") == "" {
		return "", api.Failf("run nd7 as an ordinary user, or on Linux 6.14 or later built with CONFIG_CHECKPOINT_RESTORE", "this kernel cannot limit the processes of root")
	}
	return byPIDs, nil
}

// applyLimits is called just before the program starts. Its result is called just after.
func (s *Sandbox) applyLimits(spec backend.Spec) (started func(), err error) {
	if spec.Limits.Memory == 0 && spec.Limits.Processes == 0 {
		return func() {}, nil
	}
	if s.meter, err = newMeter(s, spec.Limits); err != nil {
		return nil, fmt.Errorf("measuring the session: %w", err)
	}
	if n := spec.Limits.Processes; n > 0 {
		how, err := ProcessLimit()
		if err == nil {
			_, err = s.calls.call([]string{callLimit, how, strconv.Itoa(n)})
		}
		if err != nil {
			return nil, fmt.Errorf("cannot enforce --max-processes: %w", err)
		}
	}
	return s.meter.cgroup.lend(s.pid)
}

// A taskLimit is init's side of the limit.
type taskLimit struct {
	set     bool
	program uint64 // the program's RLIMIT_NPROC, if that is the means
}

func (t *taskLimit) apply(how, number string) error {
	n, _ := strconv.Atoi(number)
	t.set = true
	keepSpareThreads()
	if how == byPIDs {
		return limitPIDs(n)
	}
	var st unix.Stat_t
	var now unix.Rlimit
	if err := errors.Join(unix.Stat("/proc/1/task", &st), unix.Getrlimit(unix.RLIMIT_NPROC, &now)); err != nil {
		return err
	}
	// Init's threads count too, less the one that ends when it has started the program.
	// Until that one has ended, the program has one place too few.
	own := threadsOf(&st) - 1
	t.program = min(uint64(own+n), now.Cur)
	limit := min(uint64(own+max(n, 2)), now.Cur)
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit, Max: limit})
}

// started takes from the program the place that the starting thread needed, while that still holds it.
func (t *taskLimit) started(pid int) {
	if t.program > 0 {
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: t.program, Max: t.program}, nil) // it may have ended
	}
}

// left counts the tasks at the program's end, itself included. Many a program ends
// as soon as a fork fails, before the supervisor's next look.
func (t *taskLimit) left() int {
	if !t.set {
		return 0
	}
	proc, err := unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(proc)
	return countTasks(proc, listProcesses(proc)) + 1
}

// keepSpareThreads starts all the threads that init will ever need, since the Go
// runtime dies if it cannot start one. It never ends an idle one.
func keepSpareThreads() {
	const spare = 8
	runtime.GOMAXPROCS(1)
	var locked, done sync.WaitGroup
	locked.Add(spare)
	for range spare {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}

// limitPIDs leaves the namespace n pids above the reserved ones, which init's threads have.
func limitPIDs(n int) error {
	// The session's own /proc/sys is read-only by now.
	fs, err := unix.Fsopen("proc", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(fs)
	if err := unix.FsconfigCreate(fs); err != nil {
		return err
	}
	proc, err := unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_NOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(proc)
	return errors.Join(
		os.WriteFile(fdPath(proc)+"/sys/kernel/ns_last_pid", []byte(strconv.Itoa(reservedPIDs)), 0),
		os.WriteFile(fdPath(proc)+"/sys/kernel/pid_max", []byte(strconv.Itoa(reservedPIDs+n)), 0))
}
