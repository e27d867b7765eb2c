package darwin

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// processes lists the living.
func processes() ([]process, error) {
	const zombie = 5 // SZOMB
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]process, 0, len(rows))
	for i := range rows {
		if p := &rows[i]; p.Proc.P_stat != zombie {
			table = append(table, process{int(p.Proc.P_pid), int(p.Eproc.Ppid), int(p.Eproc.Pgid), p.Proc.P_starttime.Nano()})
		}
	}
	return table, err
}

// watchExit returns a function that waits for the end of a process which is not a child.
func watchExit(pid int) (wait func() syscall.WaitStatus, err error) {
	queue, err := unix.Kqueue() // no child inherits one
	if err != nil {
		return nil, err
	}
	events := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT | unix.NOTE_EXITSTATUS}}
	if _, err := unix.Kevent(queue, events, nil, nil); err != nil {
		unix.Close(queue)
		return nil, err
	}
	return func() syscall.WaitStatus {
		defer unix.Close(queue)
		for {
			if _, err := unix.Kevent(queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
				return syscall.WaitStatus(events[0].Data & 0xffff)
			}
		}
	}, nil
}
