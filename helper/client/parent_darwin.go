package client

import "golang.org/x/sys/unix"

// parentOf returns 0 if it cannot tell.
func parentOf(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}
