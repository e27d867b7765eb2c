package gitshim

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// move moves a file, or merges a folder, to the path to. It renames no folder,
// which the sandbox may refuse since that would carry names past their rules.
func move(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
			return err
		}
		return copyFile(from, to, info.Mode())
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, info.Mode().Perm()); err != nil {
		return err
	}
	for _, entry := range entries {
		err = errors.Join(err, move(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}

// copyFile replaces to in one step. The name that it has until then keeps the
// ending, since among hooks only *.sample can be written.
func copyFile(from, to string, mode os.FileMode) error {
	if mode.Type() == os.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	partial, err := os.CreateTemp(filepath.Dir(to), "tmp_*_"+filepath.Base(to))
	if err != nil {
		return err
	}
	_, err = io.Copy(partial, source)
	if err = errors.Join(err, partial.Chmod(mode.Perm()), partial.Sync(), partial.Close()); err == nil {
		err = os.Rename(partial.Name(), to)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return nil
}
