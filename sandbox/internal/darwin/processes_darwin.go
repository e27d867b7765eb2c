package darwin

import "golang.org/x/sys/unix"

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
