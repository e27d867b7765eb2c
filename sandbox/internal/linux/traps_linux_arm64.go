package linux

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// addOlderTraps adds nothing: arm64 has only the *at family.
func addOlderTraps(map[uint32]trap) {}
