package blackbox

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"lukechampine.com/blake3"
)

func TestProgramsAreCommitted(t *testing.T) {
	b := newBox(t)
	hashOf := func(content string) string { return fmt.Sprintf(`"hash":"%x"`, blake3.Sum256([]byte(content))) }
	b.write("sub/x.sh", "echo first\n")
	b.write("~/.ssh/id", "echo hidden\n")
	s := b.start("")
	s.ok("cd sub && bash -eu x.sh; echo 'echo second' >x.sh")
	s.ok("eval 'sh ./sub/x.sh'")
	s.refused("ln -s ~/.ssh/id key.sh; false")
	s.attempt("bash key.sh")
	s.end()
	probe, err := os.ReadFile(suitePath("tools/probe"))
	b.check(err)
	record := b.sh("nd7 show --json last")
	b.contains(record, hashOf(string(probe)), b.path("sub/x.sh")+`",`+hashOf("echo first\n"), hashOf("echo second\n"))
	b.omits(record, hashOf("echo hidden\n"))
}

func TestConnectionsAreCounted(t *testing.T) {
	b := newBox(t)
	site := b.newSite()
	s := b.start("--host " + site.host)
	s.ok("head -c 100000 /dev/zero | " + site.fetch("/") + " -p --data-binary @-")
	s.begin(site.fetch("/stream"))
	b.eventually("a frame for the connection that lasts", func() bool {
		return strings.Contains(site.log.String(), "/stream") && strings.Contains(b.sh("nd7 show --json last"), `"connection":2,"open":true`)
	})
	s.end()
	type counted struct {
		Kind string
		Body struct {
			Open     bool
			Sent     int `json:"bytes_sent"`
			Received int `json:"bytes_received"`
		}
	}
	var got []string
	for _, f := range shown[counted](b, "last") {
		if f.Kind == "connect" && !f.Body.Open {
			got = append(got, fmt.Sprint(f.Body.Sent/1000, f.Body.Received > len("pong")))
		}
	}
	b.equal(strings.Join(got, ", "), "100 true, 0 true")
}
