package darwin

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// processes lists the living. On Linux only tests come here.
func processes() (table []process, err error) {
	entries, err := os.ReadDir("/proc")
	for _, e := range entries {
		pid, _ := strconv.Atoi(e.Name())
		if pid == 0 {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat")
		if f := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(f) > 19 && f[0] != "Z" {
			parent, _ := strconv.Atoi(f[1])
			group, _ := strconv.Atoi(f[2])
			started, _ := strconv.ParseInt(f[19], 10, 64)
			table = append(table, process{pid, parent, group, started})
		}
	}
	return table, err
}

// watchExit returns a function that waits for the end of a process which is not
// a child. Before Linux 6.15 the status is always 0.
func watchExit(pid int) (wait func() syscall.WaitStatus, err error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, err
	}
	return func() syscall.WaitStatus {
		defer unix.Close(fd)
		for { // it hangs up once the parent has waited
			if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, -1); !errors.Is(err, unix.EINTR) {
				break
			}
		}
		info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PIDFD_GET_INFO, uintptr(unsafe.Pointer(&info)))
		return syscall.WaitStatus(info.Exit_code)
	}, nil
}
