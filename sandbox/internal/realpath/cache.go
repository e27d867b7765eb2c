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

// maxListed is the size of folder past which asking for each name is cheaper than a listing.
const maxListed = 512

// A Cache resolves many paths that share their folders, as the file system was
// when each was first seen. It is not safe for concurrent use.
type Cache struct {
	seen map[string]entry
	// listed holds the names in some folders, in lower case, since the file system may ignore case.
	listed map[string]map[string]bool
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{seen: make(map[string]entry, 256), listed: map[string]map[string]bool{}}
}

// Resolve is the function of that name.
func (c *Cache) Resolve(p string) (resolved string, links []string) {
	resolved, links, _ = walk("/", p, c.look)
	return resolved, links
}

// Has reports whether there is anything at p, a dangling link included. The folder of p has no links.
func (c *Cache) Has(p string) bool { return !c.look(p).missing }

// Expect says that many names will be sought in dir, most of them absent.
func (c *Cache) Expect(dir string) {
	dir, _ = c.Resolve(dir)
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer f.Close()
	all, err := f.Readdirnames(maxListed)
	if len(all) == maxListed || err != nil && !errors.Is(err, io.EOF) {
		return
	}
	names := make(map[string]bool, len(all))
	for _, name := range all {
		names[strings.ToLower(name)] = true
	}
	c.listed[dir] = names
}

// Entries lists the folder dir, which has no links. Anything else has no entries.
func (c *Cache) Entries(dir string) []fs.DirEntry {
	if _, _, missing := walk("/", dir, c.look); missing {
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
	// A name outside ASCII may be listed in another Unicode form.
	if names := c.listed[dir[:len(dir)-1]]; names != nil && !names[strings.ToLower(name)] && !strings.ContainsFunc(name, isWide) {
		return entry{missing: true}
	}
	e = look(p)
	c.seen[p] = e
	return e
}

func isWide(r rune) bool { return r >= 0x80 }
