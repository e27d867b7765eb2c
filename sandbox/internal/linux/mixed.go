//go:build linux

package linux

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// savesMixed reports whether only the content that target would get stands in the way.
func (r *refusal) savesMixed(target place) bool {
	return r.decision.Format != "" && r.query.Target == target.path && r.query.Change == policy.Create
}

// saveMixed serves the rename or the link with which git or an agent saves a file
// that mixes data with code. The target gets a copy if the change is harmless.
func (c *call) saveMixed(source, target place, r *refusal) verdict {
	var before []byte
	after, err := c.readFile(source.path)
	if err == nil && target.exists {
		before, err = c.readFile(target.path)
	}
	if err == nil {
		err = c.rules.Check(r.decision.Format, before, after)
	}
	if err != nil {
		r.decision.Why += "; " + err.Error()
		return c.refuse(r)
	}
	return result(c.replace(target.path, after, source.stat.Mode))
}

func (c *call) readFile(file string) ([]byte, error) {
	fd, err := openExact(c.host, file, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), file)
	defer f.Close()
	return realpath.ReadAll(f, backend.MaxMixed)
}

// replace puts checked content in a new file. The one that was checked will not
// do: the session may still have it open, or have another name for it.
func (c *call) replace(file string, content []byte, mode uint32) error {
	return c.putInPlace(file, func(dir int, temp string) error {
		fd, err := unix.Openat(dir, temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		f := os.NewFile(uintptr(fd), temp)
		_, err = f.Write(content)
		return errors.Join(err, f.Chmod(fs.FileMode(mode&0o775|0o400)), f.Close())
	})
}
