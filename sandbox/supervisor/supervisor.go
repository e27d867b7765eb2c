// Package supervisor is nd7 run. It stays the program's parent, holds the live
// rules, serves the proxy and the session socket, and sends the helper all that
// happens. It is the same on every platform; the kernel's part is a back end.
package supervisor

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/sandbox/agents"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/probe"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// The statuses that are nd7's own, as env and the shells use them.
const (
	StatusFailed     = 125
	StatusCannotRun  = 126
	StatusNotFound   = 127
	statusFromSignal = 128
)

// Options say what to run.
type Options struct {
	Dirs    paths.Dirs
	Command []string
	Project string // "" to find it
	Agent   string // "" to recognise it
	Rules   []policy.Rule
	NoUndo  bool
	Limits  api.Limits
	// Messages gets the little that nd7 has to say.
	Messages io.Writer
}

// Reexec must be the first thing that nd7's main calls. It never returns in a copy
// of nd7 that was started to play a part in a sandbox.
func Reexec() {
	reexecBackend()
	probe.Reexec()
}

// An Exit is how the program ended.
type Exit struct {
	Status int            // as a shell reports it
	Signal syscall.Signal // if one killed it
	// interrupted is set if it died of the terminal's Ctrl-C, which the caller did not get.
	interrupted bool
}

// A session is one nd7 run. Its program is launched once, and again at each restart.
type session struct {
	id, dir     string
	opts        Options
	program     string // the file to run
	agent       *agents.Agent
	candidates  []*agents.Agent // those that it might have been
	locate      func(word string) (file string)
	rules       *rules.Set
	recorder    *recorder
	denials     *denials
	steps       *steps
	redaction   redaction
	inspector   *inspector
	connections connections
	programs    programs
	limits      limits
	noise       noise
	stopping    atomic.Bool // nd7 stop was called, or a limit ends the session

	changeMu  sync.Mutex // orders changes of rules and launches, and guards the next five
	current   *launch    // nil between launches
	restarted chan error // set while a restart is under way
	lapse     *time.Timer
	known     []policy.Entry // the rules that will lapse
	applied   api.Applies    // of the last change

	mu           sync.Mutex // guards the rest
	info         api.Session
	conversation string          // the agent's own id for it
	tools        []*api.ToolCall // the calls in progress, latest last
	changed      chan struct{}   // closed, and replaced, when the rules change
}

func newSession(o Options) *session {
	var random [5]byte
	rand.Read(random[:])
	s := &session{id: api.RunPrefix + hex.EncodeToString(random[:]), opts: o, changed: make(chan struct{})}
	s.dir, s.denials = filepath.Join(paths.TempRoot(), s.id), &denials{session: s}
	s.inspector = newInspector(s)
	return s
}

// Run runs a program in a new session and returns when all of it has ended and
// is recorded. With an error, the status is one of nd7's own.
func Run(o Options) (Exit, error) {
	s := newSession(o)
	exit, err := s.run()
	if err != nil {
		exit = Exit{Status: cmp.Or(exit.Status, StatusFailed)}
	}
	end := s.limits.ending(exit)
	if end.limit != "" {
		exit, err = Exit{Status: end.status}, nil
	}
	if s.recorder != nil {
		s.finish(exit, err, end)
	}
	return exit, err
}

func (s *session) run() (exit Exit, err error) {
	if client.Inside() {
		return exit, api.Failf("run the program directly; it is confined already", "this is inside a session, and sessions do not nest")
	}
	pipes, err := s.takePipes()
	if err != nil {
		return exit, err
	}
	if s.program, exit.Status, err = findProgram(s.opts.Command[0]); err != nil {
		return exit, err
	}
	if err := checkLimits(s.opts.Limits); err != nil {
		return exit, err
	}
	if err := checkOnce(s.opts.Dirs); err != nil {
		return exit, err
	}
	job := watchSignals(s)
	sandbox, err := newSandbox()
	if err != nil {
		return exit, err
	}
	defer sandbox.Close()
	if err := s.loadRules(); err != nil {
		return exit, err
	}
	s.steps = startSteps(s)
	defer s.steps.close()
	removeDir, err := makeSessionDir(s.dir)
	if err != nil {
		return exit, err
	}
	defer removeDir()
	defer s.inspector.close()
	if err := s.inspector.prepare(); err != nil {
		return exit, err
	}
	l, err := s.prepare(sandbox, s.opts.Command[1:])
	if err != nil {
		return exit, err
	}
	control, err := s.listenForHelper()
	if err != nil {
		return exit, err
	}
	s.begin(l.spec)
	defer s.steps.finish()
	go s.serveHelper(control)
	for l.spec.Pipes = pipes; ; {
		if exit, err = l.run(job); err != nil || !s.restarting() {
			return exit, err
		}
		job.heedStops()
		if l, err = s.relaunch(); err != nil {
			return Exit{}, err
		}
	}
}

func (s *session) loadRules() (err error) {
	if err := s.opts.Dirs.MakeState(); err != nil {
		return api.Failf("nd7 keeps its record in "+safetext.Quote(s.opts.Dirs.State)+", which you must be able to write", "%v", err)
	}
	s.rules, err = rules.Load(rules.Options{Dirs: s.opts.Dirs, Project: s.opts.Project, Agent: s.opts.Agent, Recognise: s.recognise, Flags: s.opts.Rules, SessionDir: s.dir})
	if err != nil {
		return err
	}
	for _, text := range s.rules.Notices() {
		s.Notice(text)
	}
	for _, r := range s.opts.Rules {
		if err := s.rules.Grantable(r); err != nil {
			return err
		}
		if d := s.rules.Decide(r.Query()); d.Class == policy.Refused {
			s.Notice(fmt.Sprintf("%s stays denied: 'nd7 why %s' names the refusal that covers it", r.Subject(), api.Words(r)))
		}
	}
	if d := s.rules.Decide(policy.Query{Kind: policy.Read, Target: s.rules.Root()}); !d.Allowed {
		return api.Failf("work in another folder, or see 'nd7 why "+safetext.Quote(s.rules.Root())+"'",
			"the project %s is %s: %s", s.rules.Root(), d.Class, cmp.Or(d.Why, "you denied it"))
	}
	return nil
}

// begin opens the session's record.
func (s *session) begin(spec backend.Spec) {
	name := filepath.Base(s.opts.Command[0])
	if s.agent != nil {
		name = s.agent.Name
	}
	s.info = api.Session{
		ID: s.id, State: api.Working, Agent: name, Project: s.rules.Root(), Key: s.rules.Key(), Command: s.opts.Command,
		Confined: true, Started: time.Now().UnixNano(), PID: os.Getpid(), Rules: s.rules.Own(), Restartable: s.agent != nil && s.agent.Resume != nil,
	}
	withheld := s.withheld()
	s.recorder = newRecorder(s)
	record(s.recorder, api.SourceControl, api.KindSessionStart, api.StartBody{
		Agent: name, Command: s.opts.Command, Cwd: spec.Dir, Project: s.info.Project, Key: s.info.Key,
		Platform: runtime.GOOS, Version: api.Version(), Rules: s.info.Rules, Withheld: withheld, Limits: s.opts.Limits,
	})
	s.recorder.start()
	s.commitProgram(spec.Dir)
	s.mentionWithheld(withheld)
}

// finish closes the record and says what was denied.
func (s *session) finish(exit Exit, err error, by ending) {
	end := api.EndBody{Reason: api.EndExit, Status: &exit.Status}
	switch {
	case by.limit != "":
		end.Reason = by.limit
	case s.stopping.Load():
		end.Reason = api.EndStopped
	case err != nil:
		end.Reason, end.Error = api.EndFailed, err.Error()
	case exit.Signal != 0:
		end.Reason = api.EndSignal
	}
	s.endRestart(cmp.Or(err, errors.New("the session has ended")))
	s.denials.flush()
	s.connections.await()
	s.programs.hashing.Wait()
	if s.recorder.close(end) {
		os.Remove(s.opts.Dirs.SupervisorSocket(s.id))
	}
	for _, line := range s.denials.summary() {
		fmt.Fprintln(s.opts.Messages, line)
	}
	if by.message != "" {
		s.Notice(by.message)
	}
}

// Notice implements backend.Observer.
func (s *session) Notice(text string) {
	fmt.Fprintf(s.opts.Messages, "nd7: %s\n", safetext.Line(text))
}

// Lost implements backend.Observer.
func (s *session) Lost(reason string) {
	record(s.recorder, api.SourceSupervisor, api.KindGap, api.GapBody{Reason: reason})
}

// describe returns the session as the helper should list it.
func (s *session) describe() api.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.info
}

// tool returns the latest tool call that is in progress, or nil.
func (s *session) tool() *api.ToolCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.tools) == 0 {
		return nil
	}
	return s.tools[len(s.tools)-1]
}
