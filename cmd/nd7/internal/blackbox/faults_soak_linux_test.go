package blackbox

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// A footprint is what a process holds.
type footprint struct{ descriptors, threads, kilobytes int }

// The broker holds from none to four of these open as a cache, and a footprint leaves that many out.
var callersEntry = regexp.MustCompile(`^/proc/\d+/(cwd|fd)\b`)

func (b *box) footprint(pid int) footprint {
	b.Helper()
	status := b.read(fmt.Sprintf("/proc/%d/status", pid))
	field := func(name string) (n int) {
		_, rest, _ := strings.Cut(status, "\n"+name+":")
		_, err := fmt.Sscan(rest, &n)
		b.check(err)
		return n
	}
	open, cached := b.descriptors(pid), 0
	for _, fd := range open {
		if target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd)); callersEntry.MatchString(target) {
			cached++
		}
	}
	return footprint{len(open) - min(cached, 4), field("Threads"), field("RssAnon")}
}

// least leaves out what a process held only for a moment.
func least(samples []footprint) footprint {
	low := samples[0]
	for _, f := range samples {
		low = footprint{min(low.descriptors, f.descriptors), min(low.threads, f.threads), min(low.kilobytes, f.kilobytes)}
	}
	return low
}

// TestFaultsSoak repeats a little of all that a day brings, and compares the
// last quarter of its rounds with the second.
func TestFaultsSoak(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("--host " + site.host)
	watcher := b.spawn("exec nd7 requests --watch --json >/dev/null")
	pids := map[string]int{"the helper": b.helperPID(), "the supervisor": s.run.cmd.Process.Pid}
	rounds, pace := sized(24, 600), time.Duration(sized(0, 3000))*time.Millisecond
	samples := map[string][]footprint{}
	began := time.Now()
	for i := range rounds {
		time.Sleep(time.Until(began.Add(time.Duration(i) * pace)))
		call := fmt.Sprintf(`,"tool_name":"Bash","tool_input":{"command":"make %[1]d"},"tool_use_id":"t%[1]d"`, i)
		s.ok(strings.Join([]string{
			hook("PreToolUse", call), fmt.Sprintf("mkdir d%[1]d; echo x >d%[1]d/file; rm -rf d%[2]d", i, i-1), site.fetch("/"),
			fmt.Sprintf("echo x >~/outside/%d || true", i), hook("PostToolUse", call), hook("Stop", ""),
		}, "\n"))
		b.sh(fmt.Sprintf("nd7 allow ~/outside --session %[1]s; nd7 deny ~/outside --session %[1]s\n", s.id) + hook("Stop", ""))
		if i%4 == 0 {
			b.sh(inside("", "true"))
		}
		for name, pid := range pids {
			samples[name] = append(samples[name], b.footprint(pid))
		}
	}
	for name, all := range samples {
		quarters := slices.Collect(slices.Chunk(all, rounds/4))
		early, late := least(quarters[1]), least(quarters[3])
		t.Logf("%s, by quarters: %+v %+v %+v %+v", name, least(quarters[0]), early, least(quarters[2]), late)
		// A heap swings by megabytes between collections, and threads are kept once made.
		if late.descriptors > early.descriptors+3 || late.threads > early.threads+6 || late.kilobytes > early.kilobytes+4<<10 {
			t.Errorf("%s grew from %+v to %+v", name, early, late)
		}
	}
	if !watcher.running() {
		t.Errorf("the watcher ended: %v", watcher.wait())
	}
	s.end()
	b.awaitSealed(s.id, "exit")
	b.equal(fmt.Sprint(len(b.frames(s.id, "tool_result")), b.frames(s.id, "gap")), fmt.Sprint(rounds, " []"))
}
