// Package realpath resolves links in paths that need not exist, and reads the
// small files that the sandbox's set-up depends on.
package realpath

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// maxLinks is the kernel's own limit on links in one path.
const maxLinks = 40

// Resolve returns what the absolute path p names, or would name once it was
// made, and the places of the links on the way there.
func Resolve(p string) (resolved string, links []string) { return From("/", p) }

// From is Resolve for a path that may be relative to dir, which has no links.
func From(dir, p string) (resolved string, links []string) {
	if path.IsAbs(p) {
		dir = "/"
	}
	return walk(dir, p, 0, look)
}

// An entry is what is at one place.
type entry struct {
	missing bool   // or out of reach
	plain   bool   // known to be neither a folder nor a link
	target  string // of a link
}

func look(p string) entry {
	target, err := os.Readlink(p)
	return entry{missing: err != nil && !errors.Is(err, syscall.EINVAL), target: target}
}

// walk resolves p, whose first done bytes lead to dir.
func walk(dir, p string, done int, look func(string) entry) (resolved string, links []string) {
	resolved, missing := dir, false
	for rest := p[done:]; rest != ""; {
		part, after, _ := strings.Cut(rest, "/")
		start := len(p) - len(rest)
		rest = after
		if part == "" || part == "." {
			continue
		}
		if part == ".." {
			resolved, missing = path.Dir(resolved), false
			continue
		}
		var next string
		if parent := strings.TrimSuffix(resolved, "/"); start == len(parent)+1 && p[:len(parent)] == parent {
			next = p[:start+len(part)] // the usual case, which needs no new string
		} else {
			next = parent + "/" + part
		}
		e := entry{missing: missing}
		if !missing && len(links) < maxLinks {
			e = look(next)
		}
		if e.target == "" {
			resolved, missing = next, e.missing
			continue
		}
		links, p = append(links, next), e.target+"/"+rest
		if rest = p; path.IsAbs(p) {
			resolved = "/"
		}
	}
	return resolved, links
}

// Of is Resolve without the links.
func Of(p string) string {
	resolved, _ := Resolve(p)
	return resolved
}

// Exists reports whether there is anything at p, a dangling link included.
func Exists(p string) bool {
	var st syscall.Stat_t
	return syscall.Lstat(p, &st) == nil
}

// ReadFile reads a regular file of at most limit bytes. It refuses a link, and
// does not wait on a pipe.
func ReadFile(p string, limit int64) ([]byte, error) {
	f, err := os.OpenFile(p, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, limit)
}

// ReadAll is ReadFile for a file that is open.
func ReadAll(f *os.File, limit int64) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: f.Name(), Err: errors.New("not a regular file")}
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, &fs.PathError{Op: "read", Path: f.Name(), Err: syscall.EFBIG}
	}
	return data, err
}
