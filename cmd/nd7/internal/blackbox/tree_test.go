package blackbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// tree describes a file or folder in full, but for the times that the clock gave it.
func (b *box) tree(name string) string {
	b.Helper()
	return b.describe(name, func(*unix.Stat_t) string { return "" })
}

// fingerprint differs after any change at all.
func (b *box) fingerprint(name string) string {
	b.Helper()
	return b.describe(name, func(st *unix.Stat_t) string { return fmt.Sprint(st.Ino, st.Ctim) })
}

func (b *box) describe(name string, more func(*unix.Stat_t) string) string {
	b.Helper()
	root := b.path(name)
	if _, err := os.Lstat(root); err != nil {
		return "absent"
	}
	var out strings.Builder
	b.check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var st unix.Stat_t
		if err == nil {
			err = unix.Lstat(path, &st)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(&out, ".%s mode=%o owner=%d:%d links=%d", strings.TrimPrefix(path, root), st.Mode, st.Uid, st.Gid, st.Nlink)
		if time.Since(time.Unix(st.Mtim.Unix())) > 24*time.Hour {
			fmt.Fprintf(&out, " modified=%v", st.Mtim)
		}
		if target, err := os.Readlink(path); err == nil {
			fmt.Fprintf(&out, " to=%q", target)
		}
		if entry.Type().IsRegular() {
			fmt.Fprintf(&out, " size=%d content=%.200q", st.Size, b.read(path))
		}
		value := make([]byte, 16)
		if n, err := unix.Lgetxattr(path, testAttribute, value); err == nil {
			fmt.Fprintf(&out, " attribute=%q", value[:n])
		}
		fmt.Fprintln(&out, "", more(&st))
		return nil
	}))
	return out.String()
}

// sameLines names the first line in which what happened inside differs from outside.
func (b *box) sameLines(inside, outside string) bool {
	b.Helper()
	in, out := strings.Split(inside+"\n(end)", "\n"), strings.Split(outside+"\n(end)", "\n")
	for i := range min(len(in), len(out)) {
		if in[i] != out[i] {
			b.Errorf("line %d differs, after:\n%s\ninside:  %s\noutside: %s", i+1, strings.Join(in[max(0, i-5):i], "\n"), in[i], out[i])
			return false
		}
	}
	return true
}
