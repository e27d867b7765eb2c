package darwin

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"syscall"

	"nd7/helper/paths"
)

// A reaper is a process that ends the family if the supervisor is killed. Its
// methods do nothing if there is none.
type reaper struct {
	cmd *exec.Cmd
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
