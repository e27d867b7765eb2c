package blackbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// A session is one nd7 run. Its program stands in for an agent: it runs each
// script that the test sends it through nd7-exec.
type session struct {
	*box
	*driver
}

type driver struct {
	id     string
	run    *process
	orders io.WriteCloser
	sent   int
}

// An order is a script for the stand-in, and a report is how that went.
type (
	order struct {
		N      int
		Script string
	}
	report struct {
		N              int
		Stdout, Stderr string
		Status         int
	}
)

// start begins a session. When the test ends so does the session, and its chain must verify.
func (b *box) start(flags string) session {
	b.Helper()
	return b.startUnder("", flags)
}

// startUnder is start with a program, such as nice, that runs nd7.
func (b *box) startUnder(wrapper, flags string) session {
	b.Helper()
	s := session{b, &driver{}}
	s.run, s.orders = b.feed("exec " + wrapper + " nd7 run " + flags + " -- probe agent")
	s.id = s.ok(`echo "$ND7_SESSION"`)
	b.Cleanup(func() {
		if s.end(); b.Failed() {
			b.Logf("the session: %v", s.run.wait())
		}
		b.sh("nd7 verify " + s.id)
	})
	return s
}

func (s session) in(tb testing.TB) session { return session{s.box.in(tb), s.driver} }

// end has the program exit, and waits for nd7 run.
func (s session) end() {
	s.Helper()
	s.orders.Close()
	s.run.wait()
}

// begin starts a script inside, and returns the function that waits for it.
// That fails the test unless the script's shell really ran.
func (s session) begin(script string) func() result {
	s.Helper()
	const proof = "began\n"
	s.sent++
	n := s.sent
	if err := json.NewEncoder(s.orders).Encode(order{n, "echo " + proof + script}); err != nil {
		s.Fatalf("the session has ended: %v", s.run.wait())
	}
	return func() result {
		s.Helper()
		start := fmt.Sprintf(`{"N":%d,`, n)
		var r report
		for began := time.Now(); ; time.Sleep(time.Millisecond) {
			running := s.run.running()
			if _, rest, _ := strings.Cut(s.run.stdout.String(), start); strings.Contains(rest, "\n") {
				s.check(json.NewDecoder(strings.NewReader(start + rest)).Decode(&r))
				break
			}
			if !running || time.Since(began) > patience {
				s.Fatalf("no word of: %s\nnd7 said: %s", script, &s.run.stderr)
			}
		}
		stdout, ran := strings.CutPrefix(r.Stdout, proof)
		if !ran {
			s.Fatalf("the script never began: %s\n%s", script, r.Stderr)
		}
		return result{script, stdout, r.Stderr, r.Status}
	}
}

// attempt runs a script inside that may fail.
func (s session) attempt(script string) result {
	s.Helper()
	return s.begin(script)()
}

// ok runs a script inside that must succeed, and returns what it printed.
func (s session) ok(script string) string {
	s.Helper()
	return s.exits(0, s.attempt("set -e\n"+script)).text()
}

// refused runs a script inside that must fail, and not for want of a program.
func (s session) refused(script string) result {
	s.Helper()
	r := s.attempt(script)
	if r.status == 0 || r.status == 126 || r.status == 127 {
		s.Errorf("it was not refused: %v", r)
	}
	return r
}

// standIn is the program of a session.
func standIn([]string) error {
	var mu sync.Mutex // guards standard output
	for orders := json.NewDecoder(bufio.NewReader(os.Stdin)); ; {
		var o order
		if err := orders.Decode(&o); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			var stdout, stderr strings.Builder
			cmd := exec.Command("nd7-exec", "-c", o.Script)
			cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
			status := 127
			if err := cmd.Run(); cmd.ProcessState == nil {
				stderr.WriteString(err.Error())
			} else {
				status = statusOf(cmd)
			}
			mu.Lock()
			defer mu.Unlock()
			_ = json.NewEncoder(os.Stdout).Encode(report{o.N, stdout.String(), stderr.String(), status}) // the test may have ended
		}()
	}
}
