package realpath

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// maxListed is the size of folder past which asking for each name is cheaper than a listing.
const maxListed = 512

// A Cache resolves many paths that share their folders, as the file system was
// when each was first seen. It is not safe for concurrent use.
type Cache struct {
	seen   map[string]entry
	listed map[string]listing
	starts []string // listed folders that many paths begin with
}

// A listing is all that is in a folder.
type listing struct {
	entries []fs.DirEntry
	named   map[string]fs.DirEntry // in lower case, since the file system may ignore case
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{seen: make(map[string]entry, 64), listed: map[string]listing{}}
}

// Resolve is the function of that name.
func (c *Cache) Resolve(p string) (resolved string, links []string) {
	for _, dir := range slices.Backward(c.starts) {
		if rest, ok := strings.CutPrefix(p, dir); ok && strings.HasPrefix(rest, "/") {
			return walk(dir, p, len(dir), c.look)
		}
	}
	return walk("/", p, 0, c.look)
}

// Has reports whether there is anything at p, a dangling link included. The folder of p has no links.
func (c *Cache) Has(p string) bool { return !c.look(p).missing }

// Expect says that many names will be sought in dir, most of them absent.
func (c *Cache) Expect(dir string) {
	dir, _ = c.Resolve(dir)
	if entries, err := readDir(dir, maxListed); err == nil && len(entries) < maxListed {
		c.note(dir, entries)
		c.starts = append(c.starts, dir)
	}
}

// Entries lists the folder dir, which has no links. Anything else has no entries.
func (c *Cache) Entries(dir string) []fs.DirEntry {
	if l, ok := c.listed[dir]; ok {
		return l.entries
	}
	if e := c.look(dir); e.missing || e.plain {
		return nil
	}
	entries, err := readDir(dir, -1)
	if err == nil && len(entries) < maxListed {
		c.note(dir, entries)
	}
	return entries
}

func readDir(dir string, limit int) ([]fs.DirEntry, error) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	entries, err := f.ReadDir(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, err
}

func (c *Cache) note(dir string, entries []fs.DirEntry) {
	l := listing{entries, make(map[string]fs.DirEntry, len(entries))}
	for _, e := range entries {
		l.named[strings.ToLower(e.Name())] = e
	}
	c.listed[dir] = l
}

func (c *Cache) look(p string) entry {
	e, ok := c.seen[p]
	if ok {
		return e
	}
	dir, name := path.Split(p)
	if names := c.listed[dir[:len(dir)-1]].named; names != nil {
		switch found := names[strings.ToLower(name)]; {
		case found == nil && !strings.ContainsFunc(name, isWide): // which may be listed in another Unicode form
			return entry{missing: true}
		case found != nil && found.Name() == name && found.Type()&fs.ModeSymlink == 0:
			return entry{plain: !found.IsDir()}
		}
	}
	e = look(p)
	c.seen[p] = e
	return e
}

func isWide(r rune) bool { return r >= 0x80 }

// Exists reports whether p leads to anything. It asks nothing about what would be in a folder that is missing.
func (c *Cache) Exists(p string) bool {
	found := true
	resolved, _ := c.Resolve(p)
	for end := 1; found && end <= len(resolved); end++ {
		if end == len(resolved) || resolved[end] == '/' {
			found = c.Has(resolved[:end])
		}
	}
	return found
}
