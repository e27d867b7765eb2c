package agents

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/internal/replace"
)

const maxSettings = 4 << 20

// An Edit is a change of one of the user's files.
type Edit struct {
	// Target is where File's links lead.
	File, Target  string
	Before, After []byte
	// Backup is where Before is kept, or "" if there is nothing to lose.
	Backup string
	// Deletes is set if nothing is left of a file that nd7 made.
	Deletes bool

	info fs.FileInfo // nil if there is no file
}

func readForEdit(file string) (e Edit, err error) {
	e = Edit{File: file, Target: realpath.Of(file)}
	if e.info, err = os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return e, nil
	} else if err == nil {
		e.Before, err = realpath.ReadFile(e.Target, maxSettings)
	}
	if err != nil {
		return e, api.Failf("it must be a file of at most 4 MiB that you can read, or absent", "cannot read %s: %v", file, err)
	}
	return e, nil
}

// backup returns the name of the nth. One is never replaced, and stays out of the repository that a link may lead to.
func (e *Edit) backup(n int) string {
	if n == 1 {
		return e.File + ".nd7-backup"
	}
	return fmt.Sprint(e.File, ".nd7-backup.", n)
}

// prepare makes sure that the edit can be made, and chooses its backup.
func (e *Edit) prepare(removing bool) error {
	if e.info == nil {
		if realpath.Exists(e.File) && !realpath.Exists(filepath.Dir(e.Target)) {
			return api.Failf("mend the link or remove it", "%s is a link to %s, whose folder does not exist", e.File, e.Target)
		}
		return nil
	}
	if e.info.Mode()&0o222 == 0 || unix.Access(e.Target, unix.W_OK) != nil {
		return api.Failf("make it writable, or if a tool such as Home Manager makes it, put the hooks in that tool's source", "%s is read-only", e.Target)
	}
	for n := 1; ; n++ {
		if e.Backup = e.backup(n); !realpath.Exists(e.Backup) {
			left := string(bytes.TrimSpace(e.After))
			link, _ := os.Readlink(e.File)
			if e.Deletes = removing && n == 1 && link == "" && (left == "" || left == "{}"); e.Deletes {
				e.Backup = ""
			}
			return nil
		}
		switch kept, err := realpath.ReadFile(e.Backup, maxSettings); {
		case err != nil:
		case bytes.Equal(kept, e.Before):
			return nil
		case removing && bytes.Equal(kept, e.After):
			e.Backup = ""
			return nil
		}
	}
}

// Apply makes the edit, unless the file has changed since it was planned.
func (e Edit) Apply() error {
	now, err := readForEdit(e.File)
	if err != nil {
		return err
	}
	if now.Target != e.Target || !bytes.Equal(now.Before, e.Before) {
		return api.Failf("try again", "%s changed in the meantime, and nd7 has left it alone", e.File)
	}
	if e.Backup != "" && !realpath.Exists(e.Backup) {
		err = replace.File(e.Backup, e.Backup, e.Before, e.info)
	}
	switch {
	case err != nil:
	case e.Deletes:
		err = os.Remove(e.Target)
	case e.info != nil && (e.info.Sys().(*syscall.Stat_t).Nlink > 1 || unix.Access(filepath.Dir(e.Target), unix.W_OK) != nil):
		err = os.WriteFile(e.Target, e.After, 0) // a rename would part it from its other names, or fail
	default:
		err = replace.File(e.File, e.Target, e.After, e.info)
	}
	if err != nil {
		return api.Failf("check that you can write in its folder, and that the disk has room", "cannot save %s: %v", e.File, err)
	}
	return nil
}
