package standin

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"nd7/helper/api"
)

// listen starts a service outside any session, and returns its address.
func (b *box) listen(network, address string) string {
	b.Helper()
	l, err := net.Listen(network, b.path(address))
	b.check(err)
	b.Cleanup(func() { l.Close() })
	go serve(l)
	return l.Addr().String()
}

func TestLocalServices(t *testing.T) {
	for _, version := range []string{"14", "15", "26", "27"} {
		t.Run("macOS "+version, func(t *testing.T) {
			if version != "26" && os.Getenv("ND7_TEST_LONG") == "" {
				t.Skip("package darwin reads each version's netstat; a session with each needs ND7_TEST_LONG=1")
			}
			b := newBox(t, "netstat="+version)
			early := b.listen("tcp", "127.0.0.1:0")
			s := b.start("")
			late := b.listen("tcp", "127.0.0.1:0")
			s.refused(own("net dial tcp " + early))
			for dial, rule := range map[string]string{
				"tcp " + late: "--port " + strings.TrimPrefix(late, "127.0.0.1:"),
				"unix " + b.listen("unix", "~/outside/s.sock"): "--socket ~/outside/s.sock",
				"unix " + b.listen("unix", "~/project/s.sock"): "--socket ~/project/s.sock",
			} {
				s.refused(bash("net dial " + dial))
				s.contains(s.sh("nd7 allow --json "+rule), "next_command")
				s.equal(s.ok(bash("net dial "+dial)).Output, "served")
			}
			s.refused(bash("net dial tcp " + early))
			s.awaitRoute(strings.TrimPrefix(early, "127.0.0.1:"), api.SourceKernelLog)

			for _, server := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", "$PWD/own.sock"}, {"unix", "$TMPDIR/own.sock"}} {
				address := s.ok(bash("head -1 <(net serve " + server[0] + " " + server[1] + " 2>&1)")).Output
				s.equal(s.ok(bash("net dial "+server[0]+" "+address)).Output, "served")
			}
		})
	}
}

func TestProxy(t *testing.T) {
	b := newBox(t)
	// The site is the user's own proxy, since no name leads anywhere here.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte("from " + r.Host)) }))
	defer site.Close()
	b.env = append(b.env, "http_proxy="+site.URL)
	s := b.start("")
	get := func(login string) string {
		return s.ok(bash(`login=${http_proxy#http://}; printf 'GET http://site.test/ HTTP/1.1\r\nHost: site.test\r\nConnection: close\r\n` +
			`Proxy-Authorization: Basic %s\r\n\r\n' $(printf ` + login + ` | base64) | net dial tcp ${http_proxy#*@}`)).Output
	}
	s.contains(get("nd7:guess"), " 407 ")
	s.contains(s.ok(bash(`printf 'CONNECT site.test:443 HTTP/1.1\r\n\r\n' | net dial tcp ${http_proxy#*@}`)).Output, " 407 ")
	s.equal(s.requests(), "")
	s.contains(get("${login%@*}"), " 403 ")
	s.do(bash("nd7 ask --wait 10ms --host site.test"))
	s.equal(strings.Join(s.routes("site.test"), " "), api.SourceProxy+" "+api.SourceAsk)
	s.equal(s.requests(), "host site.test")
	s.equal(string(decode[[]api.Changed](b, s.sh("nd7 allow --json --host site.test"))[0].Applies), "now")
	s.contains(get("${login%@*}"), "from site.test")
}

func TestRulesWidenOnlyFromOutside(t *testing.T) {
	s := newBox(t).start("")
	for _, as := range []func(string) step{own, bash} {
		s.refused(as("net dial unix ~/.local/state/nd7/helper.sock"))
		s.refused(as("net dial unix ~/.local/state/nd7/run/" + s.id + ".sock"))
		if o := s.do(as("nd7 allow ~/outside")); !o.Failed {
			t.Errorf("nd7 allow worked inside: %s", o.Output)
		}
	}
	// The second guard: under a profile that lets it reach the helper, the helper refuses it.
	output, status := s.try("sandbox-exec -p '(version 1)(allow default)' nd7 allow ~/outside")
	if status == 0 || !strings.Contains(output, "sandbox") {
		t.Errorf("the helper served a confined peer: %s", output)
	}
	s.refused(bash("touch ~/outside/new"))
}
