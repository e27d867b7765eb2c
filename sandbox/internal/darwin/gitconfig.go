package darwin

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/gitguard"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// saveGitConfig writes a repository's config for the session, which no profile
// lets it do. All of the call is the agent's choice.
func saveGitConfig(spec backend.Spec, made *madeRepos, c api.ConfigChange) error {
	if !path.IsAbs(c.File) || len(c.After) > gitconfig.MaxSize {
		return errors.New("git config is saved by its absolute path, and has at most 4 MiB")
	}
	made.changing.Lock()
	defer made.changing.Unlock()
	q := policy.Query{Kind: policy.Write, Target: path.Join(realpath.Of(path.Dir(c.File)), path.Base(c.File))}
	d := spec.Rules.Decide(q)
	var problem error
	switch {
	case d.Format == policy.GitConfig:
		_, problem = gitguard.Guard{Rules: spec.Rules}.Check(q.Target, d, c.Before, c.After)
	case !d.Allowed:
		problem = errCannotWrite
	case path.Base(q.Target) != "config" && path.Base(q.Target) != "config.worktree":
		return errors.New("it is not a git config file")
	}
	if problem != nil {
		return refuse(spec, q, d, problem)
	}
	if dir := path.Dir(q.Target); c.Before == nil && path.Base(dir) == ".git" {
		if err := made.add(spec.Rules, dir); err != nil {
			return err
		}
	}
	made.wrote(path.Base(q.Target), c.After)
	return rewrite(q.Target, c.Before, c.After)
}

// rewrite changes a file in place, under git's own lock. A temporary copy beside
// it would be the session's to alter before it was renamed.
func rewrite(file string, before, after []byte) error {
	dir, err := realpath.OpenNoLinks(path.Dir(file))
	if err != nil {
		return &fs.PathError{Op: "open", Path: path.Dir(file), Err: err}
	}
	defer unix.Close(dir)
	name := path.Base(file)
	lock, err := unix.Openat(dir, name+".lock", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return &fs.PathError{Op: "lock", Path: file, Err: err}
	}
	unix.Close(lock)
	defer func() { _ = unix.Unlinkat(dir, name+".lock", 0) }() // git names a stale one itself

	flags := unix.O_RDWR | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC
	if before == nil {
		flags |= unix.O_CREAT | unix.O_EXCL
	}
	fd, err := unix.Openat(dir, name, flags, 0o666)
	if err != nil {
		return &fs.PathError{Op: "open", Path: file, Err: err}
	}
	f := os.NewFile(uintptr(fd), file)
	defer f.Close()
	var st unix.Stat_t
	present, err := realpath.ReadAll(f, gitconfig.MaxSize)
	if err = errors.Join(err, unix.Fstat(fd, &st)); err != nil {
		return err
	}
	if st.Nlink != 1 || !bytes.Equal(present, before) {
		return api.Failf("run the command again", "%s has changed meanwhile, or has another name too", file)
	}
	// Until the file is cut short, the tail of the old content would be read as more settings.
	padding := bytes.Repeat([]byte("\n"), max(0, len(before)-len(after)))
	if _, err := f.WriteAt(slices.Concat(after, padding), 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(after)))
}
