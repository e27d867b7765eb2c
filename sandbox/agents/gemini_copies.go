package agents

import (
	"fmt"
	"strings"

	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// geminiHarmless are the settings that Gemini CLI saves as it goes, and that start no program.
const geminiHarmless = `model ui output privacy ide.hasSeenNudge security.auth.selectedType general.vimMode general.enableNotifications
	general.notificationMethod general.enableAutoUpdate general.enableAutoUpdateNotification general.previewFeatures`

// maxChanges bounds the time that one save takes, since each change reads the file again.
const maxChanges = 200

// geminiCopies lists what Gemini CLI may save in dir that belongs in own.
func geminiCopies(p Place, dir, own string) []Copy {
	copies := []Copy{
		{File: dir + "/settings.json", Original: own + "/settings.json", Carry: carrySettings(func(c change, _ object) bool { return c.under(geminiHarmless) })},
		{File: dir + "/trustedFolders.json", Original: own + "/trustedFolders.json", Carry: carrySettings(p.isGeminiTrust)},
	}
	for name := range strings.FieldsSeq(geminiState + " GEMINI.md keybindings.json mcp-server-enablement.json policies/auto-saved.toml acknowledgments/agents.json") {
		copies = append(copies, Copy{File: dir + "/" + name, Original: own + "/" + name, Carry: carryWhole, Login: listed(geminiLogins, name)})
	}
	return copies
}

// isGeminiTrust reports whether c is an answer about this project that overrules no distrust of the user's.
func (p Place) isGeminiTrust(c change, folders object) bool {
	if len(c.keys) != 1 {
		return false
	}
	if string(c.value) == `"DO_NOT_TRUST"` {
		return p.holds(c.keys[0])
	}
	for dir := range folders {
		if folders.text(dir) == "DO_NOT_TRUST" && policy.Within(c.keys[0], realpath.Of(dir)) {
			return false
		}
	}
	return string(c.value) == `"TRUST_FOLDER"` && p.isTop(c.keys[0])
}

func carryWhole(original, _, after []byte, granted bool) ([]byte, string, error) {
	if !granted {
		return original, "its content", nil
	}
	return after, "", nil
}

// carrySettings makes the copy's changes in the original one by one, so that its
// comments stay, and so does what the user has changed meanwhile.
func carrySettings(harmless func(c change, original object) bool) func(original, before, after []byte, granted bool) ([]byte, string, error) {
	return func(original, before, after []byte, granted bool) (next []byte, refused string, err error) {
		present, err := parseSettings(original)
		if err != nil {
			return nil, "", fmt.Errorf("it cannot be read: %w", err)
		}
		old, _ := parseSettings(before) // which nd7 wrote, or has read before
		now, err := parseSettings(after)
		if err != nil {
			return nil, "", fmt.Errorf("the new content cannot be read: %w", err)
		}
		all := changes(old, now)
		if next = original; len(all) > maxChanges {
			return nil, "", fmt.Errorf("it changes more than %d settings at once", maxChanges)
		}
		for _, c := range all {
			switch {
			case c.keys[0] == "hooks": // the copy's lists have this run's own in them
				return nil, "", fmt.Errorf("it changes %s, which only you can, outside the session", c)
			case granted || harmless(c, present):
				if next, err = c.apply(next); err != nil {
					return nil, "", err
				}
			case refused == "":
				refused = c.String()
			}
		}
		return next, refused, nil
	}
}
