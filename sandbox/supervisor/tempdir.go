package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
)

// makeSessionDir makes the session's folder, with its TMPDIR in it, and holds a
// lock on it by which a later run tells it from one that a crash left behind.
func makeSessionDir(dir string) (remove func(), err error) {
	root, err := paths.MakeTempRoot()
	if err != nil {
		return nil, api.Failf("nd7 needs to make that folder itself; if it is there, have it removed", "%v", err)
	}
	if err := os.MkdirAll(dir+"/tmp", 0o700); err != nil {
		return nil, err
	}
	held, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	go removeStale(root)
	return func() {
		removeTree(dir)
		held.Close()
	}, nil
}

func lockDir(dir string) (*os.File, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func removeStale(root string) {
	entries, _ := os.ReadDir(root)
	for _, e := range entries {
		// A young one may be about to be locked.
		if info, err := e.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if held, err := lockDir(filepath.Join(root, e.Name())); err == nil {
			removeTree(held.Name())
			held.Close()
		}
	}
}

// removeTree also removes read-only folders, such as Go's module cache has. What
// it cannot remove, a later run tries again.
func removeTree(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	root, err := os.OpenRoot(dir) // the agent's links lead nowhere
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
