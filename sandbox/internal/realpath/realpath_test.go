package realpath

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"nd7/sandbox/internal/seeded"
)

func tree(t *testing.T) string {
	root := Of(t.TempDir())
	err := errors.Join(os.MkdirAll(root+"/a/b", 0o755), os.WriteFile(root+"/file", []byte("12345"), 0o644), syscall.Mkfifo(root+"/pipe", 0o644))
	for name, target := range map[string]string{"deep": "a/b", "a/up": "..", "abs": root + "/deep", "dangling": "no/where", "loop": "loop", "alias": "file"} {
		err = errors.Join(err, os.Symlink(target, root+"/"+name))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestFrom(t *testing.T) {
	root := tree(t)
	for p, want := range map[string]string{
		"a//b/.": "/a/b []", "abs/new": "/a/b/new [/abs /deep]", "deep/../x": "/a/x [/deep]", "dangling/x": "/no/where/x [/dangling]",
		"no/../deep": "/a/b [/deep]", "a/up/alias": "/file [/a/up /alias]",
	} {
		if resolved, links := From(root, p); strings.ReplaceAll(fmt.Sprint(resolved, " ", links), root, "") != want {
			t.Errorf("%s: got %s %v, want %s", p, resolved, links, want)
		}
	}
	if resolved, links := From(root, "loop"); resolved != root+"/loop" || len(links) != maxLinks {
		t.Errorf("a loop gave %s after %d links", resolved, len(links))
	}
}

func TestResolveAgreesWithTheSystemAndTheCache(t *testing.T) {
	root, cache := tree(t), NewCache()
	cache.Expect(root)
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "up", "deep", "abs", "dangling", "alias", "no", "..", ".", ""}), 1, 5)
	seeded.Check(t, func(t *rapid.T) {
		for _, names := range rapid.SliceOfN(parts, 20, 20).Draw(t, "paths") {
			p := root + "/" + strings.Join(names, "/")
			resolved, links := Resolve(p)
			if want, err := filepath.EvalSymlinks(p); err == nil && resolved != want {
				t.Fatalf("%s: got %s, want %s", p, resolved, want)
			}
			if cached, cachedLinks := cache.Resolve(p); cached != resolved || !slices.Equal(cachedLinks, links) {
				t.Fatalf("%s: the cache gave %s, not %s", p, cached, resolved)
			}
		}
	})
}

func TestTheCacheMissesNoLinkInALargeFolder(t *testing.T) {
	root, cache := Of(t.TempDir()), NewCache()
	for i := range maxListed + 9 {
		if err := os.Symlink("x", fmt.Sprint(root, "/", i)); err != nil {
			t.Fatal(err)
		}
	}
	cache.Expect(root)
	for i := range maxListed + 9 {
		if got, _ := cache.Resolve(fmt.Sprint(root, "/", i)); got != root+"/x" {
			t.Fatal(got)
		}
	}
}

func TestReadFileTakesOnlyASmallRegularFile(t *testing.T) {
	root := tree(t)
	if data, err := ReadFile(root+"/file", 5); string(data) != "12345" || err != nil {
		t.Errorf("%q, %v", data, err)
	}
	for name, limit := range map[string]int64{"file": 4, "alias": 5, "pipe": 5, "a": 5, "no": 5} {
		if _, err := ReadFile(root+"/"+name, limit); err == nil {
			t.Errorf("read %s", name)
		}
	}
}
