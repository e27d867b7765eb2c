package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/sandbox/policy"
)

// TestCLI runs the scripts that need no sandbox. Each starts in ~/project, and has these commands:
//
//	nd7 STATUS ARG...                 run nd7, and expect that status
//	session ID PROJECT                start a fakeSupervisor
//	refuse ID KIND TARGET [REASON]    have it record a denial; $ID is then that of the newest request
//	crash ID|helper                   kill it
//	log DIR SOURCE KIND BODY...       append frames to a log, with no helper
//	swap FILE OLD NEW                 replace text in a file
//	await FILE PATTERN                wait until a file matches
func TestCLI(t *testing.T) {
	needsScratchHome(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/cli",
		Setup: func(env *testscript.Env) error {
			s := &script{scratchHome{paths.Under(filepath.Join(env.WorkDir, "home"))}, map[string]*fakeSupervisor{}}
			env.Values[scriptKey{}], env.Cd = s, filepath.Join(s.Home, "project")
			env.Setenv("HOME", s.Home)
			env.Setenv("STATE", s.State)
			env.Setenv("ESC", "\x1b")
			env.Setenv("PATH", programs+":"+env.Getenv("PATH"))
			env.Defer(func() {
				for _, session := range s.sessions {
					session.kill()
				}
				if err := s.nd7("helper", "stop"); err != nil {
					t.Error(err)
				}
			})
			return os.MkdirAll(env.Cd, 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"nd7": scripted((*script).expect), "session": scripted((*script).session), "refuse": scripted((*script).refuse),
			"crash": scripted((*script).crash), "log": scripted((*script).log), "swap": scripted((*script).swap),
			"await": scripted((*script).await),
		},
	})
}

type scriptKey struct{}

type script struct {
	scratchHome
	sessions map[string]*fakeSupervisor
}

func scripted(f func(*script, *testscript.TestScript, []string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		ts.Check(f(ts.Value(scriptKey{}).(*script), ts, args))
	}
}

// expect also holds every run to the promise that no escape reaches the output.
func (*script) expect(ts *testscript.TestScript, args []string) error {
	status := 0
	var exit *exec.ExitError
	if err := ts.Exec("nd7", args[1:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else if err != nil {
		return err
	}
	switch stdout := ts.ReadFile("stdout"); {
	case strconv.Itoa(status) != args[0]:
		return errors.New("the status was " + strconv.Itoa(status))
	case strings.Contains(stdout+ts.ReadFile("stderr"), "\x1b"):
		return errors.New("an escape was printed")
	case slices.Contains(args, "--json") && args[1] != "show" && stdout != "" && !json.Valid([]byte(stdout)):
		return errors.New("the output is not JSON")
	}
	return nil
}

func (s *script) session(ts *testscript.TestScript, args []string) error {
	session, err := fakeSession(s.scratchHome, args[0], ts.MkAbs(args[1]))
	if session != nil {
		s.sessions[args[0]] = session
	}
	return err
}

func (s *script) refuse(ts *testscript.TestScript, args []string) error {
	ts.Check(s.sessions[args[0]].refuse(policy.Kind(args[1]), args[2], strings.Join(args[3:], " ")))
	helper, err := client.Dial(context.Background(), s.Dirs)
	ts.Check(err)
	defer helper.Close()
	list, err := helper.Requests(context.Background(), api.SessionRef{})
	if len(list) > 0 {
		ts.Setenv("ID", list[len(list)-1].ID)
	}
	return err
}

func (s *script) crash(_ *testscript.TestScript, args []string) error {
	if args[0] == "helper" {
		return s.killHelper()
	}
	s.sessions[args[0]].kill()
	return nil
}

func (*script) log(ts *testscript.TestScript, args []string) error {
	w, err := chain.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	for frame := range slices.Chunk(args[1:], 3) {
		ts.Check(w.Append(chain.Event{Source: frame[0], Kind: frame[1], Body: []byte(frame[2])}))
	}
	return w.Close()
}

func (*script) swap(ts *testscript.TestScript, args []string) error {
	return os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(ts.ReadFile(args[0]), args[1], args[2], 1)), 0o600)
}

func (*script) await(ts *testscript.TestScript, args []string) error {
	pattern := regexp.MustCompile("(?m)" + args[1])
	var data []byte
	if !holdsSoon(func() bool { data, _ = os.ReadFile(ts.MkAbs(args[0])); return pattern.Match(data) }) {
		return errors.New("no match in:\n" + string(data))
	}
	return nil
}
