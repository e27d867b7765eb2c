//go:build linux

package linux

import (
	"errors"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
)

// landlockScopes is the first Landlock ABI that has scopes. It came with Linux
// 6.12, which also has all else that this package uses.
const landlockScopes = 6

func checkLandlock() error {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno == unix.EOPNOTSUPP:
		return api.Failf("add landlock to the kernel's lsm= boot parameter", "Landlock is switched off in this kernel")
	case errno != 0:
		return api.Failf("use Linux 6.12 or later built with CONFIG_SECURITY_LANDLOCK; in a container, its seccomp profile must allow the landlock calls",
			"Landlock is not available: %v", errno)
	case abi < landlockScopes:
		return api.Failf("use Linux 6.12 or later; on Ubuntu 24.04, install linux-generic-hwe-24.04",
			"this kernel's Landlock (ABI %d) has no scopes (ABI %d)", abi, landlockScopes)
	}
	return nil
}

func noNamespaces(err error) error {
	hint := "in a container, its seccomp profile must allow clone and unshare with CLONE_NEWUSER (Docker's default does not); a chroot cannot make them at all"
	switch {
	case errors.Is(err, unix.ENOSPC):
		hint = "raise the sysctl user.max_user_namespaces, and its fellows for mnt, pid, net and ipc"
	case errors.Is(err, unix.EINVAL):
		hint = "use a kernel built with CONFIG_USER_NS, CONFIG_PID_NS, CONFIG_NET_NS and CONFIG_IPC_NS"
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.ENOMEM):
		hint = "the machine is out of memory, or you are at your limit of processes"
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		hint = "set the sysctl kernel.unprivileged_userns_clone to 1"
	case sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		hint = apparmorHint
	}
	return api.Failf(hint, "cannot make user namespaces: %v", err)
}

const apparmorHint = "AppArmor restricts user namespaces here; give nd7 a profile with the rule 'userns,', as docs/install.md shows"

func noMounts(what string, err error) error {
	hint := "in a container, its seccomp and AppArmor profiles must allow mounts, and /proc must not be masked (--security-opt systempaths=unconfined)"
	if sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1" {
		hint = apparmorHint
	}
	return api.Failf(hint, "cannot mount in a user namespace: %s: %v", what, err)
}

func noSeccomp(err error) error {
	hint := "use a kernel built with CONFIG_SECCOMP_FILTER; in a container, its profile must allow the seccomp call"
	if errors.Is(err, unix.EBUSY) {
		hint = "another program holds the one listener that a process can have; on WSL2, set networkingMode=nat in .wslconfig"
	}
	return api.Failf(hint, "cannot set up seccomp user notification: %v", err)
}

// checkReach makes sure that the broker can get at a session's processes.
func checkReach(initPID int) error {
	pidfd, err := unix.PidfdOpen(initPID, pidfdThread)
	if err == nil {
		defer unix.Close(pidfd)
		var fd int
		if fd, err = unix.PidfdGetfd(pidfd, initCalls, 0); err == nil {
			unix.Close(fd)
			// Address zero is never mapped, so EFAULT means that the call itself is allowed.
			if _, err = readMemory(initPID, 0, make([]byte, 1)); errors.Is(err, unix.EFAULT) {
				return nil
			}
		}
	}
	return api.Failf("the sysctl kernel.yama.ptrace_scope must be below 3, and a container's seccomp profile must allow both calls",
		"cannot use pidfd_getfd and process_vm_readv on the session: %v", err)
}
