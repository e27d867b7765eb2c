package darwin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nd7/helper/api"
)

// firstEphemeral is where the ports begin that macOS hands to clients.
const firstEphemeral = 49152

// A service is a listening port or a bound Unix socket.
type service struct {
	port   uint16
	socket string
	pid    int // 0 if it is not known, which counts as outside
}

// listServices asks the programs that see other users' sockets without privilege.
// A list that lacks the port known, which is open, is not the whole list: netstat
// on macOS 27 shows no ports below a program that is signed ad hoc, and nettop does.
func listServices(ctx context.Context, known uint16) ([]service, error) {
	whole := func(list []service) bool {
		return slices.ContainsFunc(list, func(s service) bool { return s.port == known })
	}
	var services []service
	listing, err := runTool(ctx, "/usr/sbin/netstat", "-anv")
	if err == nil {
		services, err = parseServices(listing)
	}
	if err == nil && !whole(services) {
		listing, err = runTool(ctx, "/usr/bin/nettop", "-n", "-x", "-L", "1", "-J", "state")
		services = append(services, parseNettop(listing)...)
	}
	if err == nil && !whole(services) {
		err = errors.New("neither netstat nor nettop shows a port that is open")
	}
	if err != nil {
		return nil, api.Failf("without that list they cannot be kept from the session; report this with the output of 'netstat -anv | head'",
			"cannot list this machine's local services: %v", err)
	}
	return services, nil
}

// parseServices reads netstat's tables by their headings, since the columns
// change: macOS 15 added two before pid, and 26 made that one process:pid.
//
// The session chooses the names of its processes and sockets, line breaks and
// all. So a row is known by its own shape, and no line can hide a later one.
func parseServices(listing string) (services []service, err error) {
	pidColumn := map[string]int{} // by the first word of the heading
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 6:
		case fields[0] == "Proto" && fields[3] == "Local", fields[0] == "Address" && fields[1] == "Type":
			if _, seen := pidColumn[fields[0]]; !seen {
				// "Local Address" and "Foreign Address" are one column each.
				names := slices.DeleteFunc(fields[1:], func(name string) bool { return name == "Address" })
				pidColumn[fields[0]] = 1 + slices.IndexFunc(names, func(name string) bool { return name == "pid" || name == "process:pid" })
			}
		case strings.HasPrefix(fields[0], "tcp") && fields[5] == "LISTEN":
			port := portOf(fields[3])
			if port == 0 {
				return nil, fmt.Errorf("netstat shows a listener at %.60q", fields[3])
			}
			services = append(services, service{port: port, pid: pidIn(fields, pidColumn["Proto"])})
		case strings.HasPrefix(fields[0], "udp") && servesUDP(fields[3], fields[4]):
			// Its state is blank.
			services = append(services, service{port: portOf(fields[3]), pid: pidIn(fields, pidColumn["Proto"]-1)})
		case (fields[1] == "stream" || fields[1] == "dgram") && strings.Contains(line, " /"):
			columns, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
			name, _, _ = strings.Cut(name, "\x00")
			services = append(services, service{socket: "/" + name, pid: pidIn(strings.Fields(columns), pidColumn["Address"])})
		}
	}
	if _, seen := pidColumn["Address"]; !seen {
		return nil, errors.New("netstat shows no table of Unix sockets")
	}
	return services, nil
}

// parseNettop reads rows such as these. Each socket follows its process.
//
//	launchd.1,,
//	tcp4 127.0.0.1:8021<->*:*,Listen,
//	tcp6 *.22<->*.*,Listen,
func parseNettop(listing string) (services []service) {
	pid := 0
	for line := range strings.Lines(listing) {
		line = strings.TrimRight(line, ",\n")
		socket, state, _ := strings.Cut(line, ",")
		protocol, ends, _ := strings.Cut(socket, " ")
		switch local, remote, isSocket := strings.Cut(ends, "<->"); {
		case isSocket && portOf(local) != 0 && state == "Listen", isSocket && strings.HasPrefix(protocol, "udp") && servesUDP(local, remote):
			services = append(services, service{port: portOf(local), pid: pid})
		case !isSocket || !slices.Contains([]string{"tcp4", "tcp6", "udp4", "udp6"}, protocol):
			pid = pidOf(line[strings.LastIndexByte(line, '.')+1:])
		}
	}
	return services
}

// servesUDP leaves out clients, whose ports would be shut to the session's own
// servers. One that is not connected has a high port, and no address.
func servesUDP(local, remote string) bool {
	port := portOf(local)
	return port != 0 && strings.HasSuffix(remote, "*") && (port < firstEphemeral || local[0] != '*')
}

// portOf gives 0 for an address with no port.
func portOf(address string) uint16 {
	port, err := strconv.ParseUint(address[strings.LastIndexAny(address, ".:")+1:], 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// pidIn finds the pid at its column, or after it if a process's name has spaces.
func pidIn(fields []string, column int) int {
	if column <= 0 || column >= len(fields) {
		return 0
	}
	text := fields[column]
	for _, field := range fields[column:] {
		if i := strings.LastIndexByte(field, ':'); i >= 0 {
			text = field[i+1:]
		}
	}
	return pidOf(text)
}

func pidOf(text string) int {
	pid, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0
	}
	return int(pid)
}
