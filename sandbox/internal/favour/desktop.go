package favour

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nd7/helper/api"
	"nd7/sandbox/internal/realpath"
)

// A Desktop runs the user's own programs, and none that a session could have written.
type Desktop struct {
	// Mac chooses open and osascript over xdg-open, wl-paste and xclip.
	Mac     bool
	Home    string
	Environ []string
	// Writable reports whether a session may write at a path that has no links in it.
	Writable func(path string) bool
}

// Tainted reports whether a session could change what a path leads to.
func (d Desktop) Tainted(path string) bool {
	target, links := realpath.Resolve(path)
	return slices.ContainsFunc(append(links, target), d.Writable)
}

// inRepository reports whether a path is in another project, which that one's sessions can write.
func (d Desktop) inRepository(path string) bool {
	for dir := realpath.Of(path); dir != "/" && dir != d.Home; dir = filepath.Dir(dir) {
		if dir != "/opt/homebrew" && realpath.Exists(dir+"/.git") { // which is a clone, and has gpg on a Mac
			return true
		}
	}
	return false
}

// environment leaves out each entry of a variable that names a tainted path. An
// opener runs further programs, by PATH, BROWSER, XDG_DATA_DIRS and many more.
func (d Desktop) environment() map[string]string {
	env := map[string]string{}
	for _, pair := range d.Environ {
		name, value, _ := strings.Cut(pair, "=")
		entries := slices.DeleteFunc(strings.Split(value, ":"), func(entry string) bool {
			if name == "PATH" && (!filepath.IsAbs(entry) || d.inRepository(entry)) {
				return true
			}
			words := strings.FieldsFunc(entry, func(c rune) bool { return strings.ContainsRune(` ="'`, c) })
			return name != "HOME" && slices.ContainsFunc(append(words, entry), func(word string) bool { return filepath.IsAbs(word) && d.Tainted(word) })
		})
		if len(entries) > 0 {
			env[name] = strings.Join(entries, ":")
		}
	}
	env["PATH"] = strings.TrimPrefix(env["PATH"]+":/usr/bin:/bin", ":")
	return env
}

// command returns nil if there is no such program that can be trusted.
func (d Desktop) command(ctx context.Context, env map[string]string, name string, args ...string) *exec.Cmd {
	for _, dir := range filepath.SplitList(env["PATH"]) {
		file := name
		if !strings.Contains(name, "/") {
			file = filepath.Join(dir, name)
		}
		if _, err := exec.LookPath(file); err != nil || !filepath.IsAbs(file) || d.Tainted(file) {
			continue
		}
		cmd := exec.CommandContext(ctx, file, args...)
		// It reads nothing from the project, and outlives the session and its Ctrl-C.
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return cmd
	}
	return nil
}

// Run runs one of the user's programs to its end.
func (d Desktop) Run(ctx context.Context, name string, args ...string) error {
	cmd := d.command(ctx, d.environment(), name, args...)
	if cmd == nil {
		return exec.ErrNotFound
	}
	return cmd.Run()
}

// startPatience is how long an opener has to fail. One that is the browser itself never ends.
const startPatience = 2 * time.Second

// Open shows a page in the user's browser.
func (d Desktop) Open(page Page) error {
	cmd := d.opener(page.URL)
	const hint = "tell the user to open the URL; BROWSER, set for 'nd7 run', chooses the program"
	if cmd == nil {
		return api.Failf(hint, "there is no browser or xdg-open outside the sandbox")
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err := <-ended:
		if err != nil {
			return api.Failf(hint, "%s did not open the page: %v", cmd.Path, err)
		}
	case <-time.After(startPatience):
	}
	return nil
}

// opener reads BROWSER as xdg-open does: a list of commands, each with %s or the URL at its end.
func (d Desktop) opener(url string) *exec.Cmd {
	env, system := d.environment(), "xdg-open"
	if d.Mac {
		system = "open"
	}
	for _, entry := range append(filepath.SplitList(env["BROWSER"]), system) {
		words := strings.Fields(entry)
		if filepath.IsAbs(entry) && realpath.Exists(entry) { // a path with spaces
			words = []string{entry}
		}
		if len(words) == 0 {
			continue
		}
		if !strings.Contains(entry, "%s") {
			words = append(words, "%s")
		}
		var args []string
		for _, word := range words[1:] {
			args = append(args, strings.ReplaceAll(word, "%s", url))
		}
		if cmd := d.command(context.Background(), env, words[0], args...); cmd != nil {
			return cmd
		}
	}
	return nil
}
