//go:build linux

package linux

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	dataNumber = 0
	dataArch   = 4
	dataArgs   = 16
)

const (
	allow  = unix.SECCOMP_RET_ALLOW
	notify = unix.SECCOMP_RET_USER_NOTIF
	absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

// writeFlags are those with which an open may change something.
const writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

type code = []unix.SockFilter

// absentCalls answer as on a kernel without them, which programs are ready for.
var absentCalls = [...]uint32{
	// io_uring makes calls that seccomp does not see.
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	// No namespace covers the kernel's keyrings, which hold logins.
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	// A handle opens a file without its path; a user fault would stall the broker.
	unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_USERFAULTFD,
	unix.SYS_BPF, unix.SYS_SYSLOG,
	// Newer spellings of calls that the broker knows.
	unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR,
}

// filter returns the session's seccomp program.
func filter() code {
	const x32 = 0x40000000
	prog := code{
		load(dataArch), jump(unix.BPF_JEQ, auditArch, 1, 0), answer(absent),
		load(dataNumber), jump(unix.BPF_JGE, x32, 0, 1), answer(absent),
	}
	add := func(number uint32, body code) {
		prog = append(append(prog, jump(unix.BPF_JEQ, number, 0, uint8(len(body)))), body...)
	}
	// These would type into the user's shell, or change how its terminal is read.
	add(unix.SYS_IOCTL, code{
		loadArg(1),
		jump(unix.BPF_JEQ, unix.TIOCSTI, 3, 0), jump(unix.BPF_JEQ, unix.TIOCLINUX, 2, 0), jump(unix.BPF_JEQ, unix.TIOCSETD, 1, 0),
		answer(allow), answer(unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)),
	})
	// A later filter's listener would be asked first, and could let a connect go on.
	// The kernel refuses a second one only until the supervisor's is closed.
	add(unix.SYS_SECCOMP, code{
		loadArg(1), jump(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0, 1),
		answer(unix.SECCOMP_RET_ERRNO | uint32(unix.EBUSY)), answer(allow),
	})
	// While a file is leased, the supervisor cannot read it, and waits to change it.
	add(unix.SYS_FCNTL, code{
		loadArg(1), jump(unix.BPF_JEQ, unix.F_SETLEASE, 2, 0), jump(unix.BPF_JEQ, unix.F_SETDELEG, 1, 0),
		answer(allow), answer(unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)), // as where leases are switched off
	})
	traps := traps()
	for _, number := range slices.Sorted(maps.Keys(traps)) {
		if when := traps[number].when; when != nil {
			add(number, when)
		} else {
			add(number, code{answer(notify)})
		}
	}
	for _, number := range absentCalls {
		add(number, code{answer(absent)})
	}
	return append(prog, answer(allow))
}

// ifAny traps a call whose argument has any of the bits.
func ifAny(arg, bits uint32) code {
	return code{loadArg(arg), jump(unix.BPF_JSET, bits, 0, 1), answer(notify), answer(allow)}
}

// ifEqual traps a call whose argument has the value.
func ifEqual(arg, value uint32) code {
	return code{loadArg(arg), jump(unix.BPF_JEQ, value, 0, 1), answer(notify), answer(allow)}
}

// ifPointer traps a call whose argument is not NULL.
func ifPointer(arg uint32) code {
	return code{
		loadArg(arg), jump(unix.BPF_JEQ, 0, 0, 3), load(dataArgs + 8*arg + 4), jump(unix.BPF_JEQ, 0, 0, 1),
		answer(allow), answer(notify),
	}
}

// ifUnixDatagram traps the making of a Unix datagram socket, which can send to
// any socket file without a connect. It refuses the families that a network
// namespace does not confine, such as vsock.
func ifUnixDatagram() code {
	const typeMask = 0xf
	return code{
		loadArg(0),
		jump(unix.BPF_JEQ, unix.AF_INET, 9, 0), jump(unix.BPF_JEQ, unix.AF_INET6, 8, 0), jump(unix.BPF_JEQ, unix.AF_NETLINK, 7, 0),
		jump(unix.BPF_JEQ, unix.AF_UNIX, 1, 0), answer(unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)),
		loadArg(1), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: typeMask},
		jump(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), jump(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0),
		answer(notify), answer(allow),
	}
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// loadArg loads the low half, which is all that the kernel reads of an int.
func loadArg(n uint32) unix.SockFilter { return load(dataArgs + 8*n) }

func jump(test uint16, k uint32, ifTrue, ifFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jt: ifTrue, Jf: ifFalse}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}
