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
	seen map[string]entry
	// listed holds all the entries of some folders, by their names in lower case,
	// since the file system may ignore case.
	listed map[string]map[string]fs.DirEntry
	starts []string // the same folders, whose own paths need no second look
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{seen: make(map[string]entry, 64), listed: map[string]map[string]fs.DirEntry{}}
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
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer f.Close()
	all, err := f.ReadDir(maxListed)
	if len(all) == maxListed || err != nil && !errors.Is(err, io.EOF) {
		return
	}
	names := make(map[string]fs.DirEntry, len(all))
	for _, e := range all {
		names[strings.ToLower(e.Name())] = e
	}
	c.listed[dir], c.starts = names, append(c.starts, dir)
}

// Entries lists the folder dir, which has no links. Anything else has no entries.
func (c *Cache) Entries(dir string) []fs.DirEntry {
	if e := c.look(dir); e.missing || e.plain {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	return entries
}

func (c *Cache) look(p string) entry {
	e, ok := c.seen[p]
	if ok {
		return e
	}
	dir, name := path.Split(p)
	if names := c.listed[dir[:len(dir)-1]]; names != nil {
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
