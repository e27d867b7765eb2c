package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nd7/sandbox/internal/realpath"
)

func installerIn(t *testing.T, agent string) Installer {
	all := Installers(Place{Home: t.TempDir(), Getenv: func(string) string { return "" }})
	return all[slices.IndexFunc(all, func(in Installer) bool { return in.Agent == agent })]
}

func putSettings(t testing.TB, file, text string) {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o640)); err != nil {
		t.Fatal(err)
	}
}

func settingsIn(file string) string {
	data, _ := os.ReadFile(file)
	return string(data)
}

// carryOut installs hooks that run nd7, or removes them, and returns how many files that changed.
func carryOut(t *testing.T, in Installer, nd7 string) int {
	t.Helper()
	plan, err := in.Plan(nd7)
	for _, e := range plan.Edits {
		err = cmp.Or(err, e.Apply())
	}
	if err != nil {
		t.Fatal(err)
	}
	return len(plan.Edits)
}

const theirHook = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}`

func TestInstallKeepsAllElseAndRemoveRestoresIt(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "gemini"} {
		for _, text := range []string{
			`{"z":1e3,"a":"<é\u00e9>"}`,
			"\ufeff// mine\r\n{\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n\t\t\t" + theirHook + ", // lint\r\n\t\t],\r\n\t},\r\n}",
			"{\n    \"hooks\": {\n        // none yet\n    }\n}\n",
		} {
			in := installerIn(t, agent)
			putSettings(t, in.File, text)
			carryOut(t, in, "/old/nd7")
			if carryOut(t, in, "/my tools/it's/nd7") == 0 || carryOut(t, in, "/my tools/it's/nd7") != 0 {
				t.Errorf("%s: a new path must change %q once", agent, text)
			}
			got := settingsIn(in.File)
			if _, err := parseSettings([]byte(got)); err != nil || strings.Contains(got, "/old/") || strings.Count(got, "/my tools/") != len(strings.Fields(in.events)) {
				t.Errorf("%s: %v in %s", agent, err, got)
			}
			if strings.Contains(text, "\r") && strings.Count(got, "\r\n") != strings.Count(got, "\n") {
				t.Errorf("%s: mixed line ends in %q", agent, got)
			}
			carryOut(t, in, "")
			if info, _ := os.Stat(in.File); settingsIn(in.File) != text || settingsIn(in.File+".nd7-backup") != text || info.Mode() != 0o640 {
				t.Errorf("%s: %q came back as %q, %v", agent, text, settingsIn(in.File), info.Mode())
			}
		}
	}
}

func TestRemoveRestoresEveryForm(t *testing.T) {
	restored := func(in Installer, file, text string) {
		putSettings(t, file, text)
		if carryOut(t, in, "/bin/nd7"); carryOut(t, in, "") == 0 || settingsIn(file) != text || !realpath.Exists(file) {
			t.Errorf("%q came back as %q", text, settingsIn(file))
		}
	}
	for _, text := range []string{
		"", "\n", "\ufeff", "// mine", "{ }", "{\r\n}\n", `{"hooks": {}}`, `{"hooks": {"Stop": [ ]}}`, "{\n\"a\": 1,\r\n\"b\": 2\n}\r\n",
	} {
		in := installerIn(t, "claude")
		restored(in, in.File, text)
	}
	for _, text := range []string{"", "\n", "\ufeff", "# mine", "a = 1\r\nb = 2\n", "a = 1\nb = 2\r\n", "a = 1\r\n\nb = 2", "\r\n\n"} {
		in := installerIn(t, "codex")
		restored(in, filepath.Dir(in.File)+"/config.toml", text)
	}

	// What the user has changed since stays.
	in := installerIn(t, "claude")
	putSettings(t, in.File, "")
	carryOut(t, in, "/bin/nd7")
	putSettings(t, in.File, "// new\n"+settingsIn(in.File))
	if carryOut(t, in, ""); settingsIn(in.File) != "// new\n{}\n" {
		t.Errorf("left %q", settingsIn(in.File))
	}
}

func TestRemoveDeletesWhatInstallMade(t *testing.T) {
	in := installerIn(t, "codex")
	made, removed := carryOut(t, in, "/bin/nd7"), carryOut(t, in, "")
	if left, _ := os.ReadDir(filepath.Dir(in.File)); made != 2 || removed != 2 || len(left) > 0 {
		t.Errorf("made %d, removed %d, left %v", made, removed, left)
	}
}

func TestCodexTrustFollowsEachHook(t *testing.T) {
	for _, text := range []string{"model = 'm' # mine\n", "\ufeff[features]\r\nx = true", "[hooks.state]\n'other:stop:0:0' = {trusted_hash = 'h'}\n\n"} {
		in := installerIn(t, "codex")
		config := filepath.Dir(in.File) + "/config.toml"
		putSettings(t, config, text)
		carryOut(t, in, "/bin/nd7")
		trust, err := parseTrust(strings.TrimPrefix(settingsIn(config), "\ufeff"))
		if err != nil || trust.Hooks.State[in.File+":stop:0:0"].Hash != codexTrustHash("Stop", "/bin/nd7 record --agent codex --installed") {
			t.Errorf("%v in %s", err, settingsIn(config))
		}
		if carryOut(t, in, ""); settingsIn(config) != text {
			t.Errorf("%q came back as %q", text, settingsIn(config))
		}
	}

	// The user adds a hook after ours, and trusts it.
	in := installerIn(t, "codex")
	config := filepath.Dir(in.File) + "/config.toml"
	carryOut(t, in, "/bin/nd7")
	putSettings(t, in.File, strings.Replace(settingsIn(in.File), "}]}]", "}]}, "+theirHook+"]", 1))
	entry := func(group string) string {
		return `[hooks.state."` + in.File + ":session_start:" + group + ":0\"]\ntrusted_hash = 'theirs'\n"
	}
	putSettings(t, config, settingsIn(config)+entry("1"))
	if carryOut(t, in, ""); settingsIn(config) != entry("0") || !strings.Contains(settingsIn(in.File), theirHook) {
		t.Errorf("left %q and %q", settingsIn(config), settingsIn(in.File))
	}
}

func TestPlanRefusesWhatItCannotEdit(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"hooks.json", "{\n\"a\": }", "line 2"},
		{"hooks.json", `{"hooks": []}`, "hooks is not an object"},
		{"hooks.json", `{"hooks": {"Stop": {}}}`, "hooks.Stop is not a list"},
		{"config.toml", "a = 1\nb =\n", "line 2"},
		{"config.toml", "\xff\xfea\x00", "UTF-16"},
		{"config.toml", "hooks = {state = {}}", "cannot add to hooks.state"},
	} {
		in := installerIn(t, "codex")
		putSettings(t, filepath.Dir(in.File)+"/"+c.file, c.text)
		if _, err := in.Plan("/bin/nd7"); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.file) {
			t.Errorf("%q: %v", c.text, err)
		}
	}
}

func TestApplyKeepsAChangeMadeWhileItAsked(t *testing.T) {
	in := installerIn(t, "claude")
	plan, err := in.Plan("/bin/nd7")
	putSettings(t, in.File, `{"model": "m"}`)
	if err != nil || plan.Edits[0].Apply() == nil || settingsIn(in.File) != `{"model": "m"}` {
		t.Errorf("%v: %s", err, settingsIn(in.File))
	}
}
