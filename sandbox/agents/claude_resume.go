package agents

import (
	"slices"
	"strings"
)

// Claude Code's flags, by the arguments that they take. Any other flag takes
// the next argument unless that is a flag too.
const (
	claudeSwitches = `-c --continue --fork-session -p --print -h --help -v --version --verbose --bare --safe-mode --restricted
		--dangerously-skip-permissions --allow-dangerously-skip-permissions --allow-account-switch --ax-screen-reader
		--bg --background --brief --chrome --no-chrome --desktop --ide --tmux --disable-slash-commands --strict-mcp-config
		--exclude-dynamic-system-prompt-sections --forward-subagent-text --include-hook-events --include-partial-messages
		--no-session-persistence --replay-user-messages`
	// The value of these is free text, which may begin with a dash.
	claudeTexts = `-n --name --system-prompt --append-system-prompt`
	claudeLists = `--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --betas --file --mcp-config`
	// These choose the conversation.
	claudeChoosers = `-c --continue -r --resume --session-id --fork-session --from-pr --teleport`
)

const goOn = "The user restarted you so that the sandbox's new rules apply. Go on with the task."

func listed(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

func claudeResume(args []string, agentSession string) []string {
	resumed := []string{"--continue"}
	if isUUID(agentSession) {
		resumed = []string{"--resume", agentSession}
	}
	for len(args) > 0 && args[0] != "--" {
		var flag string
		var words []string
		flag, words, args = nextClaudeFlag(args)
		if fresh := len(words) == 1 && listed("-w --worktree", words[0]); flag != "" && !listed(claudeChoosers, flag) && !fresh { // with no name, it makes another
			resumed = append(resumed, words...)
		}
	}
	if slices.Contains(resumed, "-p") || slices.Contains(resumed, "--print") { // which does not start without a prompt
		resumed = append(resumed, "--", goOn)
	}
	return resumed
}

// nextClaudeFlag splits off the first flag and the words that make it up. The
// flag is "" if the first word is a prompt.
func nextClaudeFlag(args []string) (flag string, words, rest []string) {
	flag, _, joined := strings.Cut(args[0], "=")
	n := 1
	switch {
	case !isFlag(args[0]):
		flag = ""
	case args[0][1] != '-' && len(args[0]) > 2: // -pc is -p -c, and -rID is -r ID
		if flag = args[0][:2]; listed(claudeSwitches, flag) {
			return flag, []string{flag}, slices.Concat([]string{"-" + args[0][2:]}, args[1:])
		}
	case joined, listed(claudeSwitches, flag), len(args) == 1:
	case listed(claudeLists, flag):
		for n = 2; n < len(args) && !isFlag(args[n]); {
			n++
		}
	case listed(claudeTexts, flag), !isFlag(args[1]):
		n = 2
	}
	return flag, args[:n], args[n:]
}

// isUUID checks an id that the agent gave, which could otherwise be a flag or a file's name.
func isUUID(id string) bool {
	parts := strings.Split(id, "-")
	return slices.EqualFunc(parts, []int{8, 4, 4, 4, 12}, func(part string, length int) bool {
		return len(part) == length && strings.Trim(part, "0123456789abcdefABCDEF") == ""
	})
}
