package spare

import (
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hoard takes every descriptor that is free, until the test ends.
func hoard(t *testing.T) {
	t.Helper()
	for {
		fd, err := unix.Dup(1)
		if Exhausted(err) {
			return
		}
		must(t, err)
		t.Cleanup(func() { _ = unix.Close(fd) })
	}
}

func TestTheSpareIsKeptUntilSomebodyCalls(t *testing.T) {
	t.Chdir(t.TempDir())
	plain, err := net.Listen("unix", "socket")
	must(t, err)
	refusals := make(chan struct{}, 1)
	l := Listener(plain, "the server", func() { refusals <- struct{}{} })
	defer l.Close()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	must(t, err)
	caller := os.NewFile(uintptr(fd), "caller")
	defer caller.Close()

	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	hoard(t)
	ended := make(chan error, 1)
	go func() {
		_, err := l.Accept()
		ended <- err
	}()
	time.Sleep(100 * time.Millisecond) // in which Accept finds that there is no descriptor
	hoard(t)

	must(t, unix.Connect(fd, &unix.SockaddrUnix{Name: "socket"}))
	must(t, unix.Shutdown(fd, unix.SHUT_WR))
	select {
	case <-refusals:
	case err := <-ended:
		t.Fatalf("the caller was left waiting: %v", err)
	}
	reply, err := io.ReadAll(caller)
	must(t, err)
	if !strings.Contains(string(reply), "the server has run out of file descriptors") {
		t.Errorf("the reply is %q", reply)
	}
}
