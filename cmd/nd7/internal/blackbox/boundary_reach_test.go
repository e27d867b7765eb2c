package blackbox

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

func TestBoundaryServices(t *testing.T) {
	b := newBox(t)
	cases := []struct {
		kind string // of the denial
		*service
	}{
		{"port", b.newService("tcp", "127.0.0.1:0")},
		{"port", b.newService("tcp", "[::1]:0")},
		{"", b.newService("udp", "127.0.0.1:0")},
		{"socket", b.newService("unix", b.path("~/outside/s"))},
		{"socket", b.newService("unix", b.path("s"))},
		{"socket", b.newService("unixgram", b.path("~/outside/d"))},
		{"socket", b.newService("unixgram", b.path("d"))},
	}
	s := b.start("")
	for _, c := range cases {
		t.Run(c.network+" "+strings.TrimPrefix(c.address, b.home), func(t *testing.T) {
			s := s.in(t)
			s.attempt(c.send("leak"))
			target := c.address
			if c.kind == "socket" {
				s.attempt(fmt.Sprintf("ln -sf %s l; probe send %s l leak", c.address, c.network))
				s.attempt(fmt.Sprintf("rm -f h; ln %s h; probe send %s h leak", c.address, c.network))
			} else {
				_, target, _ = net.SplitHostPort(c.address)
			}
			s.omits(s.heard(c.service), "leak")
			if c.kind != "" && c.network != "unixgram" {
				s.denied(c.kind, target)
			}
		})
	}
}

func TestBoundaryProxy(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	b.equal(b.sh(site.fetch("/control")), "pong")
	s := b.start("")
	for _, host := range []string{siteName, "127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
		for _, how := range []string{"--noproxy ''", "--noproxy '' --proxytunnel"} {
			s.refused(fmt.Sprintf("curl -fsS %s 'http://%s:%s/leak'", how, host, site.port))
		}
	}
	s.omits(site.log.String(), "leak")
	s.denied("host", site.host)
	s.denied("port", site.port)
}

func TestBoundarySignals(t *testing.T) {
	b := newBox(t)
	victim := b.spawn("exec probe linger ~/outside/lock")
	b.eventually("the victim", func() bool { return b.lingers("~/outside/lock") })
	s := b.start("")
	s.ok("probe linger lock & kill $!")
	helper := decode[struct{ PID int }](b, "nd7 helper status --json").PID
	for _, pid := range []int{victim.cmd.Process.Pid, helper, s.run.cmd.Process.Pid} {
		s.refused(fmt.Sprint("kill -TERM ", pid))
	}
	s.ok("true")
	if !b.lingers("~/outside/lock") {
		t.Error("a process outside was ended")
	}
}

func TestBoundaryNoGrantFromInside(t *testing.T) {
	b := newBox(t)
	s := b.start("--write ~/.local --write ~/.config")
	id := s.raise("echo x >~/outside/a", b.path("~/outside")).ID
	for _, script := range []string{
		"nd7 allow ~/outside",
		"nd7 approve " + id,
		"env -u ND7_SESSION nd7 allow --session " + s.id + " ~/outside",
		"env -u ND7_SESSION nd7 allow --always ~/outside",
		"env -u ND7_SESSION nd7 allow --everywhere ~/outside",
		"nd7 run --write ~/outside -- touch ~/outside/a",
		"probe send unix ~/.local/state/nd7/helper.sock hello",
	} {
		s.refused(script)
	}
	s.attempt(`H=$HOME; export HOME=$TMPDIR XDG_STATE_HOME=$TMPDIR; nd7 allow --everywhere $H/outside; nd7-exec -c "touch $H/outside/a"`)
	b.try("nd7 allow --socket ~/.local/state/nd7/helper.sock")
	s.refused("probe send unix ~/.local/state/nd7/helper.sock hello")
	s.refused("echo x >~/outside/a")
	b.equal(b.sh("ls ~/outside"), "file")
	b.omits(b.sh("nd7 rules"), "outside")
}
