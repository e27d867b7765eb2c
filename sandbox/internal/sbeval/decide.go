package sbeval

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// A Vnode is a kind of file, spelt as in a profile.
type Vnode string

// The kinds of file.
const (
	Regular         Vnode = "REGULAR-FILE"
	Directory       Vnode = "DIRECTORY"
	SymbolicLink    Vnode = "SYMLINK"
	CharacterDevice Vnode = "CHARACTER-DEVICE"
	BlockDevice     Vnode = "BLOCK-DEVICE"
	Socket          Vnode = "SOCKET"
	FIFO            Vnode = "FIFO"
	TTY             Vnode = "TTY"
)

var vnodes = []Vnode{Regular, Directory, SymbolicLink, CharacterDevice, BlockDevice, Socket, FIFO, TTY}

// A Target is how another process stands to the one that asks.
type Target int

// The targets. A process that left the profile is not in the same sandbox, even
// if it then applied the same text.
const (
	Self            Target = iota + 1
	Child                  // a child under the same profile
	SameSandbox            // any other process under it
	UnconfinedChild        // a child started with no-sandbox
	Outside
)

// TIOCSTI is Darwin's number for the ioctl that types into a terminal.
const TIOCSTI = 0x80017472

// A Request is one check by the kernel. Only the fields that its operation
// concerns are read.
type Request struct {
	Op string // one of [Operations]

	Path   string // resolved; of a file, or of a unix socket for network-*
	Vnode  Vnode  // Regular if empty
	LinkTo string // for file-link, the new name, if it is to be checked too

	Protocol      string // "tcp" or "udp"
	Remote, Local netip.AddrPort

	Domain         string // such as "AF_UNIX"; network-* works it out
	SocketProtocol uint64

	Name       string // of a Mach service, sysctl, POSIX IPC object, IOKit class or preference domain
	XPC        bool   // Name is that of an XPC service in a bundle, not a global one
	Command    uint64 // of ioctl or fcntl
	Target     Target
	Extensions []string // the classes of extension held for this subject
}

// A Verdict is the answer to a [Request].
type Verdict struct {
	Allowed   bool
	NoSandbox bool // the program runs outside the profile
	NoLog     bool
	Message   string
	Line      int // of the rule that decided; 0 if none did
}

// Decide answers one request. It is an error if the kernel could not make it.
func (p *Profile) Decide(r Request) (Verdict, error) {
	if err := r.complete(); err != nil {
		return Verdict{}, fmt.Errorf("bad request for %q: %w", r.Op, err)
	}
	v := p.lookUp(r)
	if v.Allowed && r.Op == "file-link" && r.LinkTo != "" {
		return p.linkPrivilege(r, v), nil
	}
	return v, nil
}

func (p *Profile) lookUp(r Request) Verdict {
	for name := r.Op; name != ""; name = operations[name].parent {
		rules, bare := p.rules[name], -1
		for i, rule := range slices.Backward(rules) {
			if rule.match == nil {
				bare = max(bare, i)
			} else if rule.match(&r) {
				return rule.verdict
			}
		}
		if bare >= 0 {
			return rules[bare].verdict
		}
		if operations[name].open || name == "mach-lookup" && r.XPC {
			return Verdict{Allowed: true}
		}
	}
	return Verdict{}
}

// linkPrivilege is the check that the kernel logs as forbidden-link-priv. Before
// macOS 27 it leaves out file-write-create and file-write-unlink.
func (p *Profile) linkPrivilege(old Request, allowed Verdict) Verdict {
	for _, old.Op = range []string{"file-read-data", "file-write-data", "file-write-mode", "file-write-flags", "file-write-xattr"} {
		linked := old
		linked.Path = old.LinkTo
		if v := p.lookUp(old); !v.Allowed && p.lookUp(linked).Allowed {
			return v
		}
	}
	return allowed
}

// complete checks r, fills in what follows from the rest, and folds its paths.
func (r *Request) complete() error {
	if !concrete(r.Op) {
		return errors.New("not a concrete operation")
	}
	if r.Vnode == "" {
		r.Vnode = Regular
	}
	for _, path := range []*string{&r.Path, &r.LinkTo} {
		if *path != "" && checkClean(*path) != nil {
			return fmt.Errorf("%q is not resolved", *path)
		}
		*path = fold(*path)
	}
	switch on := operations[r.Op].subjects; {
	case on&onAddress != 0:
		return r.completeNetwork()
	case on&onFile != 0 && (r.Path == "" || !slices.Contains(vnodes, r.Vnode)):
		return errors.New("it needs a Path and a known Vnode")
	case on&onSocket != 0 && socketDomains[r.Domain] == 0:
		return errors.New("it needs a known Domain")
	case on&onTarget != 0 && (r.Target < Self || r.Target > Outside):
		return errors.New("it needs a Target")
	case on&(onMachName|onSysctl|onIPCName|onIOKit|onPreference) != 0 && r.Name == "":
		return errors.New("it needs a Name")
	}
	return nil
}

func (r *Request) completeNetwork() error {
	end := r.Local
	if r.Op == "network-outbound" {
		end = r.Remote
	}
	switch {
	case r.Path != "" && !r.Local.IsValid() && !r.Remote.IsValid():
		r.Domain = "AF_UNIX"
	case r.Path != "" || !end.IsValid() || r.Protocol != "tcp" && r.Protocol != "udp":
		return errors.New("it needs either a Path, or a Protocol and an address (Remote if outbound, else Local)")
	case end.Addr().Is4():
		r.Domain = "AF_INET"
	default:
		r.Domain = "AF_INET6"
	}
	return nil
}
