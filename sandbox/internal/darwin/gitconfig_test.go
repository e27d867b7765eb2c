package darwin

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/gitconfig"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/rules"
)

const (
	oldConfig = "[core]\n\tbare = false\n[user]\n\tname = someone with a long name\n"
	harmless  = "[core]\n\tbare = false\n[user]\n\tname = a\n"
	harmful   = oldConfig + "[core]\n\tfsmonitor = ./run\n"
)

// A home has two repositories, project and other, and hears of denials.
type home struct {
	backend.Observer
	dir    string
	spec   backend.Spec
	made   madeRepos
	denied []string
}

func (h *home) Denied(d backend.Denial) { h.denied = append(h.denied, d.Query.Target) }

func newHome(tb testing.TB) *home {
	h := &home{dir: realpath.Of(tb.TempDir())}
	tb.Setenv("HOME", h.dir)
	for _, repo := range []string{"/project/.git", "/other/.git"} {
		must(tb, os.MkdirAll(h.dir+repo, 0o700), os.WriteFile(h.dir+repo+"/HEAD", nil, 0o600), os.WriteFile(h.dir+repo+"/config", []byte(oldConfig), 0o600))
	}
	set, err := rules.Load(rules.Options{Dirs: paths.Under(h.dir), Project: h.dir + "/project"})
	must(tb, err)
	h.spec = backend.Spec{Rules: set, Observer: h}
	return h
}

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// save takes "" for a file that was absent.
func (h *home) save(file, before, after string) error {
	c := api.ConfigChange{File: h.dir + "/" + file, After: []byte(after)}
	if before != "" {
		c.Before = []byte(before)
	}
	return saveGitConfig(h.spec, &h.made, c)
}

func (h *home) read(file string) string {
	data, _ := os.ReadFile(filepath.Join(h.dir, file))
	return string(data)
}

func TestSaveGitConfig(t *testing.T) {
	h := newHome(t)
	must(t, h.save("project/.git/config", oldConfig, harmless))
	if got := h.read("project/.git/config"); got != harmless || realpath.Exists(h.dir+"/project/.git/config.lock") {
		t.Errorf("got %q, or the lock is left", got)
	}
}

func TestSaveGitConfigMakesAGitDirectory(t *testing.T) {
	h := newHome(t)
	gitDir := h.dir + "/project/new/.git"
	must(t, os.Mkdir(h.dir+"/project/new", 0o700))
	if h.save("project/new/.git/config", "", harmful) == nil || h.save("other/new/.git/config", "", harmless) == nil || realpath.Exists(gitDir) {
		t.Fatal("a refusal was let through, or left a folder")
	}
	must(t, h.save("project/new/.git/config", "", harmless))
	if own := h.made.standing(h.spec.Rules); len(own) != 1 || own[0].GitDir != gitDir || !realpath.Exists(gitDir+"/hooks") {
		t.Errorf("the session owns %v", own)
	}
	// One that takes its place, or that was there before, is not the session's.
	must(t, os.Rename(gitDir, gitDir+"-old"), os.Mkdir(gitDir, 0o700), h.save("project/new/.git/config", "", harmless))
	if own := h.made.standing(h.spec.Rules); len(own) != 0 {
		t.Errorf("the session owns %v", own)
	}
}

func TestSaveGitConfigRefuses(t *testing.T) {
	const own, other = "project/.git/config", "other/.git/config"
	for name, c := range map[string]struct {
		prepare             func(dir string) error
		file, before, after string
		asks                bool
	}{
		"a harmful key":             {nil, own, oldConfig, harmful, true},
		"a false past":              {nil, own, harmful, harmful, false},
		"a file said to be absent":  {nil, own, "", harmless, false},
		"another project":           {nil, other, oldConfig, harmless, true},
		"a hook":                    {nil, "project/.git/hooks/config", "", harmless, true},
		"a file that is not config": {nil, "project/config.sh", "", harmless, false},
		"too much":                  {nil, own, oldConfig, harmless + strings.Repeat("\n", gitconfig.MaxSize), false},
		"git's lock":                {func(dir string) error { return os.WriteFile(dir+own+".lock", nil, 0o600) }, own, oldConfig, harmless, false},
		"a link to a folder":        {func(dir string) error { return os.Symlink("../other", dir+"project/l") }, "project/l/.git/config", oldConfig, harmless, true},
		"a link to a file":          {func(dir string) error { return os.Symlink(dir+own, dir+"project/config") }, "project/config", oldConfig, harmful, false},
		"a hard link":               {func(dir string) error { return os.Link(dir+own, dir+"project/config") }, "project/config", oldConfig, harmful, false},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			if c.prepare != nil {
				must(t, c.prepare(h.dir+"/"))
			}
			err := h.save(c.file, c.before, c.after)
			if err == nil || h.read(own) != oldConfig || h.read(other) != oldConfig || c.asks != (len(h.denied) == 1) {
				t.Errorf("got %v, denials of %v, and:\n%s\n%s", err, h.denied, h.read(own), h.read(other))
			}
		})
	}
}

func FuzzSaveGitConfig(f *testing.F) {
	f.Add(".git/config", oldConfig, harmless)
	f.Add(".git/../.git//config", oldConfig, harmful)
	f.Add("../other/.git/config", oldConfig, harmless)
	f.Add(".git/config/..", "", harmful)
	h := newHome(f)
	f.Fuzz(func(t *testing.T, file, before, after string) {
		must(t, os.WriteFile(h.dir+"/project/.git/config", []byte(oldConfig), 0o600))
		err := h.save("project/"+file, before, after)
		now := h.read("project/.git/config")
		if now != oldConfig && (err != nil || now != after || gitconfig.Check([]byte(oldConfig), []byte(now)) != nil) || h.read("other/.git/config") != oldConfig {
			t.Errorf("got %v, and:\n%s", err, now)
		}
	})
}
