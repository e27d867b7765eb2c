package blackbox

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// A step is one tool call that the model makes.
type step struct {
	tool  string
	input map[string]string
}

func bash(command string) step { return step{"Bash", map[string]string{"command": command}} }

// finished is what the model says when it has no step left.
const finished = "Nothing-remains"

// A model serves enough of the Messages API to lead Claude Code through a list of steps.
type model struct {
	port string

	mu     sync.Mutex // guards the rest
	steps  []step
	played int
	latest string // the last request of the main conversation
}

func (b *box) newModel() *model {
	m := &model{}
	server := httptest.NewServer(m)
	b.Cleanup(server.Close)
	m.port = portOf(server.Listener.Addr())
	return m
}

func (m *model) plan(steps ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps = steps
}

// told returns the conversation as the model last saw it, in JSON.
func (m *model) told() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest
}

func (m *model) next(conversation string) (s step, number int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.latest = conversation; len(m.steps) > 0 {
		s, m.steps = m.steps[0], m.steps[1:]
	}
	m.played++
	return s, m.played
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Model    string
		Tools    []struct{ Name string }
		Messages json.RawMessage
	}
	if r.URL.Path != "/v1/messages" || json.NewDecoder(r.Body).Decode(&asked) != nil {
		http.NotFound(w, r)
		return
	}
	var s step
	var number int
	if len(asked.Tools) > 0 { // one with none is a side errand, such as finding a title
		s, number = m.next(string(asked.Messages))
	}
	block, delta, reason := `"type":"text","text":""`, `"type":"text_delta","text":"`+finished+`"`, "end_turn"
	if s.tool != "" {
		input, _ := json.Marshal(s.input) // strings always marshal
		quoted, _ := json.Marshal(string(input))
		block = fmt.Sprintf(`"type":"tool_use","id":"toolu_%d","name":%q,"input":{}`, number, s.tool)
		delta, reason = `"type":"input_json_delta","partial_json":`+string(quoted), "tool_use"
	}
	var stream strings.Builder
	for _, event := range [][2]string{
		{"message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],"usage":{"input_tokens":9,"output_tokens":0}}`, number, asked.Model)},
		{"content_block_start", `,"index":0,"content_block":{` + block + `}`},
		{"content_block_delta", `,"index":0,"delta":{` + delta + `}`},
		{"content_block_stop", `,"index":0`},
		{"message_delta", `,"delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":9}`},
		{"message_stop", ""},
	} {
		fmt.Fprintf(&stream, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, stream.String())
}
