package paths

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func onlyOnLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this is how Linux behaves")
	}
}

func TestFindHeedsAbsoluteVariables(t *testing.T) {
	onlyOnLinux(t)
	t.Setenv("HOME", "/home/a/")
	t.Setenv("XDG_STATE_HOME", "/state")
	t.Setenv("XDG_CONFIG_HOME", "relative")
	t.Setenv("XDG_CACHE_HOME", "")
	want := Dirs{Home: "/home/a", Config: "/home/a/.config/nd7", State: "/state/nd7", Cache: "/home/a/.cache/nd7"}
	if got, err := Find(); err != nil || got != want {
		t.Errorf("%+v, %v", got, err)
	}
	t.Setenv("HOME", "")
	if _, err := Find(); err == nil {
		t.Error("found folders with no home")
	}
}

func TestMakeStateClosesAnOpenFolder(t *testing.T) {
	d := Dirs{State: t.TempDir()}
	if err := errors.Join(os.Chmod(d.State, 0o755), d.MakeState()); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{d.State, d.Running()} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: %v, %v", dir, info, err)
		}
	}
}

func TestSocketInADeepFolder(t *testing.T) {
	onlyOnLinux(t)
	d := Under(filepath.Join(t.TempDir(), strings.Repeat("deep/", 40)))
	if _, err := Dial(d.ControlSocket()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before it exists: %v", err)
	}
	var listener *net.UnixListener
	if err := errors.Join(d.MakeState(), WithSocket(d.ControlSocket(), func(name string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
		return err
	})); err != nil {
		t.Fatal(err)
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	conn, err := Dial(d.ControlSocket())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now()); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error(err)
	}
}

func TestDescriptors(t *testing.T) {
	f, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if fds, err := Descriptors(); err != nil || !slices.IsSorted(fds) || !slices.Contains(fds, int(f.Fd())) {
		t.Errorf("with %d open: %v, %v", f.Fd(), fds, err)
	}
}
