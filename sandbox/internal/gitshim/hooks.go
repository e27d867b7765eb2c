package gitshim

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const includeIf = "includeIf.gitdir:"

// override returns the options that keep the shadow from outliving the command
// or reaching a hook. env lists the variables that the shim sets for git.
//
// A hook that ran git in another repository would take the shadow for that one's
// objects and config. Maintenance and the file monitor would go on in the
// background after the shadow has gone.
func (d *shadow) override(env []string) ([]string, error) {
	dir, err := os.MkdirTemp(d.root, "")
	if err != nil {
		return nil, err
	}
	hooks, _ := os.ReadDir(d.hooks) // git too takes a folder that it cannot read for empty
	for _, hook := range hooks {
		if hook.IsDir() || strings.Contains(hook.Name(), ".") {
			continue
		}
		script := wrapper(filepath.Join(d.hooks, hook.Name()), env)
		if err := os.WriteFile(filepath.Join(dir, hook.Name()), []byte(script), 0o700); err != nil {
			return nil, err
		}
	}
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(dir)
	settings := "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsmonitor = false\nhooksPath = \"" + escaped + "\"\n"
	file := filepath.Join(dir, "settings.inc")
	// Git hands -c on to submodules, so the settings are tied to this repository.
	// The pattern is a glob, and -c splits at the first equals sign.
	pattern := strings.NewReplacer("*", "?", "[", "?", `\`, "?", "=", "?").Replace(d.gitDir)
	return []string{"-c", includeIf + pattern + ".path=" + file}, os.WriteFile(file, []byte(settings), 0o600)
}

// wrapper is a script that runs hook as plain git would have.
func wrapper(hook string, env []string) string {
	var script strings.Builder
	fmt.Fprintf(&script, "#!/bin/sh\ntest -x %s || exit 0\n", quote(hook))
	for _, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		if value, set := os.LookupEnv(name); set {
			fmt.Fprintf(&script, "%s=%s\n", name, quote(value))
		} else {
			fmt.Fprintf(&script, "unset %s\n", name)
		}
	}
	fmt.Fprintf(&script, "GIT_CONFIG_PARAMETERS=${GIT_CONFIG_PARAMETERS%%\\'%s*}\n", includeIf)
	fmt.Fprintf(&script, "exec %s \"$@\"\n", quote(hook))
	return script.String()
}
