package darwin

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"nd7/helper/api"
	"nd7/sandbox/sandboxexec"
)

// A service is a listening TCP port or a bound Unix socket.
type service struct {
	port   uint16
	socket string
	pid    int // 0 if it is not known, which counts as outside
}

// listServices asks netstat, which alone sees other users' sockets without privilege.
func listServices() ([]service, error) {
	netstat := exec.Command(sandboxexec.Tool("/usr/sbin/netstat"), "-anv")
	netstat.Env = []string{}
	listing, err := netstat.Output()
	var services []service
	if err == nil {
		services, err = parseServices(string(listing))
	}
	if err != nil {
		return nil, api.Failf("without that list they cannot be kept from the session; report this with the output of 'netstat -anv | head'",
			"cannot list this machine's local services: %v", err)
	}
	return services, nil
}

// parseServices reads netstat's tables by their headings, since the columns
// change: macOS 15 added two before pid, and 26 made that one process:pid.
func parseServices(listing string) (services []service, err error) {
	var table string
	var pidColumn int
	sawInternet := false
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 6:
		case fields[0] == "Proto" && fields[3] == "Local", fields[0] == "Address" && fields[1] == "Type":
			table, sawInternet = fields[0], sawInternet || fields[0] == "Proto"
			// "Local Address" and "Foreign Address" are one column each.
			names := slices.DeleteFunc(fields[1:], func(name string) bool { return name == "Address" })
			pidColumn = 1 + slices.IndexFunc(names, func(name string) bool { return name == "pid" || name == "process:pid" })
		case table == "Proto" && strings.HasPrefix(fields[0], "tcp") && fields[5] == "LISTEN":
			port, err := strconv.ParseUint(fields[3][strings.LastIndexByte(fields[3], '.')+1:], 10, 16)
			if err != nil {
				return nil, fmt.Errorf("netstat shows a listener at %.60q", fields[3])
			}
			services = append(services, service{port: uint16(port), pid: pidIn(fields, pidColumn)})
		case table == "Address" && strings.Contains(line, " /"):
			columns, name, _ := strings.Cut(strings.TrimRight(line, "\n"), " /")
			services = append(services, service{socket: "/" + name, pid: pidIn(strings.Fields(columns), pidColumn)})
		}
	}
	if !sawInternet {
		return nil, errors.New("netstat shows no table of connections")
	}
	return services, nil
}

// pidIn finds the pid at its column, or after it if a process's name has spaces.
func pidIn(fields []string, column int) int {
	if column == 0 || column >= len(fields) {
		return 0
	}
	text := fields[column]
	for _, field := range fields[column:] {
		if i := strings.LastIndexByte(field, ':'); i >= 0 {
			text = field[i+1:]
		}
	}
	pid, _ := strconv.Atoi(text)
	return pid
}
