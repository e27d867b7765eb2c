package standin

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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
		build("bin", "-tags", "nd7standin", "-ldflags", "-s -X nd7/sandbox/sandboxexec.standins="+dir+"/system"),
		// The same setting must mean nothing to a release, which is built for a test to look into.
		build("release", "-ldflags", "-s -X nd7/sandbox/sandboxexec.standins="+dir+"/system"))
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

func build(folder string, flags ...string) error {
	cmd := exec.Command("go", append(append([]string{"build", "-o", suitePath(folder) + "/"}, flags...), "./cmd/nd7", "./cmd/nd7-exec", "./cmd/nd7-helper")...)
	cmd.Dir, cmd.Env = module, append(os.Environ(), "CGO_ENABLED=0")
	if folder == "release" {
		cmd.Env = append(cmd.Env, "GOOS=darwin", "GOARCH=arm64")
	}
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, said)
	}
	return nil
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

func TestReleaseHasNoStandIns(t *testing.T) {
	t.Parallel()
	// go test notes what a test opens, and would otherwise reuse a result after the product has changed.
	_ = filepath.WalkDir(module, func(path string, e fs.DirEntry, _ error) error {
		if path != module && e.IsDir() && strings.HasPrefix(e.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
	for _, name := range []string{"nd7", "nd7-exec", "nd7-helper"} {
		for folder, want := range map[string]bool{"bin": true, "release": false} {
			program, err := os.ReadFile(suitePath(folder + "/" + name))
			if err != nil {
				t.Fatal(err)
			}
			has := bytes.Contains(program, []byte("standin_linux.go")) || bytes.Contains(program, []byte("tool_standin.go")) ||
				// The build's flags are noted in the program, after an equals sign.
				bytes.Count(program, []byte(suitePath("system"))) > bytes.Count(program, []byte("="+suitePath("system")))
			if has != want {
				t.Errorf("%s/%s knows of the stand-ins: %v", folder, name, has)
			}
		}
	}
}
