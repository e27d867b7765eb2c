package desktop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nd7/helper/paths"
)

// The names under which the packages install the desktop entry and its icon.
const (
	entryName = "nd7-menu"
	iconName  = "nd7"
)

// An autostart is the path of the entry that starts the app at login.
type autostart string

func autostartIn(dirs paths.Dirs) autostart {
	return autostart(filepath.Join(filepath.Dir(dirs.Config), "autostart", entryName+".desktop"))
}

// startsAtLogin heeds the keys with which a desktop's own settings turn an entry off.
func (a autostart) startsAtLogin() bool {
	entry, err := os.ReadFile(string(a))
	lines := strings.Split(string(entry), "\n")
	return err == nil && !slices.Contains(lines, "Hidden=true") && !slices.Contains(lines, "X-GNOME-Autostart-enabled=false")
}

func (a autostart) StartAtLogin(on bool) error {
	if !on {
		if err := os.Remove(string(a)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	program, err := paths.Binary("nd7-menu")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(string(a)), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(string(a), fmt.Appendf(nil, "[Desktop Entry]\nType=Application\nName=nd7\nIcon=%s\nExec=%s\n", iconName, execWord(program)), 0o600)
}

// execWord quotes an argument of Exec, which is unescaped twice: as a string, and then as a command.
func execWord(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `%`, `%%`, "\n", `\n`, "\r", `\r`).Replace(path) + `"`
}
