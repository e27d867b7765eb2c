package sbeval

import (
	"net/netip"
	"slices"
	"testing"
)

func parse(t *testing.T, rules string) *Profile {
	t.Helper()
	p, err := Parse("(version 1)\n(deny default)\n"+rules, map[string]string{"P": "/p", "ODD": "/a\"b\n)\\\xff"})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func file(op, path string) Request { return Request{Op: op, Path: path} }
func reads(path string) Request    { return file("file-read-data", path) }
func named(op, name string) Request {
	return Request{Op: op, Name: name}
}

func dial(protocol, address string) Request {
	return Request{Op: "network-outbound", Protocol: protocol, Remote: netip.MustParseAddrPort(address)}
}

func bind(address string) Request {
	return Request{Op: "network-bind", Protocol: "tcp", Local: netip.MustParseAddrPort(address)}
}

func TestDecide(t *testing.T) {
	type all = []Request
	for _, c := range []struct {
		name, rules     string
		allowed, denied all
	}{
		{"a specific operation beats a later wildcard",
			`(allow file-write-create (subpath "/p")) (deny file-write* (subpath "/p"))`,
			all{file("file-write-create", "/p/x")}, all{file("file-write-data", "/p/x")}},
		{"a wildcard decides what the specific rule does not match",
			`(deny file-read-data (literal "/p/x")) (allow file-read*) (deny file*)`,
			all{reads("/p/y")}, all{reads("/p/x")}},
		{"the last match wins among equals",
			`(deny file-read* (literal "/p/a")) (allow file-read* (subpath "/p")) (deny file-read* (literal "/p/b"))`,
			all{reads("/p/a")}, all{reads("/p/b")}},
		{"a filter beats a later rule without one",
			`(allow file-read* (literal "/a")) (allow file-read*) (deny file-read*)`, all{reads("/a")}, all{reads("/b")}},
		{"default leaves some operations open", `(allow process-info* (target self))`,
			all{{Op: "process-info-pidinfo", Target: Outside}, {Op: "system-fcntl", Command: 80}, {Op: "nvram-get"},
				{Op: "mach-lookup", Name: "x", XPC: true}, named("iokit-get-properties", "x"), file("file-map-executable", "/a"), file("file-link", "/a")},
			all{{Op: "lsopen"}, {Op: "appleevent-send"}, {Op: "process-fork"}}},
		{"open operations can be closed", `(deny process-info*) (allow process-info* (target self)) (deny system-fcntl (fcntl-command 80 110))`,
			all{{Op: "process-info-pidinfo", Target: Self}, {Op: "system-fcntl", Command: 1}},
			all{{Op: "process-info-pidinfo", Target: Outside}, {Op: "system-fcntl", Command: 110}}},
		{"subpath stops at a component", `(allow file-read* (subpath (param "P")))`,
			all{reads("/p"), reads("/p/x/y")}, all{reads("/px"), reads("/")}},
		{"the root holds everything", `(allow file-read* (subpath "/"))`, all{reads("/"), reads("/a")}, nil},
		{"prefix does not", `(allow file-read* (prefix (string-append (param "P") "/a")))`, all{reads("/p/ab")}, all{reads("/p")}},
		{"case is ignored and normal forms are not", "(allow file-read* (literal \"/caf\u00e9\") (regex #\"/\\.git$\"))",
			all{reads("/CAF\u00c9"), reads("/a/.GIT")}, all{reads("/cafe\u0301"), reads("/a/xgit"), reads("/a/.git\n")}},
		{"a parameter is not parsed", `(allow file-read* (path (param "ODD")))`,
			all{reads("/a\"b\n)\\\xff")}, all{reads("/a\"b\n)\\\xfe")}},
		{"combinators", `(allow file-read* (require-all (require-any (subpath "/a") (subpath "/b")) (require-not (vnode-type DIRECTORY))))`,
			all{reads("/a"), reads("/b/x")}, all{reads("/c"), {Op: "file-read-data", Path: "/a", Vnode: Directory}}},
		{"extensions", `(allow file-read* (extension "e"))`,
			all{{Op: "file-read-data", Path: "/a", Extensions: []string{"e"}}}, all{reads("/a")}},
		{"names", `(allow mach-lookup (global-name "a.b") (global-name-prefix "c.")) (allow sysctl-read (sysctl-name-regex #"^hw\."))
			(allow ipc-posix-sem (ipc-posix-name-prefix "/mp-")) (allow iokit-open (iokit-user-client-class "U"))`,
			all{named("mach-lookup", "a.b"), named("mach-lookup", "c.d"), named("sysctl-read", "hw.ncpu"),
				named("ipc-posix-sem-open", "/mp-1"), named("iokit-open-user-client", "U")},
			all{named("mach-lookup", "A.b"), named("mach-lookup", "a.bc"), named("sysctl-write", "hw.ncpu"), named("ipc-posix-shm-read-data", "/mp-1")}},
		{"XPC names are not global names", `(allow mach-lookup (global-name "a")) (deny mach-lookup (xpc-service-name-prefix ""))`,
			all{named("mach-lookup", "a")}, all{{Op: "mach-lookup", Name: "a", XPC: true}}},
		{"ioctl", `(allow file-ioctl) (deny file-ioctl (ioctl-command #x80017472))`,
			all{file("file-ioctl", "/dev/tty")}, all{{Op: "file-ioctl", Path: "/dev/tty", Command: TIOCSTI}}},
		{"signals", `(allow signal (target same-sandbox))`,
			all{{Op: "signal", Target: Self}, {Op: "signal", Target: Child}, {Op: "signal", Target: SameSandbox}},
			all{{Op: "signal", Target: UnconfinedChild}, {Op: "signal", Target: Outside}}},
		{"remote", `(allow network-outbound (remote tcp "localhost:80") (remote udp4 "*:53"))`,
			all{dial("tcp", "127.0.0.1:80"), dial("tcp", "[::1]:80"), dial("udp", "192.0.2.1:53")},
			all{dial("tcp", "[::ffff:127.0.0.1]:80"), dial("udp", "127.0.0.1:80"), dial("tcp", "127.0.0.1:81"),
				dial("tcp", "192.0.2.1:80"), dial("udp", "[::1]:53"), file("network-outbound", "/s")}},
		{"local matches every connection", `(allow network* (local ip "localhost:*"))`,
			all{dial("tcp", "192.0.2.1:443"), bind("127.0.0.1:1"), bind("0.0.0.0:1")}, all{bind("192.0.2.1:1"), file("network-outbound", "/s")}},
		{"a wildcard port never matches inside require-not",
			`(allow network-outbound (require-all (remote tcp) (require-not (remote ip "localhost:*")) (require-not (remote ip "*:22"))))`,
			all{dial("tcp", "127.0.0.1:80")}, all{dial("tcp", "127.0.0.1:22")}},
		{"inbound decides a bind", `(allow network-inbound) (deny network-bind (local ip "*:2"))`, all{bind("[::1]:1")}, all{bind("[::1]:2")}},
		{"unix sockets", `(allow network* (remote unix-socket (path-literal "/s")) (local unix-socket (subpath "/t")) (literal "/u"))
			(allow system-socket (socket-domain AF_UNIX))`,
			all{file("network-outbound", "/s"), file("network-bind", "/t/s"), file("network-outbound", "/u"), {Op: "system-socket", Domain: "AF_UNIX"}},
			all{file("network-outbound", "/t/s"), file("network-bind", "/s"), dial("tcp", "127.0.0.1:1"), {Op: "system-socket", Domain: "AF_ROUTE"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := parse(t, c.rules)
			for i, r := range slices.Concat(c.allowed, c.denied) {
				if v, err := p.Decide(r); err != nil || v.Allowed != (i < len(c.allowed)) {
					t.Errorf("%+v: got %+v, %v", r, v, err)
				}
			}
		})
	}
}

func TestModifiers(t *testing.T) {
	p := parse(t, `(allow process-exec)
		(allow process-exec (with no-sandbox) (literal "/out"))
		(deny process-exec* (literal "/no") (with message (param "P")) (with no-log))`)
	for path, want := range map[string]Verdict{
		"/in":  {Allowed: true, Line: 3},
		"/out": {Allowed: true, NoSandbox: true, Line: 4},
		"/no":  {Message: "/p", NoLog: true, Line: 5},
	} {
		if got, err := p.Decide(file("process-exec", path)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", path, got, err, want)
		}
	}
}

func TestSystemCalls(t *testing.T) {
	p := parse(t, `(allow file-read*) (allow file-write* (subpath "/p")) (deny file-write* (literal "/p/d/kept"))
		(deny file-write-create (require-all (literal "/p/dir") (require-not (vnode-type DIRECTORY))))
		(deny file-write-data (literal "/p/once")) (deny file-link (literal "/p/single"))`)
	for i, c := range []struct {
		checks []Request
		want   bool
	}{
		{OpenForWriting("/p/once", false), true}, {OpenForWriting("/p/once", true), false},
		{Mkdir("/p/dir"), true}, {Symlink("/p/dir"), false},
		{Remove("/p/a", Regular), true}, {Remove("/p/d/kept", Regular), false},
		{Rename("/p/d/kept", "/p/a", Regular), false}, {Rename("/p/a", "/p/d/kept", Regular), false},
		{Rename("/p/d", "/p/e", Directory), true},
		{Link("/p/a", "/p/b"), true}, {Link("/p/a", "/b"), false}, {Link("/p/single", "/p/b"), false}, {Link("/a", "/p/b"), false},
	} {
		if v, err := p.DecideAll(c.checks); err != nil || v.Allowed != c.want {
			t.Errorf("case %d, %+v: got %+v, %v", i, c.checks, v, err)
		}
	}
}

func TestBadRequests(t *testing.T) {
	p := parse(t, "(allow default)")
	for _, r := range []Request{
		{}, {Op: "default"}, file("file-read*", "/a"), file("file-eat", "/a"), reads(""), reads("a"), reads("/a/../b"),
		{Op: "file-read-data", Path: "/a", Vnode: "FILE"}, {Op: "signal"}, {Op: "mach-lookup"}, {Op: "system-socket"},
		{Op: "network-outbound"}, dial("", "127.0.0.1:1"),
	} {
		if v, err := p.Decide(r); err == nil || v.Allowed {
			t.Errorf("%+v: got %+v, %v", r, v, err)
		}
	}
}
