//go:build linux

package linux

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func procPath(tid int, name string) string { return "/proc/" + strconv.Itoa(tid) + "/" + name }

// status returns one line's value from /proc/TID/status.
func status(tid int, field string) string {
	data, _ := os.ReadFile(procPath(tid, "status")) // its list of groups has no bound
	return procField(string(data), field)
}

func sysctl(name string) string {
	data, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(data))
}

// isMachineRoot reports whether this user owns the kernel's settings, as the
// machine's root does under whatever id a user namespace gives it.
func isMachineRoot() (bool, error) {
	var st unix.Stat_t
	err := unix.Stat("/proc/sys/kernel", &st)
	return int(st.Uid) == os.Getuid(), err
}

// listProcesses lists all but init.
func listProcesses(proc int) (pids []string) {
	for _, name := range namesAt(proc, ".") {
		if name[0] >= '1' && name[0] <= '9' && name != "1" {
			pids = append(pids, name)
		}
	}
	return pids
}

func countTasks(proc int, pids []string) (n int) {
	for _, pid := range pids {
		var st unix.Stat_t
		if unix.Fstatat(proc, pid+"/task", &st, 0) == nil {
			n += threadsOf(&st)
		}
	}
	return n
}

// threadsOf reads the status of a process's task folder, which has a link from each thread's.
func threadsOf(task *unix.Stat_t) int { return int(task.Nlink) - 2 }

func namesAt(dir int, name string) (names []string) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var buf [8 << 10]byte
	for {
		n, err := unix.Getdents(fd, buf[:])
		if err != nil || n == 0 {
			return names
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

// readAt returns the start of a file that the kernel makes up, or "".
func readAt(dir int, name string) string {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var buf [8 << 10]byte
	n, _ := unix.Read(fd, buf[:])
	return string(buf[:max(n, 0)])
}

// procField returns the value on the line "name: value". The kernel escapes a newline in a process's name.
func procField(text, name string) string {
	rest, found := strings.CutPrefix(text, name+":")
	if !found {
		_, rest, _ = strings.Cut(text, "\n"+name+":")
	}
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// kilobytes returns such a value in bytes.
func kilobytes(text, name string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSuffix(procField(text, name), " kB"), 10, 64)
	return n << 10
}
