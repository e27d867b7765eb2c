//go:build linux

package linux

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"nd7/sandbox/internal/backend"
)

// fresh is how long what was read of a thread is believed. Its id cannot come round
// to another thread that soon.
const fresh = 20 * time.Millisecond

// threads reads what the broker needs to know of the session's threads.
type threads struct {
	initPID int
	own     []string // backend.Spec.Processes

	mu      sync.Mutex // guards the rest
	umasks  map[int]int
	since   time.Time
	changed time.Time // when a thread last called umask
	last    struct {
		tid int
		via string
		at  time.Time
	}
}

func (t *threads) umask(tid int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.umasks == nil || now.Sub(t.since) > fresh {
		t.umasks, t.since = map[int]int{}, now
	}
	if umask, ok := t.umasks[tid]; ok {
		return umask
	}
	umask, err := strconv.ParseUint(status(tid, "Umask"), 8, 12)
	if err != nil {
		return 0o077
	}
	// A umask call is trapped before it takes effect, so one may be on its way.
	if now.Sub(t.changed) > fresh {
		t.umasks[tid] = int(umask)
	}
	return int(umask)
}

func (t *threads) umaskChanging() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.umasks, t.changed = nil, time.Now()
}

// via names the command that a thread works for: of the processes between the
// session's program and the thread, the first that is not a shell.
func (t *threads) via(tid int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A flood of denials comes from one thread, and must not cost a walk each.
	if now := time.Now(); t.last.tid != tid || now.Sub(t.last.at) > fresh {
		t.last.tid, t.last.via, t.last.at = tid, t.findVia(tid), now
	}
	return t.last.via
}

func (t *threads) findVia(tid int) string {
	var names []string
	pid, _ := strconv.Atoi(status(tid, "Tgid"))
	for pid != t.initPID && len(names) < 64 {
		stat, _ := os.ReadFile(procPath(pid, "stat"))
		start, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		fields := strings.Fields(string(stat[end+1:]))
		if start < 0 || len(fields) < 2 {
			return ""
		}
		name := backend.Command(string(stat[start+1 : end]))
		parent, _ := strconv.Atoi(fields[1])
		// The program is init's child, and so is an orphan, but a later one.
		if parent != t.initPID || pid != t.firstChild() {
			names = append(names, name)
		}
		pid = parent
	}
	slices.Reverse(names)
	isOwn := func(name string) bool { return slices.Contains(t.own, name) }
	if first := slices.IndexFunc(names, isOwn); first >= 0 {
		for names = names[first:]; len(names) > 0 && isOwn(names[0]); {
			names = names[1:]
		}
	}
	return cmp.Or(names...)
}

func (t *threads) firstChild() int {
	children, _ := os.ReadFile(procPath(t.initPID, "task/"+strconv.Itoa(t.initPID)+"/children"))
	first, _, _ := strings.Cut(string(children), " ")
	pid, _ := strconv.Atoi(first)
	return pid
}
