package standin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"nd7/helper/paths"
)

// suiteVariable names the folder that holds bin, system and each test's home.
const suiteVariable = "ND7_TEST_SUITE"

const module = "../../.."

func suitePath(name string) string { return filepath.Join(os.Getenv(suiteVariable), name) }

func TestMain(m *testing.M) {
	parts := map[string]func(args []string) error{
		"sandbox-exec": sandboxExec, "monitor": runMonitor,
		"log": logStream, "codesign": codesign, "netstat": netstat, "nettop": nettop,
		"claude": fakeClaude, "net": netTool, "pose": pose,
	}
	var err error
	switch part := parts[filepath.Base(os.Args[0])]; {
	case part != nil:
		debug.SetGCPercent(1000) // most live for a few milliseconds
		err = part(os.Args[1:])
	case os.Getenv(suiteVariable) == "":
		err = buildAndIsolate(parts)
	case os.Getpid() == 1:
		err = suiteInit()
	default:
		os.Exit(m.Run())
	}
	if failed, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(failed))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// An exitStatus is a failure that has been explained already.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprint("status ", int(e)) }

func exitWith(status int, format string, args ...any) error {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	return exitStatus(status)
}

func buildAndIsolate(parts map[string]func([]string) error) error {
	dir, err := os.MkdirTemp("/var/tmp", "nd7-") // TMPDIR may be too long for a socket's path
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	self, err := os.ReadFile("/proc/self/exe")
	err = errors.Join(err, os.Setenv(suiteVariable, dir), os.Mkdir(dir+"/system", 0o700), os.WriteFile(dir+"/tests", self, 0o700),
		os.WriteFile(dir+"/system/"+kernelLog, nil, 0o600),
		goOnPrograms(nil, io.Discard, "build", "-o", dir+"/bin/", "-tags", "nd7standin", "-gcflags", "-N -l",
			"-ldflags", "-s -w -X nd7/sandbox/sandboxexec.standins="+dir+"/system"),
		listSources())
	for name := range parts {
		err = errors.Join(err, os.Link(dir+"/tests", dir+"/system/"+name))
	}
	if err != nil {
		return err
	}
	runtime.LockOSThread() // Pdeathsig belongs to a thread
	return rerun(&syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE},
		Pdeathsig:   unix.SIGKILL,
	})
}

// goOnPrograms runs the go command on the three programs of a session.
func goOnPrograms(env []string, stdout io.Writer, args ...string) error {
	cmd := exec.Command("go", append(args, "./cmd/nd7", "./cmd/nd7-exec", "./cmd/nd7-helper")...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = module, append(append(os.Environ(), "CGO_ENABLED=0"), env...), stdout, os.Stderr
	return cmd.Run()
}

// rerun starts the test binary again and waits for it, reaping orphans meanwhile.
func rerun(attr *syscall.SysProcAttr) error {
	env := []string{suiteVariable + "=" + suitePath("")}
	pid, err := syscall.ForkExec(suitePath("tests"), os.Args, &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: attr})
	for err == nil || errors.Is(err, unix.EINTR) {
		var status syscall.WaitStatus
		var ended int
		if ended, err = syscall.Wait4(-1, &status, 0, nil); ended == pid {
			return exitStatus(status.ExitStatus())
		}
	}
	return fmt.Errorf("running the tests in namespaces of their own: %w", err)
}

func suiteInit() error {
	// The stand-in for netstat reads /proc/net/tcp, which walks the whole machine's table unless the network has a small one of its own.
	runtime.LockOSThread()
	if os.WriteFile("/proc/sys/net/ipv4/tcp_child_ehash_entries", []byte("256"), 0) == nil {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
	}
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	sockets, rootErr := paths.MakeTempRoot() // named by pids, which are not this namespace's alone
	loopback, err := unix.NewIfreq("lo")
	if err = errors.Join(socketErr, rootErr, err, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")); err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	err = errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		unix.Mount("tmpfs", sockets, "tmpfs", 0, "mode=700"))
	if err != nil {
		return err
	}
	return rerun(&syscall.SysProcAttr{Setsid: true})
}
