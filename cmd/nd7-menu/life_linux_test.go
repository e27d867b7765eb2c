package main

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"nd7/helper/api"
	"nd7/helper/client"
)

func (w *world) requests() []api.Request {
	helper := must(client.Dial(w.Context(), w.dirs))
	defer helper.Close()
	return must(helper.Requests(w.Context(), api.SessionRef{}))
}

// holds reports whether a refused connection waits for an answer, and rejects it.
func (w *world) holds(sh *shell) (held bool) {
	result, ended := sh.begin(connect(w.listen())), make(chan struct{})
	go func() { result(); close(ended) }()
	w.await("the connection to be held or to fail", func() bool {
		select {
		case <-ended:
			return true
		default:
			held = w.shows("local port", "It is waiting for your answer")
			return held
		}
	})
	w.await("the request", func() bool { return len(w.requests()) == 1 })
	w.run("nd7", "reject", w.requests()[0].ID)
	<-ended
	w.awaitRow("No requests")
	return held
}

func TestConnectionsAreHeldOnlyWhileSomeoneCanAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.startApp()
	sh := w.session("shop")
	w.awaitRow("Notifications cannot be shown")
	if said := w.read("log/nd7-menu"); !strings.Contains(said, "no tray") || strings.Count(said, "nd7 requests --watch") != 2 {
		t.Errorf("it said %q", said)
	}
	if w.holds(sh) {
		t.Error("held with no tray and no notifications")
	}

	board := w.noticeboard()
	w.await("the warning to go", w.gone("Notifications cannot be shown"))
	if w.holds(sh) {
		t.Error("held with no tray and no buttons")
	}
	w.await("a plain notification", func() bool {
		return slices.ContainsFunc(board.all(), func(p posted) bool {
			return len(p.actions) == 0 && strings.Contains(p.body, "local port") && strings.Contains(p.body, "nd7 requests --watch")
		})
	})

	w.trayHost()
	w.await("a connection to be held", func() bool { return w.holds(sh) })
	w.choose(func() bool { return w.awaitRow("Pause").checked }, "Pause")
	w.await("no connection to be held", func() bool { return !w.holds(sh) })
}

func TestOnlyTheNotificationServiceCanPressAButton(t *testing.T) {
	w, board, sh := desk(t)
	sh.mustFail("echo > ~/a")
	n := w.awaitNotice(board, "~/a?")
	time.Sleep(settled)
	w.press(w.bus, n.id, "allow")
	w.press(board.conn, n.id, "default")
	w.press(board.conn, n.id, "reject")
	w.awaitRow("No requests")
	if record := sh.record(); strings.Contains(record, `"kind":"grant"`) || !strings.Contains(record, `"verdict":"reject","by":"notification"`) {
		t.Errorf("the record is %s", record)
	}
}

func TestOneAppThatOutlivesItsHelperAndLeavesSessionsConfined(t *testing.T) {
	w, board, sh := desk(t)
	if said := w.run("nd7-menu"); !strings.Contains(said, "running already") {
		t.Errorf("a second launch said %q", said)
	}
	w.mkdir("later")
	sh.mustFail("echo > ~/a")
	w.awaitNotice(board, "~/a?")
	w.check(syscall.Kill(w.status().PID, syscall.SIGKILL))
	sh.mustFail("echo > ~/later/b")
	w.awaitNotice(board, "~/later/b?")
	if n := len(board.all()); n != 2 {
		t.Errorf("%d notifications: %v", n, board.all())
	}

	stop(w.app)
	if up, ok := board.showing("Allow it"); ok {
		t.Errorf("left up: %v", up)
	}
	sh.mustFail("echo > ~/later/c")
	w.await("the denial to be recorded", func() bool { return strings.Contains(sh.record(), "later/c") })
}

func TestAnOlderHelperIsReplacedAndANewerOneKept(t *testing.T) {
	for theirs, want := range map[string]string{"v1.4.9": version, "v1.10.0": "v1.10.0"} {
		t.Run(theirs, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.check(build(w.mkdir("other"), theirs, "../nd7-helper"))
			w.start(w.command(w.path("other/nd7-helper"), "--stay"))
			w.await("the other helper", func() bool { return w.status().Version == theirs })
			sh := w.session("shop")
			w.startApp()
			w.awaitRow("bash in shop")
			if got := w.status().Version; got != want {
				t.Errorf("the helper is %s", got)
			}
			sh.mustFail("echo > ~/a")
			w.awaitRow("write ~/a")
		})
	}
}

func TestAHelperThatCannotStartIsTroubleUntilItCan(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.standIns()
	board, obstacle := w.noticeboard(), w.mkdir(".local/state/nd7/helper.lock")
	w.app = w.start(w.command("nd7-menu"))
	w.awaitNotice(board, "no tray")
	w.choose(w.told("helper.lock"), "The helper is not answering")
	w.check(os.Remove(obstacle))
	w.choose(w.present("No sessions"), "The helper is not answering")
}

func TestWithNoSessionBus(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.env = append(w.env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+w.path("absent"))
	cmd := w.command("nd7-menu")
	if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), "hint: answer requests in a terminal with 'nd7 requests --watch'") {
		t.Errorf("%v: %s", cmd.ProcessState, said)
	}
}

func TestTheFirstLaunchOffersTheCommandLineTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.standIns()
	w.env = append(w.env, "PATH="+w.path("stand-ins"))
	w.startApp()
	w.await("the offer", w.told("Install nd7's command line tools?"))
	stop(w.app)
	w.startApp()
	w.awaitRow("Install Command Line Tools")
	if w.choose(w.told("About nd7"), "About"); strings.Count(w.read("dialogs"), "--question") != 1 {
		t.Errorf("the dialogs were %s", w.read("dialogs"))
	}
}
