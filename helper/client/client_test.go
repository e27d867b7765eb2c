package client

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/policy"
)

// The tests of package server cover this client against the real helper.

// crashing stands for a helper that dies on every call, once it has read it.
func crashing(t *testing.T) (c *Client, calls *atomic.Int32) {
	d, calls := paths.Dirs{State: t.TempDir()}, new(atomic.Int32)
	var listener *net.UnixListener
	err := paths.WithSocket(d.ControlSocket(), func(name string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if lines := bufio.NewScanner(conn); lines.Scan() && strings.Contains(lines.Text(), "protocol") && lines.Scan() {
				calls.Add(1)
			}
			conn.Close()
		}
	}()
	if c, err = Dial(t.Context(), d); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c, calls
}

func TestOnlyAHarmlessCallIsRepeated(t *testing.T) {
	ctx := t.Context()
	change := func(effect policy.Effect) func(*Client) error {
		return func(c *Client) error {
			_, err := c.Change(ctx, api.RuleChange{Rule: policy.Rule{Effect: effect}})
			return err
		}
	}
	for name, want := range map[string]struct {
		call  func(*Client) error
		calls int32
	}{
		"counted batch":   {func(c *Client) error { return c.Record(ctx, api.Batch{Sender: "a"}) }, 2},
		"uncounted batch": {func(c *Client) error { return c.Record(ctx, api.Batch{}) }, 1},
		"allow":           {change(policy.Allow), 2},
		"deny":            {change(policy.Deny), 1},
	} {
		c, calls := crashing(t)
		err := want.call(c)
		if refusal := (*api.Error)(nil); !errors.Is(err, io.EOF) || errors.As(err, &refusal) || api.HintOf(err) == "" || calls.Load() != want.calls {
			t.Errorf("%s: %d calls, %v", name, calls.Load(), err)
		}
	}
}

func TestClosedClientDoesNotReconnect(t *testing.T) {
	c, _ := crashing(t)
	c.Close()
	if _, err := c.Status(t.Context()); !errors.Is(err, fs.ErrClosed) {
		t.Error(err)
	}
}

func TestNoHelper(t *testing.T) {
	d := paths.Under(t.TempDir())
	if _, err := Dial(t.Context(), d); !errors.Is(err, ErrNotRunning) {
		t.Error(err)
	}
	if _, err := os.Stat(d.State); err == nil {
		t.Error("Dial made the state folder")
	}
	// There is no nd7-helper beside this test.
	if _, err := Start(t.Context(), d); !strings.Contains(api.HintOf(err), "beside nd7") {
		t.Error(err)
	}
}
