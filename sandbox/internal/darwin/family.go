package darwin

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"nd7/helper/paths"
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

// next returns the lineage as the table has it.
func (l lineage) next(table []process) lineage {
	now := lineage{map[int]int64{}, map[int]bool{}}
	for grew := true; grew; {
		grew = false
		for _, p := range table {
			started, known := l.Members[p.pid]
			_, added := now.Members[p.pid]
			_, child := now.Members[p.parent]
			if added || !child && !l.Groups[p.group] && !now.Groups[p.group] && (!known || started != p.started) {
				continue
			}
			now.Members[p.pid], grew = p.started, true
			if p.group == p.pid || l.Groups[p.group] {
				now.Groups[p.group] = true
			}
		}
	}
	return now
}

// found starts a family with a process that leads a group.
func (f *family) found(pid int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lineage = lineage{Groups: map[int]bool{pid: true}}
}

// survey reads the table, and returns the lineage and whether it has changed.
func (f *family) survey() (lineage, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	table, err := processes()
	if err != nil {
		return f.lineage, false
	}
	before := f.lineage
	f.lineage = before.next(table)
	return f.lineage, !maps.Equal(before.Members, f.lineage.Members)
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
	if l, changed := s.family.survey(); changed {
		s.reaper.tell(l)
	}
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

// A reaper is a process that ends the family if the supervisor is killed. Its
// methods do nothing if there is none.
type reaper struct {
	cmd *exec.Cmd
	mu  sync.Mutex // guards in
	in  *json.Encoder
}

func startReaper() (*reaper, error) {
	self, err := paths.Binary("nd7")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, partReaper)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &reaper{cmd: cmd, in: json.NewEncoder(in)}, nil
}

func (r *reaper) tell(l lineage) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		_ = r.in.Encode(l) // if it was killed, the supervisor still ends the family itself
	}
}

func (r *reaper) dismiss() {
	if r != nil && r.cmd.Process.Kill() == nil {
		_ = r.cmd.Wait() // it reports the kill
	}
}

// reap is the reaper: it keeps the last lineage that it was told, until the supervisor is gone.
func reap(in io.Reader) {
	socket := paths.SocketOfSupervisor(os.Getppid())
	var f family
	for told := json.NewDecoder(in); ; {
		var l lineage
		if told.Decode(&l) != nil {
			break
		}
		f.lineage = l
	}
	f.kill()
	os.Remove(socket)
}
