package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
	"nd7/sandbox/supervisor"
)

const aboutSubject = `Inside a sandbox, the rules are that session's. Outside, they are those of
--session, else of the one running session, else of the one in this project. With
none running, or with --agent or --project, they are those that a run would have.`

// subjectFlags choose whose rules nd7 rules and nd7 why are about.
type subjectFlags struct{ session, agent, project string }

func (f *subjectFlags) register(cmd *cobra.Command) {
	sessionFlag(cmd, &f.session, "the rules of the running `SESSION`")
	nameFlag(cmd, &f.agent, "agent", "the rules that a run of the agent `NAME` would have")
	nameFlag(cmd, &f.project, "project", "the rules that a run in `DIR` would have")
}

// A rulebook is a supervisor, the helper, or the rules of a run that is yet to start.
type rulebook interface {
	Rules(context.Context, api.SessionRef) ([]api.RuleInForce, error)
	Why(context.Context, api.Question) (api.Explanation, error)
	Profiles(context.Context, api.SessionRef) ([]api.Profile, error)
	Close() error
}

type nextRun struct {
	set *rules.Set
	dir string // stands for the folder that the session would have
}

func (r nextRun) Rules(context.Context, api.SessionRef) ([]api.RuleInForce, error) {
	return r.set.List(), nil
}

func (r nextRun) Why(_ context.Context, q api.Question) (api.Explanation, error) {
	return r.set.Explain(q.Rule), nil
}

func (r nextRun) Profiles(context.Context, api.SessionRef) ([]api.Profile, error) {
	return supervisor.Profiles(r.set, r.dir)
}

func (nextRun) Close() error { return nil }

// A subject is the rules that were chosen.
type subject struct {
	rulebook
	session string
	title   string // such as "this session"
	// scope is the flags that aim nd7 allow at these rules, and project those that
	// --always needs here. Each flag has a space before it.
	scope, project string
}

func (f *subjectFlags) open(in *invocation) (subject, error) {
	future := f.agent != "" || f.project != ""
	switch {
	case future && f.session != "":
		return subject{}, usagef("--agent and --project describe a run that is yet to start", "--session does not go with --agent or --project")
	case client.Inside() && (future || f.session != ""):
		return subject{}, usagef("leave out --session, --agent and --project", "inside a sandbox, only this session's rules can be seen")
	case client.Inside():
		inside, err := client.DialSession(in.ctx)
		return subject{rulebook: inside, title: "this session"}, err
	case future:
		return f.openNextRun(in)
	}
	s, err := f.openRunning(in)
	if errors.Is(err, client.ErrNotRunning) {
		if f.session != "" {
			return s, notRunning(in.dirs, f.session, "'nd7 show' has the rules that it had")
		}
		return f.openNextRun(in)
	}
	return s, err
}

func (f *subjectFlags) openNextRun(in *invocation) (subject, error) {
	dir := filepath.Join(paths.TempRoot(), api.RunPrefix+"session")
	set, err := rules.Load(rules.Options{Dirs: in.dirs, Project: f.project, Agent: f.agent, Anywhere: true, SessionDir: dir})
	if err != nil {
		return subject{}, err
	}
	s := subject{rulebook: nextRun{set, dir}, title: "a run here", scope: " --always"}
	switch {
	case set.Key() == "":
		s.title, s.scope = "a run in any project", " --everywhere"
	case f.project != "":
		s.title, s.project = "a run in "+in.out.Path(f.project), " --project "+safetext.Quote(f.project)
		s.scope += s.project
	}
	return s, nil
}

// openRunning returns client.ErrNotRunning if there is no session to choose.
func (f *subjectFlags) openRunning(in *invocation) (subject, error) {
	helper, err := reach(in.ctx, in.dirs)
	if err != nil {
		return subject{}, err
	}
	s := subject{rulebook: helper, session: f.session}
	alone := false
	if s.session == "" {
		if s.session, alone, err = chooseSession(in.ctx, helper); err != nil {
			helper.Close()
			return subject{}, err
		}
	}
	s.title = "session " + safetext.Line(s.session)
	if !alone {
		s.scope = " --session " + safetext.Quote(s.session)
	}
	return s, nil
}

// chooseSession returns the one running session, else the one whose project this folder is in.
func chooseSession(ctx context.Context, helper *client.Client) (id string, alone bool, err error) {
	list, err := helper.Sessions(ctx)
	if err != nil {
		return "", false, err
	}
	switch list = slices.DeleteFunc(list, func(s api.Session) bool { return !isRunning(s) }); len(list) {
	case 0:
		return "", false, client.ErrNotRunning
	case 1:
		return list[0].ID, true, nil
	}
	// A folder that cannot be named is in no project.
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	var all, here []string
	for _, s := range list {
		if all = append(all, s.ID); policy.Within(dir, s.Project) {
			here = append(here, s.ID)
		}
	}
	if len(here) != 1 {
		return "", false, api.Failf("choose with --session: "+strings.Join(all, ", "), "%d sessions are running", len(all))
	}
	return here[0], false, nil
}
