package server_test

import (
	"os"
	"testing"

	"nd7/chain"
	"nd7/helper/api"
)

func (w *world) expectInterrupted(id string) {
	w.Helper()
	w.soon("its socket is removed", func() bool { return !exists(w.dirs.SupervisorSocket(id)) })
	w.sealed(id)
	ends := w.frames(id, chain.KindSessionEnd)
	if len(ends) != 1 || ends[0].Source != api.SourceHelper || bodyOf[api.EndBody](ends[0]).Reason != api.EndInterrupted {
		w.Errorf("%+v", ends)
	}
	if n := ok(w.Status(w.ctx)).Sessions; n != 0 {
		w.Errorf("%d sessions run", n)
	}
}

func TestDeadSupervisorsSessionIsClosed(t *testing.T) {
	t.Run("attached", func(t *testing.T) {
		w := newWorld(t)
		w.must(w.superviseInChild().Process.Kill())
		w.expectInterrupted(childSession)
	})
	t.Run("not attached again", func(t *testing.T) {
		w := newWorld(t)
		child := w.superviseInChild()
		w.killHelper()
		if ok(w.Status(w.ctx)).Sessions != 1 {
			t.Fatal("it was not adopted")
		}
		w.must(child.Process.Kill())
		w.expectInterrupted(childSession)
	})
	t.Run("while no helper ran", func(t *testing.T) {
		w := newWorld(t)
		f := w.supervise("nd7-a", "/src/a/.git")
		f.send(f.denial("/out/a"))
		id := w.only().ID
		w.killHelper()
		f.listener.Close()
		if got := ok(w.Answer(w.ctx, approve(id))); got.Already != "its session has ended" {
			t.Errorf("%+v", got)
		}
		w.expectInterrupted("nd7-a")
	})
}

func TestEndedSessionIsNotEndedAgain(t *testing.T) {
	w := newWorld(t)
	f := w.supervise("nd7-a", "/src/a/.git")
	f.end(api.EndExit)
	f.listener.Close()
	w.killHelper()
	if s := ok(w.Sessions(w.ctx))[0]; s.End.Reason != api.EndExit || s.Frames != 2 || exists(w.dirs.SupervisorSocket("nd7-a")) {
		t.Errorf("%+v", s)
	}
}

func TestAllowRightAfterTheHelperIsKilled(t *testing.T) {
	w := newWorld(t)
	f := w.supervise("nd7-a", "/src/a/.git")
	gone := ok(f.helper.Attach(w.ctx, f.info))
	w.must(os.WriteFile(w.dirs.Wake("nd7-a"), nil, 0o600))
	w.killHelper()
	<-gone
	if s := ok(w.Sessions(w.ctx))[0]; s.Key != f.info.Key || s.Agent != "claude" || exists(w.dirs.Wake("nd7-a")) {
		t.Errorf("%+v", s)
	}
	w.must(errorOf(w.Change(w.ctx, allow("/out"))))
	if !f.decide(write("/out/a")).Allowed {
		t.Error("the grant did not arrive")
	}
}

func TestSuspendedSupervisorIsWokenForACall(t *testing.T) {
	w := newWorld(t)
	pid := w.superviseInChild().Process.Pid
	w.must(os.WriteFile(w.dirs.Suspended(childSession), nil, 0o600))
	w.suspend(pid)
	w.killHelper() // The next one never hears the pid from the supervisor.
	w.must(errorOf(w.Change(w.ctx, allow("/out"))))
	if exists(w.dirs.Wake(childSession)) {
		t.Error("it is kept awake")
	}
}

func TestSilentSupervisorTimesOutAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.suspend(w.superviseInChild().Process.Pid)
	f := w.supervise("nd7-a", "/src/a/.git")
	failed := make(chan error)
	go func() {
		failed <- errorOf(w.Change(w.ctx, api.RuleChange{Rule: write("/out"), Scope: api.Everywhere}))
	}()
	w.soon("the other session has it", func() bool { return len(f.told()) == 1 })
	w.expectLacking(<-failed, childSession)
}

func TestStopReturnsTheEndedSession(t *testing.T) {
	w := newWorld(t)
	w.supervise("nd7-abc", "/src/a/.git")
	if s := ok(w.Stop(w.ctx, api.SessionRef{Session: "ab"})); s.State != api.Ended || s.End.Reason != api.EndStopped {
		t.Errorf("%+v", s)
	}
	w.sealed("nd7-abc")
	w.refused(errorOf(w.Stop(w.ctx, api.SessionRef{Session: "last"})), api.CodeNotFound)
}
