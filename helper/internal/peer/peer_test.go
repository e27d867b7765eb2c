package peer

import (
	"os"
	"syscall"
	"testing"
)

func TestOnlyThisUsersVisibleProcessesPass(t *testing.T) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fds[1])
	conn := os.NewFile(uintptr(fds[0]), "socket")
	defer conn.Close()
	self, err := Of(conn)
	if err != nil || self != (Peer{UID: os.Geteuid(), PID: os.Getpid()}) {
		t.Fatalf("%+v: %v", self, err)
	}
}
