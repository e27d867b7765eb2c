package darwin

import (
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"
)

// surveyEvery is how often the process table is read between commands.
const surveyEvery = time.Second

// A process is one row of the kernel's table.
type process struct {
	pid, parent, group int
	started            int64 // tells it from a later one with the same pid
}

// A family is the session's processes. macOS has nothing that holds a tree
// together, so it is traced by parents and by the process groups that its members
// made. One that leaves both between two surveys is lost, and stays confined.
type family struct {
	mu      sync.Mutex // guards lineage
	lineage lineage
}

type lineage struct {
	Members map[int]int64 // when each started
	Groups  map[int]bool
}

func (l lineage) knows(p process) bool {
	started, ok := l.Members[p.pid]
	return ok && started == p.started
}

// next returns the lineage as the table has it.
func (l lineage) next(table []process) lineage {
	now, groups := lineage{map[int]int64{}, map[int]bool{}}, maps.Clone(l.Groups)
	for _, p := range table {
		// A pid is not given out while its group lasts, so that group has ended.
		if !l.knows(p) {
			delete(groups, p.pid)
		}
	}
	for grew := true; grew; {
		grew = false
		for _, p := range table {
			_, added := now.Members[p.pid]
			_, child := now.Members[p.parent]
			if added || !child && !groups[p.group] && !now.Groups[p.group] && !l.knows(p) {
				continue
			}
			now.Members[p.pid], grew = p.started, true
			if p.group == p.pid || groups[p.group] {
				now.Groups[p.group] = true
			}
		}
	}
	return now
}

// found starts a family with a child that leads a group, and has not been waited for.
func (f *family) found(pid int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lineage = lineage{map[int]int64{}, map[int]bool{pid: true}}
	table, _ := processes()
	for _, p := range table {
		if p.pid == pid {
			f.lineage.Members[pid] = p.started
		}
	}
}

// survey reads the table, and returns the lineage and the members' rows.
func (f *family) survey() (lineage, []process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	table, err := processes()
	if err != nil {
		return f.lineage, nil
	}
	f.lineage = f.lineage.next(table)
	return f.lineage, slices.DeleteFunc(table, func(p process) bool { return !f.lineage.knows(p) })
}

func (f *family) has(pid int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, ok := f.lineage.Members[pid]
	return ok
}

// signal returns how many it reached.
func (f *family) signal(sig syscall.Signal) (reached int) {
	l, _ := f.survey()
	for pid := range l.Members {
		if syscall.Kill(pid, sig) == nil {
			reached++
		}
	}
	return reached
}

// kill stops them all first, so that none starts another as it is killed.
func (f *family) kill() {
	for before, tries := -1, 0; tries < 20; tries++ {
		stopped := f.signal(syscall.SIGSTOP)
		if stopped == before {
			break
		}
		before = stopped
	}
	for tries := 0; f.signal(syscall.SIGKILL) > 0 && tries < 200; tries++ {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *Sandbox) survey() {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	l, members := s.family.survey()
	s.reaper.tell(l)
	commands := map[process]bool{}
	for _, p := range members {
		if p.parent == s.program && p.group == p.pid {
			if commands[p] = true; !s.commands[p] {
				relayKill(p.pid)
			}
		}
	}
	s.commands = commands
}

// relayKill finishes the kill of a command. The agent's profile lets it signal
// its own child, but not what that child started under another profile.
func relayKill(leader int) {
	ended, err := watchExit(leader)
	if err != nil {
		return // it has ended already
	}
	go func() {
		if status := ended(); slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}, status.Signal()) {
			_ = syscall.Kill(-leader, status.Signal()) // most groups end with their leader
		}
	}()
}

func (s *Sandbox) keepSurveying() {
	tick := time.NewTicker(surveyEvery)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			s.survey()
		case <-s.ctx.Done():
			return
		}
	}
}
