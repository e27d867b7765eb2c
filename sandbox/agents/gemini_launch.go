package agents

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"nd7/helper/api"
)

// geminiLaunch gives Gemini CLI, which has no flag for hooks, a home of its own in
// TMPDIR. That has a copy of the user's settings with the hooks added, and links
// to the rest. The hooks are also an extension, since those in settings run only
// in a trusted folder. Their name is new each time, so no setting can disable them by it.
func geminiLaunch(l Launch) (plan Plan, err error) {
	p, name, hook := l.Place, "nd7-"+strings.ToLower(rand.Text()[:8]), hookCommand(l.ND7, "gemini")
	own := geminiHome(p) + "/.gemini"
	settings, err := readGeminiSettings(p, own+"/settings.json")
	if err != nil {
		return plan, err
	}
	project := p.settings(p.Cwd + "/.gemini/settings.json")
	if plan.Errand = isGeminiErrand(l.Args); !plan.Errand {
		plan.Wants = p.wants(jsonServers(settings, project))
		if string(project.object("hooksConfig")["enabled"]) == "false" {
			plan.Unhooked = "hooksConfig.enabled in .gemini/settings.json switches gemini's hooks off"
		}
		if string(project.object("security")["toolSandboxing"]) == "true" {
			plan.Notices = append(plan.Notices, "security.toolSandboxing in .gemini/settings.json turns on a sandbox that cannot run inside nd7's; take it out if commands fail")
		}
	}
	home, extension := l.TempDir+"/"+name, object{}
	if err := cmp.Or(keepGeminiHooksOff(p, settings, project, home), addToGeminiSettings(settings, l.Set), addGeminiHooks(settings, name, hook), addGeminiHooks(extension, name, hook)); err != nil {
		return plan, api.Failf("mend the file; nd7 has not changed it", "cannot add to %s/settings.json: %v", own, err)
	}
	files := map[string][]byte{"settings.json": indented(settings)}
	if !plan.Errand {
		files["extensions/"+name+"/gemini-extension.json"] = []byte(`{"name":"` + name + `","version":"1.0.0"}`)
		files["extensions/"+name+"/hooks/hooks.json"] = indented(extension)
	}
	// It would lock these two where a link led.
	for _, file := range []string{"trustedFolders.json", "projects.json"} {
		if known, err := readGeminiSettings(p, own+"/"+file); err != nil && file != "projects.json" {
			return plan, err
		} else if len(known) > 0 {
			files[file] = indented(known)
		}
	}
	if err := makeGeminiHome(l, home, files); err != nil {
		return plan, err
	}
	if plan.Env, err = l.divertShells(hook); err != nil {
		return plan, err
	}
	delete(plan.Env, "ZDOTDIR") // its shell is always bash
	plan.Env["GEMINI_CLI_HOME"], plan.Env["GEMINI_SANDBOX"] = home, "false"
	if plan.Args = l.Args; !plan.Errand { // to 'gemini mcp add', -s is a scope
		plan.Args = withGeminiExtension(withoutGeminiSandbox(l.Args), name)
	}
	plan.Copies = geminiCopies(p, home+"/.gemini", own)
	return plan, nil
}

func readGeminiSettings(p Place, file string) (object, error) {
	data, err := p.ReadFile(file)
	var settings object
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		settings, err = parseSettings(withoutInstalledHooks(data, "gemini"))
	}
	if err != nil {
		return nil, api.Failf("mend the file; nd7 has not changed it", "cannot read %s: %v", file, err)
	}
	return settings, nil
}

func addToGeminiSettings(settings object, set []string) error {
	on, off := json.RawMessage("true"), json.RawMessage("false")
	err := cmp.Or(settings.put(on, "hooksConfig", "enabled"), settings.put(off, "security", "toolSandboxing"),
		settings.put(off, "general", "enableAutoUpdate"), settings.put(off, "general", "enableAutoUpdateNotification"))
	// It keeps a proxy with a password from its MCP servers, unless their settings name it.
	for name, s := range jsonServers(settings) {
		for _, variable := range set {
			if _, own := s.Env[variable]; s.Command != "" && !own && strings.HasSuffix(strings.ToUpper(variable), "_PROXY") {
				err = cmp.Or(err, settings.put(json.RawMessage(quoted("$"+variable)), "mcpServers", name, "env", variable))
			}
		}
	}
	return err
}

// makeGeminiHome writes the files in home/.gemini, and links all else to the user's own.
// It works where the session cannot, and moves the whole into place.
func makeGeminiHome(l Launch, home string, files map[string][]byte) (err error) {
	draft, own := l.Dir+"/home", geminiHome(l.Place)
	for name, content := range files {
		file := draft + "/.gemini/" + name
		err = cmp.Or(err, os.MkdirAll(path.Dir(file), 0o700), os.WriteFile(file, content, 0o600))
	}
	for _, dir := range []string{"/.gemini/extensions", "/.gemini", ""} {
		entries, _ := os.ReadDir(own + dir) // it may never have run
		for _, e := range entries {
			if _, made := os.Lstat(draft + dir); made != nil {
				break
			}
			if name := dir + "/" + e.Name(); !slices.Contains([]string{"/.gemini/projects.json", "/.gemini/trustedFolders.json"}, name) {
				if linkErr := os.Symlink(own+name, draft+name); !errors.Is(linkErr, fs.ErrExist) {
					err = cmp.Or(err, linkErr)
				}
			}
		}
	}
	return cmp.Or(err, os.Rename(draft, home))
}

func indented(o object) []byte {
	var out bytes.Buffer
	compact, _ := api.Marshal(o) // its members have all been parsed
	_ = json.Indent(&out, compact, "", "  ")
	return append(out.Bytes(), '\n')
}
