package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nd7/helper/api"
	"nd7/helper/internal/socket"
	"nd7/helper/paths"
	"nd7/helper/safetext"
)

const (
	// startPatience bounds a start whatever the caller's context allows.
	startPatience = 10 * time.Second
	// maxLog is the size past which a start empties the helper's log.
	maxLog = 1 << 20
)

// start dials, and starts a helper if there is none. Of many clients, only the
// one that holds start.lock does so, and the others keep dialling.
func start(ctx context.Context, d paths.Dirs) (*os.File, error) {
	if f, err := dial(ctx, d); !errors.Is(err, ErrNotRunning) {
		return f, err
	}
	turn, err := openTurn(d)
	if err != nil {
		return nil, api.Failf("nd7 needs to write in "+safetext.Quote(d.State), "starting nd7-helper: %v", err)
	}
	defer turn.Close()
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()

	var pause socket.Backoff
	var exited <-chan error // set while a helper of ours runs
	for {
		mine := syscall.Flock(int(turn.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
		if f, err := dial(ctx, d); !errors.Is(err, ErrNotRunning) {
			return f, err
		}
		if mine && exited == nil {
			if exited, err = spawn(d); err != nil {
				return nil, api.Failf("nd7-helper must stand beside nd7; install them together, as 'go install ./cmd/...' does",
					"starting nd7-helper: %v", err)
			}
		}
		select {
		case err := <-exited:
			if err != nil {
				return nil, err
			}
			exited = nil // It gave way to another, which is starting or just leaving.
		default:
		}
		if err := pause.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

func openTurn(d paths.Dirs) (*os.File, error) {
	if err := d.MakeState(); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(d.State, "start.lock"), os.O_RDWR|os.O_CREATE, 0o600)
}

// spawn starts a helper that shares nothing with this process, and reaps it.
func spawn(d paths.Dirs) (exited <-chan error, err error) {
	program, err := paths.Binary("nd7-helper")
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	log, from, err := openLog(d)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	// A nil entry is closed in the child. A pipe of our caller's that the helper
	// kept open would leave its reader waiting.
	open, _ := paths.Descriptors() // without the list, the helper still works
	files := make([]*os.File, slices.Max(append(open, 2))+1)
	files[0], files[1], files[2] = null, null, log
	child, err := os.StartProcess(program, []string{program}, &os.ProcAttr{
		Dir:   "/",
		Env:   helperEnv(d),
		Files: files,
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() {
		// Wait fails if the caller reaps all of its children itself.
		if state, err := child.Wait(); err == nil && !state.Success() {
			result <- lastWords(log.Name(), from, state)
		}
		close(result)
	}()
	return result, nil
}

// helperEnv holds where nd7's folders are, and where the keyring's bus is.
func helperEnv(d paths.Dirs) []string {
	env := []string{"HOME=" + d.Home, "XDG_STATE_HOME=" + filepath.Dir(d.State), "XDG_CONFIG_HOME=" + filepath.Dir(d.Config)}
	for _, name := range []string{"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// openLog opens the helper's stderr, and says where its next line will be.
func openLog(d paths.Dirs) (log *os.File, end int64, err error) {
	log, err = os.OpenFile(filepath.Join(d.State, "helper.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	if end, _ = log.Seek(0, io.SeekEnd); end > maxLog && log.Truncate(0) == nil {
		end = 0
	}
	return log, end, nil
}

// lastWords makes an error of what a helper wrote before it died.
func lastWords(log string, from int64, state *os.ProcessState) error {
	data, _ := os.ReadFile(log)
	said, hint, _ := strings.Cut(strings.TrimSpace(string(data[min(from, int64(len(data))):])), "\nhint: ")
	if said = strings.TrimPrefix(said, "nd7-helper: "); said == "" {
		said = state.String()
	}
	if hint == "" {
		hint = fmt.Sprintf("its log is %s", safetext.Quote(log))
	}
	return api.Failf(safetext.Short(hint, 500), "nd7-helper could not start: %s", safetext.Short(said, 500))
}
