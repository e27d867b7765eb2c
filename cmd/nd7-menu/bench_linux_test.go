package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkDenialToNotification runs from sending a session the command to the service's hearing of it.
func BenchmarkDenialToNotification(b *testing.B) {
	w := newWorld(b)
	w.trayHost()
	board, sh := w.noticeboard("actions"), w.session("shop")
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		if i%3 == 0 { // A new app has a fresh allowance of notifications.
			if w.app != nil {
				stop(w.app)
			}
			w.startApp()
		}
		dir := w.mkdir(fmt.Sprint("data/", i))
		b.StartTimer()
		failed := sh.begin("echo > " + dir + "/file")
		<-board.arrived
		b.StopTimer()
		failed()
		w.run("nd7", "reject", w.requests()[0].ID)
		b.StartTimer()
	}
}

// total adds up a field of /proc's status over the files that match.
func total(pattern, field string) (sum float64) {
	for _, path := range must(filepath.Glob(pattern)) {
		var n float64
		_, rest, _ := strings.Cut(string(must(os.ReadFile(path))), "\n"+field+":")
		must(fmt.Sscan(rest, &n))
		sum += n
	}
	return sum
}

// BenchmarkIdle watches the app and the helper for ten seconds after a session, under a real panel.
func BenchmarkIdle(b *testing.B) {
	s := newWorld(b).screen("Adwaita")
	s.startApp()
	sh := s.session("shop")
	sh.mustFail("echo > ~/a")
	s.notice()
	sh.in.Close()
	s.awaitRow("Recent Sessions")
	time.Sleep(2 * time.Second)
	pids := map[string]int{"app": s.app.Process.Pid, "helper": s.status().PID}
	wakeups := func() float64 {
		return total(fmt.Sprintf("/proc/%d/task/*/status", pids["app"]), "voluntary_ctxt_switches")
	}
	before := wakeups()
	for b.Loop() {
		time.Sleep(10 * time.Second)
	}
	b.ReportMetric((wakeups()-before)/float64(b.N), "app-wakeups/op")
	for name, pid := range pids {
		b.ReportMetric(total(fmt.Sprintf("/proc/%d/status", pid), "VmRSS")/1024, name+"-MB")
	}
}
