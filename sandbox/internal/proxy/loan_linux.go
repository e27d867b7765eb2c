package proxy

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// disconnect resets a connection and drops its queues, as its last close would.
func disconnect(fd int) {
	nowhere := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&nowhere)), unsafe.Sizeof(nowhere))
}
