package darwin

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// maxCarried bounds the files of one look that are reported.
const maxCarried = 20

// A carriedWatch tells the user of protected files that arrive in the project's
// subfolders, and of links that arrive in its git directories. Seatbelt does not
// look into a folder that is renamed, so one can be filled in TMPDIR or node_modules
// and moved in. Nothing says who moved it, and it may be the user's own clone, so it
// is reported and left in place.
type carriedWatch struct {
	spec backend.Spec
	made *madeRepos
	due  chan struct{}

	mu    sync.Mutex // held across a look
	known arrivals   // nil before the first
}

// arrivals are paths, and whether a file or a link is at each.
type arrivals map[string]policy.Object

// watchCarried takes the first look while the agent starts.
func watchCarried(ctx context.Context, spec backend.Spec, made *madeRepos) *carriedWatch {
	w := &carriedWatch{spec: spec, made: made, due: make(chan struct{}, 1)}
	w.mu.Lock()
	go func() {
		w.known = w.find()
		w.mu.Unlock()
		for {
			select {
			case <-w.due:
				w.look()
			case <-ctx.Done():
				return
			}
		}
	}()
	return w
}

// lookSoon does not wait, since a look at a large project is slow.
func (w *carriedWatch) lookSoon() {
	select {
	case w.due <- struct{}{}:
	default:
	}
}

// look does nothing if there is no watch.
func (w *carriedWatch) look() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	found, reported := w.find(), 0
	for file, object := range found {
		if before, known := w.known[file]; known && before == object || reported == maxCarried {
			continue
		}
		q := policy.Query{Kind: policy.Write, Target: file, Object: object}
		if d := w.spec.Rules.Decide(q); d.Class == policy.Protected && !w.isHarmless(file, d) {
			reported++
			w.spec.Observer.Notice(fmt.Sprintf("%s has appeared, and is protected (%s); if you did not put it there, read it before anything runs it", file, d.Why))
			d.Why += "; it has appeared, and may have come in a folder that the session moved"
			w.spec.Observer.Denied(backend.Denial{Query: q, Decision: d, Op: "rename", Source: api.SourceFileWatch})
		}
	}
	w.known = found
}

func (w *carriedWatch) isHarmless(file string, d policy.Decision) bool {
	content, err := realpath.ReadFile(file, gitconfig.MaxSize)
	return err == nil && (w.made.hasWritten(filepath.Base(file), content) || d.Format == policy.GitConfig && gitconfig.Check(nil, content) == nil)
}

// find lists the files in subfolders that their names may make protected.
func (w *carriedWatch) find() arrivals {
	root, found := w.spec.Rules.Root(), arrivals{}
	names := map[string]bool{".git": true, "hooks": true, "config": true, "commondir": true}
	for _, g := range policy.ProtectedNames() {
		first, _, _ := strings.Cut(g.Path, "/")
		names[first] = true
	}
	exempt := policy.DependencyFolders()
	_ = filepath.WalkDir(root, func(file string, e fs.DirEntry, err error) error { // it passes over what it cannot read
		parts := strings.Split(strings.ToLower(file[len(root):]), "/")
		switch {
		case err != nil || file == root:
		case e.IsDir():
			// The project's own .git and .claude are held in place, and objects are many.
			if slices.Contains(exempt, e.Name()) || len(parts) == 2 && names[parts[1]] && parts[1][0] == '.' || strings.HasSuffix(file, ".git/objects") {
				return fs.SkipDir
			}
		case len(parts) > 2 && slices.ContainsFunc(parts[2:], func(part string) bool { return names[part] }):
			if found[file] = policy.File; e.Type() == fs.ModeSymlink {
				found[file] = policy.Link
			}
		}
		return nil
	})
	for _, repo := range w.spec.Rules.KnownRepos() {
		found.addLinks(repo.GitDir)
	}
	return found
}

// addLinks leaves out the folders of loose objects, which are many, and in which git replaces no file.
func (found arrivals) addLinks(gitDir string) {
	_ = filepath.WalkDir(gitDir, func(file string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case e.IsDir() && len(e.Name()) == 2 && filepath.Base(filepath.Dir(file)) == "objects":
			return fs.SkipDir
		case e.Type() == fs.ModeSymlink:
			found[file] = policy.Link
		}
		return nil
	})
}
