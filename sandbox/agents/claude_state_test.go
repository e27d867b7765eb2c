package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const savedState = `{"n":1,"mcpServers":{"a":{"command":"x"}},"projects":{"/p":{"allowedTools":["Read"]}}}`

var statePlace = Place{Project: "/p", Key: "/main/.git"}

// stateChanges replace a part of savedState. Each gives the key that Check names
// and what TakeBack leaves of the new part, or nothing if it is harmless.
var stateChanges = []struct{ old, now, key, left string }{
	{`"n":1`, `"n":2,"hooks":{},"env":null`, "", ""},
	{`"n":1`, `"n":1,"tipsHistoryByCommand":{"model":1}`, "", ""},
	{`{"command":"x"}`, ` { "command" : "\u0078" }`, "", ""},
	{`["Read"]`, `["Read"],"hasTrustDialogAccepted":true`, "", ""},
	{`"/p"`, `"/main":{"hasTrustDialogAccepted":true},"/o":{"mcpServers":{},"hasTrustDialogAccepted":false},"/p"`, "", ""},

	{`"x"`, `"y"`, "mcpServers", `"x"`},
	{`"n":1`, `"n":2,"apiKeyHelper":"x"`, "apiKeyHelper", `"n":2`},
	{`"n":1`, `"n":2,"remoteControlAtStartup":true`, "remoteControlAtStartup", `"n":2`},
	{`"n":1`, `"n":1,"env":1e999`, "env", `"n":1`},
	{`"n":1`, `"n":1,"\u0068ooks":{"a":1}`, "hooks", `"n":1`},
	{`["Read"]`, `["Read","Bash"],"cost":3`, "allowedTools for /p", `["Read"],"cost":3`},
	{`["Read"]`, `["Read"],"enableAllProjectMcpServers":[]`, "enableAllProjectMcpServers for /p", `["Read"]`},
	{`"/p"`, `"/p/../o":{"hasTrustDialogAccepted":{}},"/p"`, "hasTrustDialogAccepted for /p/../o", `"/p/../o":{},"/p"`},
	{`"/p"`, `"__proto__":{"/o":{"hasTrustDialogAccepted":true}},"/p"`, "__proto__", `"/p"`},
	{`,"projects":{"/p":{"allowedTools":["Read"]}}`, ``, "allowedTools for /p", `,"projects":{"/p":{"allowedTools":["Read"]}}`},
}

func TestCheckAndTakeBack(t *testing.T) {
	sorted := func(data []byte) string {
		var value map[string]any
		if err := json.Unmarshal(data, &value); err != nil {
			t.Errorf("%s: %v", data, err)
		}
		return fmt.Sprint(value)
	}
	for _, c := range stateChanges {
		after := []byte(strings.Replace(savedState, c.old, c.now, 1))
		objection := checkClaudeState(statePlace, []byte(savedState), after)
		back, err := takeBackClaudeState(statePlace, []byte(savedState), after)
		if c.key == "" {
			if objection != nil || err != nil || !bytes.Equal(back, after) {
				t.Errorf("%s: %v; taken back to %s, %v", after, objection, back, err)
			}
		} else if objection == nil || objection.Error() != "it changes "+c.key || sorted(back) != sorted([]byte(strings.Replace(savedState, c.old, c.left, 1))) {
			t.Errorf("%s: %v; taken back to %s, %v", after, objection, back, err)
		}
	}
	for _, after := range []string{`{"n":`, `[]`, `{"projects":[]}`, `{"projects":{"/o":1}}`} {
		if back, err := takeBackClaudeState(statePlace, []byte(savedState), []byte(after)); err == nil || checkClaudeState(statePlace, nil, []byte(after)) == nil {
			t.Errorf("%s gave %s", after, back)
		}
	}
}

func FuzzWhatIsTakenBackPassesTheCheck(f *testing.F) {
	for _, c := range stateChanges {
		f.Add([]byte(savedState), []byte(strings.Replace(savedState, c.old, c.now, 1)))
	}
	f.Fuzz(func(t *testing.T, before, after []byte) {
		if back, err := takeBackClaudeState(statePlace, before, after); err == nil && checkClaudeState(statePlace, before, back) != nil {
			t.Errorf("%q to %q was taken back to %q", before, after, back)
		}
	})
}

func TestAServerThatIsOffStaysOff(t *testing.T) {
	state := func(list string) []byte { return []byte(`{"projects":{"/p":{"disabledMcpServers":` + list + `}}}`) }
	for list, harmless := range map[string]bool{`["b","a"]`: true, `["b"]`: false, `"a"`: false} {
		if err := checkClaudeState(statePlace, state(`["a"]`), state(list)); (err == nil) != harmless {
			t.Errorf("%s: %v", list, err)
		}
	}
}
