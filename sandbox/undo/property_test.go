package undo_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nd7/sandbox/internal/seeded"
	"nd7/sandbox/undo"
	"nd7/sandbox/undo/internal/tree"
)

var (
	someNames = rapid.SampledFrom([]string{"a", "a", "b", "b", ".env", "a b", "-\n\x1b*"})
	someText  = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"one\n", "two\n", "six\n", "\x00", "end"}), 0, 4),
		func(lines []string) []byte { return []byte(strings.Join(lines, "")) })
	someModes = rapid.SampledFrom([]fs.FileMode{0o755, 0o700, 0o644, 0o600, 0o555, 0o444, 0o755 | fs.ModeSetuid, 0})
)

// present lists what can be seen of the project, with no link followed.
func (r *rig) present() (all, folders []string) {
	r.check(filepath.WalkDir(r.project, func(file string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			folders = append(folders, file)
		}
		if err == nil && file != r.project {
			all = append(all, file)
		}
		return nil
	}))
	return all, folders
}

// meddle does a few random things. Those that the kernel refuses are part of the sample.
func (r *rig) meddle(t *rapid.T, most int) {
	for range rapid.IntRange(1, most).Draw(t, "operations") {
		all, folders := r.present()
		fresh := filepath.Join(rapid.SampledFrom(folders).Draw(t, "folder"), someNames.Draw(t, "name"))
		old := rapid.SampledFrom(append(all, fresh)).Draw(t, "path")
		info, err := os.Lstat(old)
		file, folder := err == nil && info.Mode().IsRegular(), err == nil && info.IsDir()
		switch op := rapid.SampledFrom(strings.Fields("create create mkdir mkdir rewrite disguise remove rename link symlink chmod retype")).Draw(t, "op"); {
		case op == "create":
			_ = os.Remove(fresh)
			_ = os.WriteFile(fresh, someText.Draw(t, "text"), 0o644)
		case op == "mkdir":
			_ = os.Mkdir(fresh, 0o755)
		case op == "rewrite" && file:
			_ = os.WriteFile(old, someText.Draw(t, "text"), 0)
		case op == "disguise" && file: // the same size and mtime
			_ = os.WriteFile(old, slices.Repeat([]byte{'#'}, int(info.Size())), 0)
			_ = os.Chtimes(old, time.Time{}, info.ModTime())
		case op == "remove":
			_ = os.RemoveAll(old)
		case op == "rename":
			_ = os.Rename(old, fresh)
		case op == "link" && file:
			_ = os.Link(old, fresh)
		case op == "symlink":
			_ = os.Remove(fresh)
			_ = os.Symlink(rapid.SampledFrom([]string{"a", "..", "nowhere", r.dirs.Home}).Draw(t, "target"), fresh)
		case op == "chmod" && (file || folder):
			// What its owner cannot read is not covered, and has tests of its own.
			_ = os.Chmod(old, someModes.Draw(t, "mode")|map[bool]fs.FileMode{true: 0o500, false: 0o400}[folder])
		case op == "retype" && folder:
			_ = os.RemoveAll(old)
			_ = os.WriteFile(old, someText.Draw(t, "text"), 0o644)
		case op == "retype":
			_ = os.Remove(old)
			_ = os.Mkdir(old, 0o755)
		}
	}
}

// randomSession returns the pictures of the project at first and after each step that changed it.
func randomSession(t *rapid.T) (r *rig, pictures []string) {
	was := tree.WatchFrom
	tree.WatchFrom = rapid.SampledFrom([]int{0, was}).Draw(t, "watch from")
	t.Cleanup(func() { tree.WatchFrom = was })
	r = emptyRig(t)
	r.meddle(t, 15)
	if rapid.Bool().Draw(t, "after an earlier session") {
		r.start()
		r.end()
		r.meddle(t, 3)
	}
	pictures = []string{r.picture()}
	r.start()
	for range rapid.IntRange(1, 7).Draw(t, "steps") {
		r.during(func() { r.meddle(t, 6) })
		pictures = slices.Compact(append(pictures, r.picture()))
	}
	if n := len(r.history().Steps); n != len(pictures)-1 {
		t.Fatalf("%d steps changed the project, and these are listed: %s", len(pictures)-1, r.listing())
	}
	return r, pictures
}

func TestUndoingAllGivesTheFirstTreeAndUndoingThatTheLast(t *testing.T) {
	asOrdinaryUser(t)
	seeded.Few(t, func(t *rapid.T) {
		r, pictures := randomSession(t)
		id := r.undo()
		if r.equal(r.picture(), pictures[0]); id != "" {
			r.undo(id)
		}
		r.equal(r.picture(), pictures[len(pictures)-1])
	})
}

func TestUndoingOneByOnePassesThroughEachTree(t *testing.T) {
	asOrdinaryUser(t)
	seeded.Few(t, func(t *rapid.T) {
		r, pictures := randomSession(t)
		for i, s := range slices.Backward(r.history().Steps) {
			r.undo(s.ID)
			r.equal(r.picture(), pictures[i])
		}
	})
}

func TestAnUndoKilledAtAnyPointIsFinished(t *testing.T) {
	asOrdinaryUser(t)
	seeded.Few(t, func(t *rapid.T) {
		r, pictures := randomSession(t)
		h, p := r.plan()
		if len(p.Files) == 0 {
			return
		}
		_, err := h.CutShort(p, rapid.IntRange(0, 4*len(p.Files)).Draw(t, "moves"))
		r.check(err)
		if news := undo.Recover(r.dirs, r.record); len(news) != 1 || len(r.recorded) != 1 || !r.recorded[0].Undo.Resumed {
			t.Fatalf("recovery said %q, and recorded %+v", news, r.recorded)
		}
		r.equal(r.picture(), pictures[0])
		r.undo(r.history().Steps[len(pictures)-1].ID)
		r.equal(r.picture(), pictures[len(pictures)-1])
	})
}
