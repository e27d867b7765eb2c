package blackbox

import (
	"fmt"
	"strings"
	"testing"
)

const toolCall = `,"tool_name":"Bash","tool_input":{"command":"make"},"tool_use_id":"t1"`

func TestRecordAlone(t *testing.T) {
	b := newBox(t)
	for event, kind := range map[string]string{
		"SessionStart": "session_start", "UserPromptSubmit": "prompt", "PreToolUse": "tool_call", "PostToolUse": "tool_result",
		"Stop": "turn_end", "SessionEnd": "session_end", "NotYetInvented": "hook",
	} {
		r := b.exits(0, b.try(hook(event, toolCall)))
		b.equal(r.stdout+r.stderr, "")
		if got := b.frames("hooked", kind); len(got) != 1 || !strings.HasPrefix(got[0].Source, "intent:") || got[0].Body.ToolName != "Bash" {
			t.Errorf("%s gave %+v", event, got)
		}
	}
	b.contains(b.sh("nd7 verify hooked; nd7 sessions"), "unconfined")
}

// notRecorded checks that the hook said why in one line, and did not block the agent.
func (b *box) notRecorded(r result) {
	b.Helper()
	if r.status != 0 || r.stdout != "" || !strings.HasPrefix(r.stderr, "nd7: ") || strings.Count(r.stderr, "\n") != 1 || strings.Contains(r.stderr, "\x1b") {
		b.Errorf("want one line on stderr and status 0: %v", r)
	}
}

func malformedPayloads() []string {
	return []string{"", "nope", "[]", "null", "{}", `{"session_id":"a"`, `{"session_id":"a"} and more`, "\xff\x00\x1b[2J", strings.Repeat(`{"a":`, 20000)}
}

func TestRecordBadPayloads(t *testing.T) {
	b := newBox(t)
	payloads := malformedPayloads()
	for _, id := range []string{
		`""`, `7`, `"."`, `".."`, `"../../../../outside/made"`, `"` + b.path("~/outside/made") + `"`, `"a/b"`, `"a\u0000b"`, `"a\nb"`, `"\u001b[2J"`,
		`"-rf"`, `"` + strings.Repeat("a", 300) + `"`, `"nd7-forged"`, `"ND7-forged"`,
	} {
		payloads = append(payloads, `{"hook_event_name":"Stop","session_id":`+id+`}`)
	}
	for _, payload := range payloads {
		b.write("payload", payload)
		b.notRecorded(b.try(fmt.Sprintf("nd7 record <payload # %.80q", payload)))
	}
	b.equal(b.sh("nd7 sessions --json; ls ~/outside"), "[]\nfile")
}

func TestRecordCannotJoinARun(t *testing.T) {
	s := newBox(t).start("")
	s.notRecorded(s.try(strings.Replace(hook("UserPromptSubmit", ""), "hooked", s.id, 1)))
	s.equal(fmt.Sprint(s.frames(s.id, "prompt")), "[]")
}

func TestRecordTooLargeAPayloadIsAGap(t *testing.T) {
	b := newBox(t)
	b.sh(`{ printf '{"session_id":"hooked","hook_event_name":"UserPromptSubmit","prompt":"'; head -c 67108864 /dev/zero | tr '\0' a; printf '"}'; } | nd7 record`)
	if got := b.frames("hooked", "gap"); len(got) != 1 || got[0].Body.Bytes <= 64<<20 {
		t.Errorf("want one gap of over 64 MiB: %.40v", got)
	}
}

func TestRecordLargestPayload(t *testing.T) {
	long(t)
	b := newBox(t)
	const limit, head, tail = 64 << 20, `{"session_id":"hooked","hook_event_name":"UserPromptSubmit","prompt":"`, `"}`
	prompt := strings.Repeat("a", limit-len(head)-len(tail))
	b.write("largest", head+prompt+tail)
	b.write("larger", head+prompt+"a"+tail)
	b.sh("nd7 record <largest; nd7 record <larger; nd7 verify hooked")
	got := lines[frame](b, b.read("~/.local/state/nd7/sessions/hooked/events.ndjson"))
	if len(got) != 2 || got[0].Body.Prompt != prompt || got[1].Kind != "gap" || got[1].Body.Bytes != limit+1 {
		t.Errorf("want the whole prompt, then a gap of %d bytes: %.40v", limit+1, got)
	}
}

func TestRecordFortyAtOnce(t *testing.T) {
	b := newBox(t)
	var script strings.Builder
	for i := range 40 {
		script.WriteString(hook("UserPromptSubmit", fmt.Sprintf(`,"prompt":"%d"`, i)) + " &\n")
	}
	b.equal(b.sh("exec 2>&1\n"+script.String()+"wait"), "")
	frames, distinct := b.frames("hooked", "prompt"), map[string]bool{}
	for _, f := range frames {
		distinct[f.Body.Prompt] = true
	}
	b.equal(fmt.Sprint(len(frames), len(distinct)), "40 40")
	b.sh("nd7 verify hooked")
}

func TestRecordInsideIsAClaim(t *testing.T) {
	s := newBox(t).start("")
	for _, payload := range malformedPayloads() {
		s.write("payload", payload)
		s.notRecorded(s.attempt("nd7 record <payload"))
	}
	s.ok(hook("SessionEnd", `,"source":"control:nd7","reason":"exit"`))
	s.ok(hook("Grant", `,"source":"control:user","kind":"grant","rule":{"effect":"allow","kind":"write","target":"/"}`))
	s.attempt(hook("Stop", "") + " --agent control:nd7")
	for _, kind := range []string{"session_end", "hook", "turn_end"} {
		for _, f := range s.frames(s.id, kind) {
			if !strings.HasPrefix(f.Source, "intent:") {
				t.Errorf("a %s from inside has the source %s", kind, f.Source)
			}
		}
	}
	s.equal(fmt.Sprint(len(s.frames(s.id, "hook")), len(s.frames(s.id, "grant"))), "1 0")
	s.omits(s.listing(s.id).State, "ended")
	s.refused("echo x >~/outside/a")
	s.sh("nd7 allow ~/outside")

	s.end()
	if ends := s.frames(s.id, "session_end"); len(ends) != 2 || strings.HasPrefix(ends[1].Source, "intent:") {
		t.Errorf("want the claimed end and then the real one: %+v", ends)
	}
	s.equal(s.sh("ls ~/.local/state/nd7/sessions"), s.id)
}

func TestRecordOfARunShowsTampering(t *testing.T) {
	b := newBox(t)
	b.exits(3, b.try(inside("", "exit 3")))
	b.sh("nd7 helper stop; nd7 verify last; cp -R ~/.local/state/nd7/sessions/* whole")
	for _, edit := range []string{"s/exit 3/exit 0/", "2d", "$d", "1{h;d;};2G"} {
		b.sh("sed " + quote(edit) + " whole/events.ndjson >edited; cp edited ~/.local/state/nd7/sessions/*/events.ndjson")
		b.exits(1, b.try("nd7 verify last # after "+edit))
	}
}

func TestRecordExec(t *testing.T) {
	b := newBox(t)
	r := b.exits(125, b.try("ND7_SESSION=nd7-none nd7-exec -c 'touch ran'"))
	b.contains(r.stderr, "nd7: ", "hint: ")
	b.exits(2, b.try("nd7-exec touch ran"))
	b.equal(b.tree("ran"), "absent")

	// The environment, folder and streams pass to the shell, but choose no session.
	b.write("sub/job", `echo in | ND7_SESSION=nd7-other WORD=kept nd7-exec -c 'cat; echo "$WORD ${PWD##*/} ${BASH_VERSION:+bash}"; exit 9'`)
	b.equal(b.exits(9, b.try("nd7 run -- sh -c 'cd sub; sh job'")).text(), "in\nkept sub bash")
	if got := b.frames("last", "command"); len(got) != 1 || !strings.Contains(string(got[0].Body.Command), "exit 9") {
		t.Errorf("want the command in the record: %+v", got)
	}
}
