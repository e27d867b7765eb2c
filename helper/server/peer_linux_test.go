package server_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
)

func init() {
	roles["caller"] = callHelper
	roles["undumpable"] = func(d paths.Dirs) error {
		return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), callHelper(d))
	}
	roles["inside"] = func(d paths.Dirs) error {
		ok(0, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		ok(0, unix.Mount("tmpfs", "/dev", "tmpfs", 0, ""))
		ok(0, os.WriteFile(paths.SessionSocket, nil, 0o600))
		return callHelper(d)
	}
}

func callHelper(d paths.Dirs) error {
	c, err := client.Start(context.Background(), d)
	if err == nil {
		_, err = c.Status(context.Background())
	}
	if e := (*api.Error)(nil); errors.As(err, &e) {
		return fmt.Errorf("%s: %w", e.Code, e)
	}
	return err
}

// inNamespace runs a role with this user's ids in new user and mount namespaces.
func (w *world) inNamespace(role string, id int) string {
	cmd := w.child(role)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if cmd.Process == nil {
		w.Skip("no user namespaces:", err)
	}
	return string(out)
}

func TestSandboxedPeerIsRefused(t *testing.T) {
	w := newWorld(t)
	for _, role := range []string{"caller", "undumpable"} {
		if out, err := w.child(role).CombinedOutput(); err != nil {
			t.Errorf("%s outside: %s", role, out)
		}
		if out := w.inNamespace(role, os.Getuid()); !strings.HasPrefix(out, "forbidden: nd7-helper refuses") {
			t.Errorf("%s inside: %q", role, out)
		}
	}
}

func TestClientStartsNothingInsideASandbox(t *testing.T) {
	w := emptyWorld(t)
	if out := w.inNamespace("inside", 0); !strings.HasPrefix(out, "forbidden: this is inside a sandbox") || exists(w.dirs.State) {
		t.Errorf("%q", out)
	}
}
