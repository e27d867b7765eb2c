package agents

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"nd7/helper/api"
)

// codexTrust is what bears on hooks in Codex's config.toml.
type codexTrust struct {
	Features struct{ Hooks *bool }
	Hooks    struct {
		State map[string]struct {
			Enabled *bool
			Hash    string `toml:"trusted_hash"`
		}
	}
}

func parseTrust(text string) (trust codexTrust, err error) {
	err = decodeTOML([]byte(text), &trust)
	return trust, err
}

// planTrust brings config.toml in line with a hooks.json that goes from old to now.
// Codex skips a hook unless the config has its hash under its place in that file,
// so the entries of the user's own hooks must follow them when they move up.
// It also reports whether the config switches hooks off.
func planTrust(hooksFile string, old, now []placedHook) (edit Edit, off bool, err error) {
	if edit, err = readForEdit(filepath.Dir(hooksFile) + "/config.toml"); err != nil {
		return edit, false, err
	}
	text := strings.TrimPrefix(string(edit.Before), "\ufeff")
	bom := string(edit.Before[:len(edit.Before)-len(text)])
	trust, err := parseTrust(text)
	if err != nil {
		return edit, false, unparsable(edit.File, err)
	}
	moves, added := trust.changes(hooksFile, old, now)
	if text = moveEntries(text, moves); added != "" {
		if text == "" {
			added = added[1:]
		} else if !strings.HasSuffix(text, "\n") {
			added = "\n" + strings.TrimSuffix(added, "\n") // it ends as it did, and will again once this has gone
		}
		if strings.HasSuffix(text[:strings.LastIndexByte(text, '\n')+1], "\r\n") { // as its last line, whose end will be one of these
			added = strings.ReplaceAll(added, "\n", "\r\n")
		}
		text += added
	}
	if _, err := parseTrust(text); err != nil {
		return edit, false, api.Failf("write hooks and hooks.state as [tables], not in braces; nd7 has not changed the file",
			"cannot add to hooks.state in %s: %v", edit.File, err)
	}
	edit.After = []byte(bom + text)
	return edit, trust.Features.Hooks != nil && !*trust.Features.Hooks, nil
}

// changes returns the keys of hooks.state that get another name, or "" to go, and the tables to add.
func (t codexTrust) changes(file string, old, now []placedHook) (moves map[string]string, added string) {
	key := func(h placedHook) string {
		return strings.TrimSuffix(codexHookKey(file, h.event, h.group), "0") + fmt.Sprint(h.index)
	}
	moves = map[string]string{}
	theirs := slices.DeleteFunc(slices.Clone(now), isOurs)
	for _, h := range old {
		if h.ours {
			moves[key(h)] = ""
			continue
		}
		if to := key(theirs[0]); to != key(h) {
			moves[key(h)] = to
		}
		theirs = theirs[1:]
	}
	for _, h := range now {
		if !h.ours {
			continue
		}
		state, hash := t.Hooks.State[key(h)], codexTrustHash(h.event, h.command)
		if state.Hash == hash && (state.Enabled == nil || *state.Enabled) {
			delete(moves, key(h))
			continue
		}
		if _, moving := moves[key(h)]; !moving {
			moves[key(h)] = "" // left by a hook that has gone
		}
		added += fmt.Sprintf("\n[hooks.state.%s]\ntrusted_hash = %s\n", quoted(key(h)), quoted(hash))
	}
	return moves, added
}

// moveEntries renames or drops the lines of entries under hooks.state. Comment lines stay.
func moveEntries(text string, moves map[string]string) string {
	var p unstable.Parser
	var out strings.Builder
	var table []string
	done := 0
	for p.Reset([]byte(text)); p.NextExpression(); {
		node, path := p.Expression(), slices.Clone(table)
		if node.Kind != unstable.KeyValue {
			path = nil
		}
		var name, last unstable.Range
		for parts := node.Key(); parts.Next(); {
			if path, last = append(path, string(parts.Node().Data)), parts.Node().Raw; len(path) == 3 {
				name = last
			}
		}
		if node.Kind != unstable.KeyValue {
			table = path
		} else {
			last = node.Raw
		}
		if len(path) < 3 || path[0] != "hooks" || path[1] != "state" {
			continue
		}
		switch to, moved := moves[path[2]]; {
		case moved && to == "":
			// A line goes with the line's end before it, and a table with its blank line too.
			from := lineEndBefore(text, int(last.Offset))
			if blank := lineEndBefore(text, from); node.Kind != unstable.KeyValue && strings.TrimSpace(text[blank:from]) == "" {
				from = blank
			}
			out.WriteString(text[done:max(done, from)])
			done = int(last.Offset + last.Length)
			done += strings.IndexAny(text[done:]+"\n", "\r\n")
		case moved && name.Length > 0:
			out.WriteString(text[done:name.Offset] + quoted(to))
			done = int(name.Offset + name.Length)
		}
	}
	if out.WriteString(text[done:]); strings.IndexAny(text, "\r\n") != 0 { // a first line had no line's end to take along
		return strings.TrimLeft(out.String(), "\r\n")
	}
	return out.String()
}

// lineEndBefore returns where the last line's end before offset begins, or 0.
func lineEndBefore(text string, offset int) int {
	return len(strings.TrimSuffix(text[:max(0, strings.LastIndexByte(text[:offset], '\n'))], "\r"))
}
