package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nd7/helper/api"
)

func TestGeminiGetsAHomeWithTheUsersSettingsAndTheHooks(t *testing.T) {
	const own = `{"tools": {"exclude": ["a"]}, "novel": 1e3, "mcpServers": {"a": {"command": "b"}},
		"hooks": {"BeforeTool": [` + theirHook + `, {"hooks": [{"command": "nd7 record --agent gemini --installed || true"}]}]}}`
	for form, text := range asSaved(own, "//") {
		l := newLaunch(t, "", map[string]string{".gemini/settings.json": text, ".gemini/policies/a.toml": "mine", ".gemini/extensions/b/c": "theirs"})
		plan := planOf(t, "gemini", l)
		dir := plan.Env["GEMINI_CLI_HOME"] + "/.gemini"
		got, err := parseObject([]byte(settingsIn(dir + "/settings.json")))
		hooks := tokens(got.object("hooks")["BeforeTool"])
		if err != nil || tokens(got["tools"]) != `{,"exclude",[,"a",],},` || string(got["novel"]) != "1e3" ||
			!strings.Contains(hooks, "lint") || strings.Count(hooks, "record --agent gemini") != 1 || !strings.Contains(hooks, "/my tools/nd7") ||
			got.object("mcpServers").object("a").object("env").text("HTTPS_PROXY") != "$HTTPS_PROXY" {
			t.Errorf("%s: %v in %s", form, err, got)
		}
		extension, _ := filepath.Glob(dir + "/extensions/nd7-*/hooks/hooks.json")
		if len(extension) != 1 || settingsIn(dir+"/policies/a.toml")+settingsIn(dir+"/extensions/b/c") != "minetheirs" || settingsIn(l.Place.Home+"/.gemini/settings.json") != text {
			t.Errorf("%s: the home in %s is not whole, or the user's has changed", form, dir)
		}
	}
}

func TestGeminiSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{"{\n\"a\": }": "line 2", "[]": "not a JSON object", "\xff\xfe{\x00": "UTF-16", `{"hooks": {"BeforeTool": 1}}`: "BeforeTool is not a list"} {
		_, err := geminiLaunch(newLaunch(t, "", map[string]string{".gemini/settings.json": text}))
		if err == nil || api.HintOf(err) == "" || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "settings.json") {
			t.Errorf("%q: %v", text, err)
		}
	}
	l := newLaunch(t, "", map[string]string{"project/.gemini/settings.json": `{"hooksConfig": {"enabled": false}}`})
	if planOf(t, "gemini", l).Unhooked == "" {
		t.Error("hooks that are off passed in silence")
	}
}

func TestGeminiArguments(t *testing.T) {
	for args, want := range map[string][2]string{ // at the start, and after a restart
		"-m m prompt":                          {"-m m prompt", "-m m"},
		"-ys -p text":                          {"-y -p text", "-y -s --prompt " + goOn},
		"--sandbox true --policy a b -- -s":    {"--policy a b -- -s", "--sandbox --policy a"},
		"--sandbox=true -r 2 -i text":          {"-r 2 -i text", "--sandbox=true"},
		"--approval-mode plan --session-id id": {"--approval-mode plan --session-id id", "--approval-mode plan"},
	} {
		if got := strings.Join(planOf(t, "gemini", newLaunch(t, args, nil)).Args, " "); got != want[0] {
			t.Errorf("%s starts as %s", args, got)
		}
		if got := strings.Join(geminiResume(strings.Fields(args), "-y"), " "); got != "--resume latest "+want[1] {
			t.Errorf("%s resumes as %s", args, got)
		}
	}
	if plan := planOf(t, "gemini", newLaunch(t, "mcp add -s user a b", nil)); !plan.Errand || len(plan.Args) != 6 {
		t.Errorf("%+v", plan)
	}
}

func TestGeminiLoadsTheHooksBesideChosenExtensions(t *testing.T) {
	plan := planOf(t, "gemini", newLaunch(t, "-e none", nil))
	if got, want := strings.Join(plan.Args, " "), "--extensions="+filepath.Base(plan.Env["GEMINI_CLI_HOME"])+" -e none"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGeminiHooksThatAreOffStayOff(t *testing.T) {
	hooks := func(members string) string {
		return `"hooks": {"BeforeTool": [1, {"hooks": [null, {` + members + `}]}]}`
	}
	for project, want := range map[string]string{
		"": `["old","HOME/.gemini/extensions/a/run","PROJECT/linked/run","theirs"]`, `"hooksConfig": {"enabled": true},`: `["old"]`,
	} {
		l := newLaunch(t, "", map[string]string{
			".gemini/settings.json":                               `{"hooksConfig": {"enabled": false, "disabled": ["old"]}, ` + hooks(`"command": "mine"`) + "}",
			"project/.gemini/settings.json":                       "{" + project + hooks(`"name": "theirs"`) + "}",
			".gemini/extensions/a/hooks/hooks.json":               "{" + hooks(`"command": "${extensionPath}${/}run"`) + "}",
			".gemini/extensions/b/.gemini-extension-install.json": `{"type": "link", "source": "PROJECT/linked"}`,
			"project/linked/hooks/hooks.json":                     "{" + hooks(`"command": "${extensionPath}/run"`) + "}",
		})
		home := planOf(t, "gemini", l).Env["GEMINI_CLI_HOME"]
		settings := l.Place.settings(home + "/.gemini/settings.json")
		got := strings.NewReplacer(home, "HOME", l.Place.Project, "PROJECT").Replace(tokens(settings.object("hooksConfig")["disabled"]))
		sorted := func(list string) []string { return slices.Sorted(strings.SplitSeq(list, ",")) }
		if !slices.Equal(sorted(got), sorted(tokens([]byte(want)))) || strings.Contains(string(settings["hooks"]), "mine") != (project != "") {
			t.Errorf("with {%s}: %s are disabled, and the hooks are %s", project, got, settings["hooks"])
		}
	}
}

func TestGeminiReachesItsRegion(t *testing.T) {
	for region, host := range map[string]string{"eu": "aiplatform.eu.rep.googleapis.com", "us-east5": "us-east5-aiplatform.googleapis.com"} {
		if hosts := geminiNeeds(Place{Getenv: func(string) string { return region }}).Hosts; !slices.Contains(hosts, host) {
			t.Errorf("%s: %v", region, hosts)
		}
	}
}

func TestGeminiChangesAreCarriedOneByOne(t *testing.T) {
	carry := geminiCopies(statePlace, "", "")[0].Carry
	const copied = `{"model": {"name": "a"}, "ui": {"theme": "b"}}`
	for _, c := range []struct{ original, after, want, refused string }{
		{"\ufeff{\r\n\t\"model\": {\"name\": \"a\"} // mine\r\n}", `{"model": {"name": "z"}, "ui": {"theme": "b"}}`, "\ufeff{\r\n\t\"model\": {\"name\": \"z\"} // mine\r\n}", ""},
		{`{"since": 1, "ui": {"theme": "b"}}`, `{"model": {"name": "a"}, "ui": {}}`, `{"since": 1, "ui": {}}`, ""},
		{"", `{"model": {"name": "z"}, "ui": {"theme": "b"}, "tools": {"allowed": ["a"]}}`, "{\n  \"model\": {\n    \"name\": \"z\"\n  }\n}\n", "tools.allowed"},
		{"{}", `{"model": {"name": "a"}, "ui": {"theme": "b", "status": {"command": "c"}}}`, "{}", "ui.status.command"},
	} {
		if next, refused, err := carry([]byte(c.original), []byte(copied), []byte(c.after), false); string(next) != c.want || refused != c.refused || err != nil {
			t.Errorf("%s: %q, %q, %v", c.after, next, refused, err)
		}
	}
	flood := `{"ui": {`
	for i := range maxChanges {
		flood += fmt.Sprintf(`"k%d": 1,`, i)
	}
	for _, c := range [][2]string{{"{}", flood + "}}"}, {"{", `{"model": 1}`}, {"{}", "{"}, {"{}", `{"hooks": {"a": []}}`}} {
		if next, _, err := carry([]byte(c[0]), []byte(copied), []byte(c[1]), true); err == nil {
			t.Errorf("%q gave %q", c, next)
		}
	}
}

func TestGeminiTrustsOnlyTheProjectAndOverrulesNoDistrust(t *testing.T) {
	carry := geminiCopies(statePlace, "", "")[1].Carry
	for _, c := range []struct{ original, after, refused string }{
		{`{"/o": "DO_NOT_TRUST"}`, `{"/p": "TRUST_FOLDER"}`, ""},
		{`{"/p": "TRUST_FOLDER"}`, `{"/p/a": "DO_NOT_TRUST"}`, ""},
		{`{}`, `{"/p/link": "TRUST_FOLDER"}`, "/p/link"},
		{`{}`, `{"/p": "TRUST_PARENT"}`, "/p"},
		{`{"/p": "DO_NOT_TRUST"}`, `{"/p": "TRUST_FOLDER"}`, "/p"},
		{`{"/": "DO_NOT_TRUST"}`, `{"/p": "TRUST_FOLDER"}`, "/p"},
	} {
		next, refused, err := carry([]byte(c.original), nil, []byte(c.after), false)
		if refused != c.refused || (string(next) == c.original) != (refused != "") || err != nil {
			t.Errorf("%s: %q, %q, %v", c.after, next, refused, err)
		}
	}
}

func FuzzCarriedSettingsComeOutAsTheyWereSaved(f *testing.F) {
	f.Add("// mine\n{\"a\": {\"b\": 1, /* c */ \"d\": [2],},}", `{"a": {"d": {"e": null}}, "f": "g"}`)
	f.Add("\ufeff", `{"a": {}}`)
	f.Add(`{"a": 1, "a": {"b": 2}, "c": {"d": 3}} // the end`, `{"c": 4}`)
	carry := carrySettings(func(change, object) bool { return true })
	f.Fuzz(func(t *testing.T, original, after string) {
		next, _, err := carry([]byte(original), []byte(original), []byte(after), false)
		if err != nil {
			return
		}
		got, err := parseSettings(next)
		want, _ := parseSettings([]byte(after))
		for _, c := range changes(got, want) {
			if c.value != nil && setting("", c.value) != "" { // an object that has been emptied may stay
				t.Fatalf("%q to %q gave %q, which differs in %s", original, after, next, c)
			}
		}
		if err != nil {
			t.Fatalf("%q to %q gave %q: %v", original, after, next, err)
		}
	})
}

func TestGeminiCallsGetIDsThatTheirResultsShare(t *testing.T) {
	parse := func(name string) Hook {
		data, _ := os.ReadFile("testdata/gemini/" + name + ".json")
		h, err := ParseHook("gemini", data)
		if err != nil {
			t.Fatal(err)
		}
		return h
	}
	first, second, other, result := parse("BeforeTool.replace"), parse("BeforeTool.replace"), parse("BeforeTool.write_file"), parse("AfterTool.replace")
	if first.Tool.ID != result.Tool.ID || first.Tool.ID == other.Tool.ID {
		t.Errorf("outside a session: %s, %s and %s", first.Tool.ID, result.Tool.ID, other.Tool.ID)
	}
	var open []*api.ToolCall
	for _, h := range []*Hook{&first, &second, &other, &result} {
		h.Pair(open)
		open = append(open, h.Tool)
	}
	if body, err := parseObject(result.Body); err != nil || body.text("tool_use_id") != second.Tool.ID || first.Tool.ID == second.Tool.ID {
		t.Errorf("in a session: %s, %s and %s", first.Tool.ID, second.Tool.ID, result.Body)
	}
}
