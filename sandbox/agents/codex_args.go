package agents

import (
	"slices"
	"strings"
)

// Codex's commands, and its flags that take a value. Any other flag is a switch.
const (
	codexTalks   = `exec e review resume fork app-server`
	codexErrands = `agents login logout mcp mcp-server plugin remote-control completion update doctor sandbox debug queue archive delete
		migrate-rollouts migrate-nfs-db unarchive exec-server features help apply cloud -h --help -V --version`
	codexValued = `-c --config --enable --disable --remote --remote-auth-token-env --env -i --image -m --model --local-provider
		-p --profile -s --sandbox -C --cd --add-dir -a --ask-for-approval --thread-source --cyber-access-program
		--output-schema --color -o --output-last-message --base --commit --title --listen`
)

// An argument is a flag with its value, a command, or with neither a prompt or the like.
type argument struct {
	flag, value string
	command     bool
	words       []string
}

// hasFlag reports whether any flag of a list is given.
func hasFlag(all []argument, list string) bool {
	return slices.ContainsFunc(all, func(a argument) bool { return listed(list, a.flag) })
}

// parseCodex returns the arguments up to any --, and the rest.
func parseCodex(args []string) (all []argument, rest []string) {
	commands := codexTalks + " " + codexErrands
	for len(args) > 0 && args[0] != "--" {
		var a argument
		n, word := 1, args[0]
		switch flag, value, joined := strings.Cut(word, "="); {
		case !isFlag(word):
			a.value, a.command = word, listed(commands, word)
			if commands = ""; a.command && listed("exec e", word) {
				commands = "resume fork review help"
			}
		case word[1] != '-' && len(word) > 2:
			a.flag, a.value = word[:2], strings.TrimPrefix(word[2:], "=")
		case joined || !listed(codexValued, flag) || len(args) == 1:
			a.flag, a.value = flag, value
		default:
			a.flag, a.value, n = flag, args[1], 2
			for listed("-i --image", flag) && n < len(args) && !isFlag(args[n]) {
				n++
			}
		}
		a.words, args = args[:n], args[n:]
		all = append(all, a)
	}
	return all, args
}

// codexCommand returns the first command, or "" for the terminal interface.
func codexCommand(all []argument) string {
	if i := slices.IndexFunc(all, func(a argument) bool { return a.command }); i >= 0 {
		return all[i].value
	}
	return ""
}

func codexResume(args []string, agentSession string) []string {
	all, _ := parseCodex(args)
	command := codexCommand(all)
	if listed(codexErrands+" review app-server", command) || slices.ContainsFunc(all, func(a argument) bool { return a.command && a.value == "review" }) {
		return args // there is no conversation to go on with
	}
	var resumed []string
	headless := listed("exec e", command)
	for _, a := range all {
		if headless && a.command && a.value == command || a.flag != "" && !listed("-i --image --last --all --include-non-interactive --worktree", a.flag) {
			resumed = append(resumed, a.words...)
		}
	}
	if !isUUID(agentSession) {
		agentSession = "--last"
	}
	if !headless {
		return append([]string{"resume", agentSession}, resumed...)
	}
	return append(resumed, "resume", agentSession, goOn) // exec resume does not take all of exec's flags after it
}
