package blackbox

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

func platformCalls() map[string]call {
	return map[string]call{
		"without": without,
		"race":    race,
		"swap":    swap,
		"mknod":   func(a []string) error { return unix.Mknod(a[0], unix.S_IFREG|0o666, 0) },
		"exchange": func(a []string) error {
			return unix.Renameat2(unix.AT_FDCWD, a[0], unix.AT_FDCWD, a[1], unix.RENAME_EXCHANGE)
		},
		"openat2": func(a []string) error {
			fd, err := unix.Openat2(unix.AT_FDCWD, a[0], &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_CREAT, Mode: 0o666})
			if err != nil {
				return err
			}
			return writeX(fd)
		},
		// tmpfile FOLDER [NAME] writes an unnamed file, and then gives it the name.
		"tmpfile": func(a []string) error {
			return withFile(a[0], unix.O_TMPFILE|unix.O_WRONLY, func(fd int) error {
				if err := writeX(fd); err != nil || len(a) == 1 {
					return err
				}
				return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, a[1], unix.AT_SYMLINK_FOLLOW)
			})
		},
		// crowded NAME makes a file when it has no descriptor left.
		"crowded": func(a []string) error {
			if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: 3}); err != nil {
				return err
			}
			return withFile(a[0], unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, nil)
		},
		// sendmsg NAME TEXT sends a datagram with no connect.
		"sendmsg": func(a []string) error {
			fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
			if err != nil {
				return err
			}
			return unix.Sendmsg(fd, []byte(a[1]), nil, &unix.SockaddrUnix{Name: a[0]}, 0)
		},
	}
}

// without FEATURE PROGRAM ARG... runs a program as on a kernel that lacks the feature.
func without(args []string) error {
	const number, firstArgument = 0, 16 // offsets in struct seccomp_data
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	fail := func(test uint16, k uint32, errno unix.Errno) []unix.SockFilter {
		return []unix.SockFilter{
			{Code: unix.BPF_JMP | test, K: k, Jf: 1},
			{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		}
	}
	program := []unix.SockFilter{load(number)}
	if absent, ok := map[string]uint32{
		"landlock": unix.SYS_LANDLOCK_CREATE_RULESET, "seccomp": unix.SYS_SECCOMP,
		"mount_setattr": unix.SYS_MOUNT_SETATTR, "pidfd_getfd": unix.SYS_PIDFD_GETFD,
	}[args[0]]; ok {
		program = append(program, fail(unix.BPF_JEQ, absent, unix.ENOSYS)...)
	} else if args[0] == "namespaces" {
		program = append(program, fail(unix.BPF_JEQ, unix.SYS_CLONE3, unix.ENOSYS)...)
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_CLONE, Jf: 3}, load(firstArgument))
		program = append(program, fail(unix.BPF_JSET, unix.CLONE_NEWUSER, unix.EPERM)...)
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})

	runtime.LockOSThread()
	file, err := exec.LookPath(args[1])
	if err := errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	filter := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(filter))); errno != 0 {
		return errno
	}
	return unix.Exec(file, args[1:], os.Environ())
}
