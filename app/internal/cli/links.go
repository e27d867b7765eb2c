package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/helper/safetext"
)

// tools are the programs that belong in PATH.
var tools = []string{"nd7", "nd7-exec"}

// Links are the symbolic links that put the tools in a terminal's PATH.
type Links struct {
	From   string   // the folder of the programs
	Shared string   // a folder in everyone's PATH, used if it takes no privilege
	Own    string   // the user's own, made if need be
	Path   []string // where else they may be found
}

// Links returns them for this machine. An app that Finder opened has a PATH of
// its own, so Homebrew's folder is named here.
func (c CLI) Links() Links {
	return Links{
		From: filepath.Dir(c.Program), Shared: "/usr/local/bin", Own: filepath.Join(c.Dirs.Home, ".local", "bin"),
		Path: append(filepath.SplitList(os.Getenv("PATH")), "/opt/homebrew/bin"),
	}
}

// Installed reports whether a terminal is likely to find this very nd7.
func (l Links) Installed() bool {
	return slices.ContainsFunc(append([]string{l.Shared, l.Own}, l.Path...), func(dir string) bool { return l.leadsHere(dir, tools[0]) })
}

func (l Links) leadsHere(dir, tool string) bool {
	ours, errOurs := os.Stat(filepath.Join(l.From, tool))
	found, errFound := os.Stat(filepath.Join(dir, tool))
	return errOurs == nil && errFound == nil && os.SameFile(ours, found)
}

// Folder is where Install puts the links.
func (l Links) Folder() string {
	if unix.Access(l.Shared, unix.W_OK) == nil {
		return l.Shared
	}
	return l.Own
}

// Install makes the links. It replaces nothing but a link that leads nowhere.
func (l Links) Install() error {
	if strings.Contains(l.From, "/AppTranslocation/") {
		return api.Failf("move nd7.app to Applications, and open it from there", "macOS is running nd7 from a temporary copy")
	}
	dir := l.Folder()
	missing := slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return l.leadsHere(dir, tool) })
	for _, tool := range missing {
		if _, err := os.Stat(filepath.Join(dir, tool)); err == nil {
			return api.Failf("remove it, and try again", "%s is another program", safetext.Quote(filepath.Join(dir, tool)))
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, tool := range missing {
		link := filepath.Join(dir, tool)
		if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Symlink(filepath.Join(l.From, tool), link); err != nil {
			return err
		}
	}
	return nil
}
