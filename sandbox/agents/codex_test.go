package agents

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// codexSettings returns what the -c flags come to, and the other arguments.
func codexSettings(t *testing.T, plan Plan) (settings object, others string) {
	t.Helper()
	settings = object{}
	all, rest := parseCodex(plan.Args)
	var words []string
	for _, a := range all {
		if a.flag != "-c" {
			words = append(words, a.words...)
			continue
		}
		key, value, _ := strings.Cut(a.value, "=")
		parsed, err := parseTOML([]byte("v=" + value))
		if err != nil {
			parsed = object{"v": json.RawMessage(quoted(value))}
		}
		settings[key] = parsed["v"]
	}
	return settings, strings.Join(append(words, rest...), " ")
}

func TestCodexKeepsTheUsersArgumentsAndApprovals(t *testing.T) {
	for args, want := range map[string]string{
		"":                                    "--no-daemon",
		"--no-daemon -a on-request prompt":    "-a on-request prompt --no-daemon",
		"resume --last":                       "resume --last --no-daemon",
		"-m m exec -s workspace-write prompt": "-m m exec prompt",
		"e --disable hooks -- -c":             "e -- -c",
	} {
		settings, others := codexSettings(t, planOf(t, "codex", newLaunch(t, "-c model=m "+args, nil)))
		if others != want || settings.text("model") != "m" || settings.text("sandbox_mode") != "danger-full-access" ||
			string(settings["features.hooks"]) != "true" || settings["approval_policy"] != nil {
			t.Errorf("%q: %q and %s", args, others, settings)
		}
	}
	for _, args := range []string{"login status", "--version", "mcp add a -- b -c d", "exec --help"} {
		if plan := planOf(t, "codex", newLaunch(t, args, nil)); !plan.Errand || strings.Join(plan.Args, " ") != args {
			t.Errorf("%q: %+v", args, plan)
		}
	}
	if planOf(t, "codex", newLaunch(t, "--remote unix://", nil)).Unhooked == "" {
		t.Error("--remote passed in silence")
	}
}

func TestCodexHooksFollowTheUsersOwnAndAreTrusted(t *testing.T) {
	settings, _ := codexSettings(t, planOf(t, "codex", newLaunch(t, `-c hooks.Stop=[{hooks=[{command="a:b"}]}]`, nil)))
	const command = "'/my tools/nd7' record --agent codex"
	hooks := settings.object("hooks")
	if got := string(hooks["Stop"]); got != `[{"hooks":[{"command":"a:b"}]},{"hooks":[{"command":"`+command+`","type":"command"}]}]` {
		t.Error(got)
	}
	for event, key := range map[string]string{"Stop": "stop:1:0", "PreToolUse": "pre_tool_use:0:0"} {
		if hooks.object("state").object("/<session-flags>/config.toml:"+key).text("trusted_hash") != codexTrustHash(event, command) {
			t.Errorf("%s is not trusted in %s", event, hooks["state"])
		}
	}
}

func TestCodexReadOnlyIsFoundWhereverItIsSet(t *testing.T) {
	const readOnly, trusted = "sandbox_mode = 'read-only'\n", "projects.'PROJECT'.trust_level = 'trusted'\n"
	for _, c := range []struct {
		args, user, project string
		want                bool
	}{
		{"", "", "", false},
		{"-sread-only", "", "", true},
		{`exec -c sandbox_mode="read-only"`, "", "", true},
		{"", "\ufeff# mine\r\n" + readOnly, "", true},
		{"", "default_permissions = ':read-only'", "", true},
		{"-p careful", "", "", true},
		{"", trusted, readOnly, true},
		{"", "", readOnly, false},
		{"-s workspace-write", readOnly, "", false},
		{"--yolo", readOnly, "", false},
		{"exec --ignore-user-config", readOnly, "", false},
	} {
		files := map[string]string{".codex/config.toml": c.user, ".codex/careful.config.toml": readOnly, "project/.codex/config.toml": c.project}
		if plan := planOf(t, "codex", newLaunch(t, c.args, files)); plan.ReadOnly != c.want || len(plan.Notices) > 0 {
			t.Errorf("%+v: %v, %q", c, plan.ReadOnly, plan.Notices)
		}
	}
	if plan := planOf(t, "codex", newLaunch(t, "-c default_permissions=mine", nil)); len(plan.Notices) != 1 {
		t.Errorf("a profile of the user's was dropped with %q", plan.Notices)
	}
}

func TestCodexServersGetTheSessionsVariables(t *testing.T) {
	for form, text := range asSaved("[mcp_servers.a]\ncommand = 'uvx'\nenv_vars = ['DEMO_TOKEN']\n", "#") {
		plan := planOf(t, "codex", newLaunch(t, "", map[string]string{".codex/config.toml": text}))
		if wantsOf(plan) != "a --preset pypi, a --env DEMO_TOKEN" || !slices.Contains(plan.Args, `mcp_servers.a.env_vars=["DEMO_TOKEN","HTTPS_PROXY"]`) {
			t.Errorf("%s: %s in %q", form, wantsOf(plan), plan.Args)
		}
	}
}

func TestCodexResume(t *testing.T) {
	for args, want := range map[string]string{
		"-m m prompt -i a.png b.png":       "resume ID -m m",
		"resume --last -a never":           "resume ID -a never",
		"-m m exec --json prompt":          "-m m exec --json resume ID " + goOn,
		"exec resume other -c a=b -- text": "exec -c a=b resume ID " + goOn,
		"exec review":                      "exec review",
	} {
		if got := strings.Join(codexResume(strings.Fields(args), conversation), " "); got != strings.Replace(want, "ID", conversation, 1) {
			t.Errorf("%s: %s", args, got)
		}
	}
	if got := strings.Join(codexResume(nil, "--yolo"), " "); got != "resume --last" {
		t.Error(got)
	}
}

const codexSaved = "model = 'a'\n[mcp_servers.a]\ncommand = 'x'\n"

// codexChanges map a new config to the key that Check names, or to nothing if it is harmless.
var codexChanges = map[string]string{
	"\ufeff# mine\r\nmodel = \"b\"\r\nmcp_servers = {a = {command = 'x'}}": "",
	codexSaved + "[tui]\ntheme = 'b'\n[notice]\nseen = true":               "",
	codexSaved + "[projects.'/p']\ntrust_level = 'trusted'":                "",
	codexSaved + "[projects.'/main']\ntrust_level = 'trusted'":             "",

	codexSaved + "[projects.'/p/../o']\ntrust_level = 'trusted'": "projects./p/../o.trust_level",
	codexSaved + "[projects.'/p/link']\ntrust_level = 'trusted'": "projects./p/link.trust_level",
	codexSaved + "[[tui.items]]\ncommand = 'y'":                  "tui.items",
	codexSaved + "args = ['y']":                                  "mcp_servers.a.args",
	codexSaved + "[tui.status]\ncommand = 'y'":                   "tui.status.command",
	"notify = ['y']\n" + codexSaved:                              "notify",
	"approval_policy = 'never'\n" + codexSaved:                   "approval_policy",
	"'model.x' = 1\n" + codexSaved:                               "model.x",
	"model = 'a'":                                                "mcp_servers.a.command",
	"model =":                                                    "line 1",
}

func TestCodexSavesOnlyHarmlessSettings(t *testing.T) {
	for after, want := range codexChanges {
		if err := checkCodexConfig(statePlace, []byte(codexSaved), []byte(after)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", after, err)
		}
	}
}

func TestCodexKeepsTheUsersDistrust(t *testing.T) {
	const before = "projects.'/main'.trust_level = 'untrusted'\n"
	for _, after := range []string{"", "projects.'/main'.trust_level = 'trusted'", before + "projects.'/p'.trust_level = 'trusted'"} {
		if checkCodexConfig(statePlace, []byte(before), []byte(after)) == nil {
			t.Errorf("%q passed", after)
		}
	}
}

func FuzzCodexConfigThatPassesKeepsWhatRuns(f *testing.F) {
	for after := range codexChanges {
		f.Add(after)
	}
	f.Fuzz(func(t *testing.T, after string) {
		if checkCodexConfig(statePlace, []byte(codexSaved), []byte(after)) != nil {
			return
		}
		now, _ := parseTOML([]byte(after))
		if string(now["mcp_servers"]) != `{"a":{"command":"x"}}` || now["notify"] != nil || now["hooks"] != nil {
			t.Fatalf("%q passed", after)
		}
	})
}

func TestCodexHooksThatAreOffStayOff(t *testing.T) {
	const trusted = "[hooks.state.mine]\ntrusted_hash = 'a'\n"
	for _, c := range []struct {
		args, config string
		off          bool
	}{{"", "", false}, {"", "features.hooks = false\n", true}, {"--disable hooks", "", true}, {"--enable hooks", "features.hooks = false\n", false}} {
		args := strings.Join(planOf(t, "codex", newLaunch(t, c.args, map[string]string{".codex/config.toml": c.config + trusted})).Args, " ")
		if strings.Contains(args, `"mine"={"enabled"=false}`) != c.off {
			t.Errorf("%+v: %s", c, args)
		}
	}
}

func TestCodexReadsTheConfigOfTheFolderThatItStartsIn(t *testing.T) {
	l := newLaunch(t, "exec --trust", map[string]string{"project/a/.codex/config.toml": `sandbox_mode = "read-only"`})
	if l.Place.Cwd += "/a/b"; !planOf(t, "codex", l).ReadOnly {
		t.Error("its read-only sandbox went unnoticed")
	}
}
