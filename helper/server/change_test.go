package server_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nd7/helper/api"
	"nd7/helper/store"
	"nd7/sandbox/policy"
)

func allow(path string) api.RuleChange {
	return api.RuleChange{Rule: write(path), Scope: api.ThisSession, By: "cli"}
}

func (w *world) expectLacking(err error, id string) {
	w.Helper()
	if e := w.refused(err, api.CodeFailed); !strings.Contains(e.Message, "stored all the same, but session "+id+" lacks it") {
		w.Errorf("%+v", e)
	}
	if stored := ok(store.Load(w.dirs)); len(stored.Everywhere) != 1 {
		w.Errorf("%+v", stored)
	}
}

func TestChangeFindsItsSession(t *testing.T) {
	w := newWorld(t)
	change := allow("/out")
	if e := w.refused(errorOf(w.Change(w.ctx, change)), api.CodeNotFound); !strings.Contains(e.Advice, "--always") {
		t.Errorf("%+v", e)
	}
	a, b := w.supervise("nd7-a1", "/src/a/.git"), w.supervise("nd7-b1", "/src/b/.git")
	if e := w.refused(errorOf(w.Change(w.ctx, change)), api.CodeAmbiguous); !strings.Contains(e.Message, "nd7-a1 (claude in /src/a)") {
		t.Errorf("%+v", e)
	}
	change.Session = "a"
	if got := ok(w.Change(w.ctx, change)); !slices.Equal(got.Sessions, []string{"nd7-a1"}) || a.told()[0].Deadline == 0 || len(b.told()) > 0 {
		t.Errorf("%+v", got)
	}
	if !ok(w.Why(w.ctx, api.Question{Session: "a", Rule: write("/out/x")})).Allowed ||
		ok(w.Rules(w.ctx, api.SessionRef{Session: "last"}))[0].Target != "/src/b" {
		t.Error("why or rules reached the wrong session")
	}
}

func TestBadChangesReachNobody(t *testing.T) {
	w := newWorld(t)
	f := w.supervise("nd7-a", "/src/a/.git")
	lapsed := allow("/out")
	lapsed.Rule.Expires = 1
	for _, c := range []api.RuleChange{allow("out"), allow("/out/"), lapsed, {Rule: write("/out")}, {Rule: write("/out"), Scope: api.Always}} {
		w.refused(errorOf(w.Change(w.ctx, c)), api.CodeInvalid)
	}
	w.refused(errorOf(w.Change(w.ctx, api.RuleChange{Rule: write(w.dirs.State), Scope: api.Everywhere})), api.CodeForbidden)
	if stored := ok(store.Load(w.dirs)); len(f.told())+len(stored.Everywhere)+len(stored.Projects) > 0 {
		t.Errorf("told %+v, stored %+v", f.told(), stored)
	}
}

func TestStoredChangeReachesItsProjectsSessions(t *testing.T) {
	w := newWorld(t)
	const key = "/src/a/.git"
	w.supervise("nd7-a", key)
	w.supervise("nd7-b", key).setApplies(api.NextCommand)
	other := w.supervise("nd7-c", "/src/c/.git")

	got := ok(w.Change(w.ctx, api.RuleChange{Rule: write("/out/x"), Scope: api.Always, Key: key}))
	if len(got.Sessions) != 2 || got.Applies != api.NextCommand || len(got.Notes) != 1 || len(other.told()) > 0 {
		t.Errorf("%+v", got)
	}
	got = ok(w.Change(w.ctx, api.RuleChange{Rule: deny(write("/out")), Scope: api.Always, Key: key, Refuse: true}))
	if !slices.Equal(got.TakenBack, []policy.Rule{write("/out/x")}) || !got.Refused {
		t.Errorf("%+v", got)
	}
	if stored := ok(store.Load(w.dirs)); !slices.Equal(stored.Projects[key], []policy.Rule{deny(write("/out"))}) {
		t.Errorf("%+v", stored)
	}
	other.setApplies("")
	w.expectLacking(errorOf(w.Change(w.ctx, api.RuleChange{Rule: write("/all"), Scope: api.Everywhere})), "nd7-c")
}

func TestDamagedStoreIsNeverRewritten(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(w.dirs.State, "grants.json")
	w.must(os.WriteFile(file, []byte("{"), 0o600))
	e := w.refused(errorOf(w.Change(w.ctx, api.RuleChange{Rule: write("/out"), Scope: api.Everywhere})), api.CodeFailed)
	if !strings.Contains(e.Message, file) || e.Advice == "" || string(ok(os.ReadFile(file))) != "{" {
		t.Errorf("%+v", e)
	}
}
