package agents

import (
	"slices"
	"strings"
)

// Gemini CLI's flags, by the arguments that they take. Any other flag takes the
// next argument unless that is a flag too.
const (
	geminiSwitches = `-d --debug --skip-trust -s --sandbox -y --yolo --acp --experimental-acp --screen-reader --raw-output --accept-raw-output-risk`
	geminiErrands  = `mcp extensions extension skills skill hooks hook gemma models
		-h --help -v --version -l --list-extensions --list-models --list-sessions --delete-session`
	// These choose the conversation, or send it a prompt.
	geminiChoosers = `-r --resume --session-id --session-file -w --worktree -p --prompt -i --prompt-interactive`
)

// parseGemini returns the arguments up to any --.
func parseGemini(args []string) (all []argument) {
	for first := true; len(args) > 0 && args[0] != "--"; {
		flag, _, joined := strings.Cut(args[0], "=")
		a, n := argument{flag: flag}, 1
		switch {
		case !isFlag(args[0]):
			a, first = argument{value: args[0], command: first}, false
		case len(flag) > 2 && flag[1] != '-': // -yp is -y -p
			args = slices.Concat([]string{flag[:2], "-" + args[0][2:]}, args[1:])
			continue
		case !joined && !listed(geminiSwitches, flag) && len(args) > 1 && !isFlag(args[1]):
			n = 2
		}
		a.words, args = args[:n], args[n:]
		all = append(all, a)
	}
	return all
}

// withoutGeminiSandbox drops the flag that would outrank GEMINI_SANDBOX.
func withoutGeminiSandbox(args []string) (kept []string) {
	all, flagged := parseGemini(args), false
	for i, a := range all {
		if listed("-s --sandbox", a.flag) {
			flagged = true
		} else if i == 0 || !listed("-s --sandbox", all[i-1].flag) || !listed("true false", a.value) {
			kept = append(kept, a.words...)
		}
	}
	if !flagged {
		return args
	} else if end := slices.Index(args, "--"); end >= 0 {
		return append(kept, args[end:]...)
	}
	return kept
}

// withGeminiExtension adds one to the only extensions that are to load, if the arguments choose those.
func withGeminiExtension(args []string, name string) []string {
	if !hasFlag(parseGemini(args), "-e --extensions") {
		return args
	}
	return append([]string{"--extensions=" + name}, args...) // beside which "none" still matches none
}

func isGeminiErrand(args []string) bool {
	return slices.ContainsFunc(parseGemini(args), func(a argument) bool {
		return listed(geminiErrands, a.flag) || a.command && listed(geminiErrands, a.value)
	})
}

func geminiResume(args []string, agentSession string) []string {
	if isGeminiErrand(args) {
		return args
	}
	if !isUUID(agentSession) {
		agentSession = "latest"
	}
	resumed := []string{"--resume", agentSession}
	for _, a := range parseGemini(args) {
		if listed("-p --prompt", a.flag) { // which does not start without a prompt
			resumed = append(resumed, "--prompt", goOn)
		} else if a.flag != "" && !listed(geminiChoosers, a.flag) {
			resumed = append(resumed, a.words...)
		}
	}
	return resumed
}
