package darwin

import (
	"slices"
	"strings"
	"testing"
)

// These follow netstat's source and other people's reports. None was captured on a Mac.
const (
	netstat14 = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)      rhiwat  shiwat    pid   epid state  options
tcp4       0      0  192.0.2.7.52044        192.0.2.9.443          ESTABLISHED  131072  131860    981      0 00102 00000008
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN       131072  131072    612      0 00100 00000006
tcp6       0      0  fe80::1%lo0.631        *.*                    LISTEN       131072  131072      1      0 00180 00000006
tcp46      0      0  *.8080                 *.*                    LISTEN       131072  131072  70123      0 00100 00000006
udp4       0      0  *.8125                 *.*                                 786896    9216    733      0 00100 00000000
udp4       0      0  *.60311                *.*                                 786896    9216    981      0 00100 00000000
udp4       0      0  *.*                    *.*                                 786896    9216    981      0 00100 00000000
Active Multipath Internet connections
Proto/ID  Flags      Local Address          Foreign Address        (state)
Active LOCAL (UNIX) domain sockets
Address          Type   Recv-Q Send-Q            Inode             Conn             Refs          Nextref rhiwat shiwat    pid   epid Addr
5a1c07e2aa01b3c1 stream      0      0                0 5a1c07e2aa01b489                0                0   8192   8192    981      0
5a1c07e2aa01b551 stream      0      0 5a1c07e2bb7702d1                0                0                0   8192   8192    612      0 /Users/dev/my app/db.sock
`
	netstat15 = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)      rxbytes txbytes  rhiwat  shiwat    pid   epid state  options
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN             0       0  131072  131072    612      0 00100 00000006
tcp6       0      0  ::1.631                *.*                    LISTEN             0       0  131072  131072      1      0 00180 00000006
tcp46      0      0  *.8080                 *.*                    LISTEN             0       0  131072  131072  70123      0 00100 00000006
udp4       0      0  127.0.0.1.8125         *.*                                     412       0  786896    9216    733      0 00100 00000000
Active LOCAL (UNIX) domain sockets
Address          Type   Recv-Q Send-Q            Inode Conn Refs Nextref rxbytes txbytes rhiwat shiwat    pid   epid state  options Addr
5a1c07e2aa01b551 stream      0      0 5a1c07e2bb7702d1    0    0       0       0       0   8192   8192    612      0 00100 00000002 /Users/dev/my app/db.sock
`
	ports26 = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)      rxbytes txbytes  rhiwat  shiwat      process:pid    state  options
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN             0       0  131072  131072         postgres:612    00100 00000006
tcp6       0      0  ::1.631                *.*                    LISTEN             0       0  131072  131072          launchd:1      00180 00000006
tcp46      0      0  *.8080                 *.*                    LISTEN             0       0  131072  131072 Code:7 Helper (P:70123  00100 00000006
udp4       0      0  127.0.0.1.8125         *.*                                     412       0  786896    9216           statsd:733    00100 00000000
`
	paths26 = `Active LOCAL (UNIX) domain sockets
Address          Type   Recv-Q Send-Q            Inode Conn Refs Nextref rxbytes txbytes rhiwat shiwat process:pid    state  options Addr
5a1c07e2aa01b551 stream      0      0 5a1c07e2bb7702d1    0    0       0       0       0   8192   8192  my app:612    00100 00000002 /Users/dev/my app/db.sock
Registered kernel control modules
id       flags    pcbcount rcvbuf   sndbuf   name
       1        9        0   131072   131072 com.apple.flow-divert
`
	nettop27 = `,state,
postgres.612,,
tcp4 127.0.0.1:5432<->*:*,Listen,
tcp4 192.0.2.7:52044<->192.0.2.9:443,Established,
launchd.1,,
tcp6 ::1.631<->*.*,Listen,
com.app, Helper.70123,,
tcp6 *.8080<->*.*,Listen,
statsd.733,,
udp4 127.0.0.1:8125<->*:*,,
udp4 *:60311<->*:*,,
udp4 *:*<->*:*,,
`
)

func listed() []service {
	return []service{
		{port: 5432, pid: 612}, {port: 631, pid: 1}, {port: 8080, pid: 70123}, {port: 8125, pid: 733},
		{socket: "/Users/dev/my app/db.sock", pid: 612},
	}
}

func TestParseServices(t *testing.T) {
	for version, listing := range map[string]string{"14": netstat14, "15": netstat15, "26": ports26 + paths26} {
		if got, err := parseServices(listing); err != nil || !slices.Equal(got, listed()) {
			t.Errorf("macOS %s: got %v, %v", version, got, err)
		}
	}
	sockets, err := parseServices(paths26)
	if got := append(parseNettop(nettop27), sockets...); err != nil || !slices.Equal(got, listed()) {
		t.Errorf("macOS 27: got %v, %v", got, err)
	}
}

func TestParseServicesFailsClosed(t *testing.T) {
	for _, listing := range []string{"", "netstat: illegal option -- v\n", ports26, strings.Replace(netstat15, ".5432", ".postgresql", 1)} {
		if got, err := parseServices(listing); err == nil {
			t.Errorf("got %v from:\n%s", got, listing)
		}
	}
	got, err := parseServices(strings.ReplaceAll(netstat15, " pid ", " owner "))
	if err != nil || len(got) != len(listed()) || slices.ContainsFunc(got, func(s service) bool { return s.pid != 0 }) {
		t.Errorf("with no column of pids, all must count as outside: got %v, %v", got, err)
	}
}

// The session names its own sockets, and so can put any text between two rows.
func FuzzParseServices(f *testing.F) {
	for _, seed := range []string{"", netstat14, ports26, "Address Type a b pid d", "Proto a b Local c pid", "tcp a b c d LISTEN"} {
		f.Add(seed)
	}
	before, after, _ := strings.Cut(ports26+paths26, "5a1c07e2aa01b551")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseServices(before + text + "\n5a1c07e2aa01b551" + after)
		for _, want := range listed() {
			if err == nil && !slices.Contains(got, want) {
				t.Errorf("%v is hidden: got %v", want, got)
			}
		}
	})
}

func FuzzParseNettop(f *testing.F) {
	for _, seed := range []string{"", nettop27, "tcp4 <->,Listen,", "tcp4 a<->b.9,,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := parseNettop(text + "\n" + nettop27)
		if len(got) < 4 || !slices.Equal(got[len(got)-4:], listed()[:4]) || slices.ContainsFunc(got, func(s service) bool { return s.port == 0 }) {
			t.Errorf("got %v", got)
		}
	})
}
