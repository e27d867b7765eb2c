// Package paths says where nd7 keeps its own files.
package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Dirs are the folders that all of nd7's paths derive from.
type Dirs struct {
	Home   string
	Config string // holds config.toml
	State  string // sessions, stored grants, sockets
	Cache  string // toolchain caches, kept apart from the user's own
}

// Find returns the current user's folders. It makes none of them.
func Find() (Dirs, error) {
	home, xdg, err := environment()
	if err != nil {
		return Dirs{}, err
	}
	if !filepath.IsAbs(home) {
		return Dirs{}, errors.New("cannot tell your home folder: HOME must be an absolute path")
	}
	d := Under(home)
	for name, dir := range map[string]*string{"XDG_CONFIG_HOME": &d.Config, "XDG_STATE_HOME": &d.State, "XDG_CACHE_HOME": &d.Cache} {
		// The XDG specification says to ignore a relative path.
		if base := xdg(name); filepath.IsAbs(base) {
			*dir = filepath.Join(base, "nd7")
		}
	}
	return d, nil
}

// Under returns the folders as they are when no XDG variable moves them.
func Under(home string) Dirs {
	return Dirs{
		Home:   filepath.Clean(home),
		Config: filepath.Join(home, ".config", "nd7"),
		State:  filepath.Join(home, ".local", "state", "nd7"),
		Cache:  filepath.Join(home, ".cache", "nd7"),
	}
}

// MakeState makes the state folder, and closes it to other users if it is open.
func (d Dirs) MakeState() error {
	if err := os.MkdirAll(d.Running(), 0o700); err != nil {
		return fmt.Errorf("making nd7's state folder: %w", err)
	}
	info, err := os.Stat(d.State)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		err = os.Chmod(d.State, 0o700)
	}
	return err
}

// ConfigFile is the user's own file of rules.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "config.toml") }

// Sessions holds one folder for each session.
func (d Dirs) Sessions() string { return filepath.Join(d.State, "sessions") }

// Session is the folder of a session. The id must have been checked.
func (d Dirs) Session(id string) string { return filepath.Join(d.Sessions(), id) }

// ControlSocket is where the helper listens.
func (d Dirs) ControlSocket() string { return filepath.Join(d.State, "helper.sock") }

// HelperLock is locked by the helper, and holds its pid.
func (d Dirs) HelperLock() string { return filepath.Join(d.State, "helper.lock") }

// MovesLock is held by an undo while it writes, and shared by sessions while they move or link files.
func (d Dirs) MovesLock() string { return filepath.Join(d.State, "moves.lock") }

// Running holds a socket for each session of nd7 run that is not yet closed.
func (d Dirs) Running() string { return filepath.Join(d.State, "run") }

// SupervisorSocket is where a session's supervisor listens for the helper.
func (d Dirs) SupervisorSocket(id string) string { return filepath.Join(d.Running(), id+".sock") }

// Spool holds the api.Batch that a supervisor could not deliver before it ended.
func (d Dirs) Spool(id string) string { return d.SupervisorSocket(id) + ".spool" }

// Tally holds the counter of the last event that a supervisor queued, as 8 bytes, the highest first.
func (d Dirs) Tally(id string) string { return d.SupervisorSocket(id) + ".tally" }

// HookSpools holds what hooks outside a sandbox could not deliver.
func (d Dirs) HookSpools() string { return filepath.Join(d.State, "spool") }

// HookSpool is the file there for this process's api.Batch. The id must have been checked.
func (d Dirs) HookSpool(id string, now time.Time) string {
	return filepath.Join(d.HookSpools(), fmt.Sprintf("%019d-%d@%s", now.UnixNano(), os.Getpid(), id))
}

// Unfinished ends the name of a spool while it is being written.
const Unfinished = "~"

// SessionOfHookSpool reads the name of a file in HookSpools.
func SessionOfHookSpool(name string) (id string, unfinished bool) {
	_, id, _ = strings.Cut(name, "@")
	return strings.CutSuffix(id, Unfinished)
}

// Suspended exists while a session's supervisor is stopped by job control.
func (d Dirs) Suspended(id string) string { return d.SupervisorSocket(id) + ".suspended" }

// Wake exists while the helper has continued a suspended supervisor in order to
// call it. Once it is gone, the supervisor suspends itself again.
func (d Dirs) Wake(id string) string { return d.SupervisorSocket(id) + ".wake" }

// SessionSocket is where a Linux session finds its supervisor. Only root could
// make that file outside a session, so no variable is needed to tell the two apart.
const SessionSocket = "/dev/nd7.sock"

// TempRoot holds a folder for each of the user's running sessions, of which each
// sees only its own. It heeds no variable, and has no link in it.
func TempRoot() string {
	tmp, err := filepath.EvalSymlinks("/tmp")
	if err != nil {
		tmp = "/tmp"
	}
	return filepath.Join(tmp, "nd7-"+strconv.Itoa(os.Getuid()))
}

// MakeTempRoot returns TempRoot once it is a folder that no other user can enter.
func MakeTempRoot() (string, error) {
	root := TempRoot()
	if err := os.Mkdir(root, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	var st syscall.Stat_t
	if syscall.Lstat(root, &st) != nil || st.Mode&(syscall.S_IFMT|0o077) != syscall.S_IFDIR || int(st.Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a folder that is yours alone", root)
	}
	return root, nil
}

// SocketOfSupervisor is the session socket, on macOS, of the nd7 run with that pid.
func SocketOfSupervisor(pid int) string { return filepath.Join(TempRoot(), strconv.Itoa(pid)+".sock") }

// SocketOfSession is a link to that socket, for a process that has lost its ancestors.
func SocketOfSession(id string) string {
	return filepath.Join(TempRoot(), filepath.Base(id), "session.sock")
}

// Binary returns the path of one of nd7's programs, which stand side by side
// wherever the links to them are.
func Binary(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("finding nd7's programs: %w", err)
	}
	return filepath.Join(filepath.Dir(self), name), nil
}
