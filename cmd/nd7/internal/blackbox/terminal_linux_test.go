package blackbox

import "testing"

// On macOS, ending the tree is best effort.
func TestTerminalNothingOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for reason, end := range map[string]func(session){
		"exit":        func(s session) { s.end() },
		"stopped":     func(s session) { s.sh("nd7 stop " + s.id) },
		"interrupted": func(s session) { s.check(s.run.cmd.Process.Kill()) },
	} {
		t.Run(reason, func(t *testing.T) {
			s := newBox(t).start("")
			s.ok(`trap '' TERM HUP INT; setsid probe linger lock >/dev/null 2>&1 &`)
			s.eventually("the daemon", func() bool { return s.lingers("lock") })
			end(s)
			if s.run.wait(); reason == "interrupted" {
				s.eventually("the daemon's end", func() bool { return !s.lingers("lock") })
				s.eventually("the session's end", func() bool { return s.listing(s.id).State == "ended" })
			} else if s.lingers("lock") {
				t.Error("the daemon outlived nd7 run")
			}
			s.equal(s.listing(s.id).End.Reason, reason)
		})
	}
}
