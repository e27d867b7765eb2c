package agents

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"nd7/helper/api"
	"nd7/sandbox/policy"
)

// codexLaunch passes its settings with -c, which outranks every file. Codex heeds
// only those given to the last command, so all, the user's too, go at the end.
func codexLaunch(l Launch) (plan Plan, err error) {
	all, rest := parseCodex(l.Args)
	command := codexCommand(all)
	layers := codexLayers(l.Place, all)
	plan.Env = map[string]string{"CODEX_SQLITE_HOME": codexHome(l.Place) + "/" + codexDatabases}
	if plan.Errand = listed(codexErrands, command) || hasFlag(all, codexErrands); plan.Errand {
		plan.Args = l.Args
		return plan, nil
	}
	var settings, ownHooks []string
	sandbox := codexSandbox(layers)
	for _, a := range all {
		key, value, _ := strings.Cut(a.value, "=")
		switch isSetting, key := listed("-c --config", a.flag), strings.TrimSpace(key); {
		case isSetting && (key == "hooks" || strings.HasPrefix(key, "hooks.")):
			ownHooks = append(ownHooks, a.value)
		case isSetting && listed("sandbox_mode default_permissions", key):
			sandbox = strings.Trim(value, ` "'`)
		case isSetting:
			settings = append(settings, a.value)
		case listed("--enable --disable", a.flag):
			settings = append(settings, fmt.Sprintf("features.%s=%t", a.value, a.flag == "--enable"))
		case listed("-s --sandbox", a.flag):
			sandbox = a.value
		case a.flag == "--approve-for-me": // which also turns its sandbox on
			settings = append(settings, `approvals_reviewer="auto_review"`, `approval_policy="on-request"`)
			sandbox = ""
		case listed("--dangerously-bypass-approvals-and-sandbox --yolo", a.flag):
			sandbox, plan.Args = "", append(plan.Args, a.words...)
		case a.flag == "--no-daemon":
		case listed("--remote --cloud", a.flag):
			plan.Unhooked = "codex " + a.flag + " does its work on another server, outside the sandbox"
			fallthrough
		default:
			plan.Args = append(plan.Args, a.words...)
		}
	}
	plan.ReadOnly = listed("read-only :read-only", sandbox)
	if sandbox != "" && !plan.ReadOnly && !listed("workspace-write :workspace danger-full-access :danger-full-access", sandbox) {
		plan.Notices = append(plan.Notices, fmt.Sprintf("codex's permission profile %.40q cannot run inside nd7's sandbox and is off; 'nd7 deny' sets such limits", sandbox))
	}
	if (command == "" || listed("resume fork", command)) && plan.Unhooked == "" {
		plan.Args = append(plan.Args, "--no-daemon")
	}
	hook := hookCommand(l.ND7, "codex")
	hooks, err := codexHooks(ownHooks, codexHooksKeptOff(layers, settings), hook)
	if err != nil {
		return plan, api.Failf("give codex a TOML value there", "cannot add to your -c hooks: %v", err)
	}
	shells, err := l.divertShells(hook)
	if err != nil {
		return plan, err
	}
	settings = append(settings, "hooks="+hooks, "features.hooks=true", `sandbox_mode="danger-full-access"`,
		"check_for_update_on_startup=false", "sqlite_home="+quoted(plan.Env["CODEX_SQLITE_HOME"]))
	// Its snapshot of a login shell would lose the session's PATH, but a setting outlasts that.
	if l.Path != "" && !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, "shell_environment_policy.set.PATH") }) &&
		!slices.ContainsFunc(layers, func(o object) bool { return o.object("shell_environment_policy").object("set")["PATH"] != nil }) {
		shells["PATH"] = l.Path
	}
	for _, name := range slices.Sorted(maps.Keys(shells)) {
		settings = append(settings, "shell_environment_policy.set."+name+"="+quoted(shells[name]))
	}
	servers := serversUnder("mcp_servers", layers...)
	for _, setting := range append(codexServerVariables(servers, l.Set), settings...) {
		plan.Args = append(plan.Args, "-c", setting)
	}
	plan.Args, plan.Wants = append(plan.Args, rest...), l.Place.wants(servers)
	return plan, nil
}

// codexLayers returns the files of settings that Codex will load, of which a later one wins.
func codexLayers(p Place, all []argument) (layers []object) {
	user := object{}
	if !hasFlag(all, "--ignore-user-config") {
		user = p.settings(codexHome(p) + "/config.toml")
	}
	layers = append(layers, user)
	for _, a := range all {
		if listed("-p --profile", a.flag) {
			layers = append(layers, p.settings(codexHome(p)+"/"+a.value+".config.toml"))
		}
	}
	if !p.hasCodexTrust(user, "trusted") && !hasFlag(all, "--trust") {
		return layers
	}
	var inner []object // one for each folder from the project's top down to where it starts
	for dir := p.Cwd; dir != p.Project && p.Project != "" && policy.Within(dir, p.Project); dir = path.Dir(dir) {
		inner = slices.Insert(inner, 0, p.settings(dir+"/.codex/config.toml"))
	}
	return slices.Concat(layers, []object{p.settings(p.Project + "/.codex/config.toml")}, inner)
}

// codexSandbox returns the mode or the permission profile that the files choose, or "".
func codexSandbox(layers []object) (sandbox string) {
	for _, layer := range layers {
		sandbox = cmp.Or(layer.text("default_permissions"), layer.text("sandbox_mode"), sandbox)
	}
	return sandbox
}

// codexServerVariables has Codex pass the session's proxy and caches on to its MCP
// servers, which get only the variables that are named for them.
func codexServerVariables(servers map[string]server, set []string) (settings []string) {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		// -c cannot spell a key with a dot, nor nd7 keep a variable that is more than a name.
		if s := servers[name]; s.Command != "" && isPlain(name) && !strings.Contains(name, ".") && !slices.Contains(s.EnvVars, "") {
			if names, err := api.Marshal(slices.Concat([]string{}, s.EnvVars, set)); err == nil && len(set) > 0 {
				settings = append(settings, "mcp_servers."+name+".env_vars="+string(names))
			}
		}
	}
	return settings
}
