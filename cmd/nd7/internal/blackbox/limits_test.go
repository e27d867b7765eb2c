package blackbox

import (
	"os"
	"strings"
	"testing"
)

// limitsMet returns the limit that each of a session's limit frames names.
func (b *box) limitsMet(session string) (limits []string) {
	b.Helper()
	type limitFrame struct {
		Source, Kind string
		Body         struct{ Limit string }
	}
	for _, f := range shown[limitFrame](b, session) {
		if f.Kind == "limit" && f.Source == "control:nd7" {
			limits = append(limits, f.Body.Limit)
		}
	}
	return limits
}

// endedBy checks the record of the last session, which a limit has ended.
func (b *box) endedBy(limit string) {
	b.Helper()
	b.contains(strings.Join(b.limitsMet("last"), " "), limit)
	b.equal(b.frames("last", "session_end")[0].Body.Reason, limit)
	b.contains(b.sh("nd7 verify last"), "intact", "ended", "signed")
}

// grab starts a greedy probe, and returns once it has what it wanted.
func (s session) grab(name, args string) (release func() result) {
	s.Helper()
	ended := s.begin("probe " + name + " held " + args)
	s.eventually("probe "+name, func() bool { _, err := os.Stat(s.path("held")); return err == nil })
	return func() result {
		s.check(os.Remove(s.path("held")))
		return ended()
	}
}

func TestLimitsBadValuesAreUsageErrors(t *testing.T) {
	b := newBox(t)
	for flag, values := range map[string]string{
		"max-memory":    "0 -1G 512 5GX lots 9999999999T ''",
		"max-processes": "0 -1 1.5 10k 99999999999999999999 ''",
		"timeout":       "0 0s -1s 5 5x 99999999999h ''",
	} {
		for value := range strings.FieldsSeq(values) {
			b.contains(b.exits(2, b.try("nd7 run --"+flag+"="+value+" touch ran")).stderr, "--"+flag, "hint: ")
		}
	}
	b.sh("test ! -e ran")
}

func TestLimitsTimeoutEndsTheTree(t *testing.T) {
	b := newBox(t)
	b.exits(7, b.try("nd7 run --timeout 1h -- sh -c 'exit 7'"))
	b.equal(strings.Join(b.limitsMet("last"), " "), "")

	// It outlasts SIGTERM, and would exit 0.
	r := b.exits(124, b.try(`nd7 run --timeout 300ms -- bash -c 'trap "" TERM; probe linger lock & while :; do sleep 100; done'`))
	b.contains(r.stderr, "--timeout of 300ms")
	b.endedBy("timeout")
	if b.lingers("lock") {
		t.Error("a process outlived the session")
	}
}

func TestLimitsMemoryKillsTheLargest(t *testing.T) {
	b := newBox(t)
	s := b.start("--max-memory 100M")
	release := s.grab("hog", "55")
	// Each would fit alone.
	second := s.begin("exec probe hog second 42")
	s.run.await(&s.run.stderr, "--max-memory of 100 MiB")
	b.exits(137, release())
	b.eventually("the smaller one", func() bool { return os.Remove(b.path("second")) == nil })
	b.exits(0, second())
	b.equal(strings.Join(b.limitsMet(s.id), " "), "max-memory")
	b.contains(s.ok(hook("PostToolUse", `,"tool_name":"Bash","tool_use_id":"a","tool_input":{}`)), "killed its largest process")

	b.exits(137, b.try("nd7 run --max-memory 30M -- probe hog alone 60"))
	b.endedBy("max-memory")
}

func TestLimitsDoctorNamesThem(t *testing.T) {
	b := newBox(t)
	b.contains(b.sh("nd7 doctor"), "--max-memory is enforced by", "--max-processes ", "--timeout is enforced by")
}
