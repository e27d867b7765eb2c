package agents

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
)

func addGeminiHooks(settings object, name, command string) error {
	group := json.RawMessage(`{"hooks":[{"name":"` + name + `","type":"command","command":` + quoted(command) + `,"timeout":600000}]}`)
	return settings.edit("hooks", func(hooks object) (err error) {
		for event := range strings.FieldsSeq(geminiEvents) {
			err = cmp.Or(err, appendTo(hooks, event, group))
		}
		return err
	})
}

// keepGeminiHooksOff is for a user who has switched hooks off, which nd7 must undo
// for its own. It drops theirs from settings, and disables by name those of the
// project and of each extension, as Gemini CLI will find that under home.
func keepGeminiHooksOff(p Place, settings, project object, home string) (err error) {
	if string(settings.object("hooksConfig")["enabled"]) != "false" || string(project.object("hooksConfig")["enabled"]) == "true" {
		return nil
	}
	delete(settings, "hooks")
	names := geminiHookNames(project)
	const extensions = "/.gemini/extensions/"
	entries, _ := os.ReadDir(geminiHome(p) + extensions) // it may have none
	for _, e := range entries {
		dir, seenAs := geminiHome(p)+extensions+e.Name(), home+extensions+e.Name()
		if install := p.settings(dir + "/.gemini-extension-install.json"); install.text("type") == "link" {
			dir, seenAs = install.text("source"), install.text("source")
		}
		fill := strings.NewReplacer("${extensionPath}", seenAs, "${workspacePath}", p.Cwd, "${/}", "/", "${pathSeparator}", "/")
		for _, name := range geminiHookNames(p.settings(dir + "/hooks/hooks.json")) {
			names = append(names, fill.Replace(name))
		}
	}
	return settings.edit("hooksConfig", func(config object) error {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			err = cmp.Or(err, appendTo(config, "disabled", name))
		}
		return err
	})
}

// geminiHookNames returns what hooksConfig.disabled would call each hook in settings.
func geminiHookNames(settings object) (names []string) {
	objects := func(list json.RawMessage) (all []object) {
		_ = json.Unmarshal(list, &all) // an item of another type is passed over, and the rest still count
		return all
	}
	for _, groups := range settings.object("hooks") {
		for _, group := range objects(groups) {
			for _, hook := range objects(group["hooks"]) {
				names = append(names, hook.text("name"), hook.text("command")) // a name may expand to nothing
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
