package blackbox

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// numberedHooks sends prompts that count from 1, each followed by a script, until ~/stop exists.
func numberedHooks(between string) string {
	return `i=0; until [ -e ~/stop ]; do
		i=$((i + 1))
		echo '{"session_id":"hooked","hook_event_name":"UserPromptSubmit","prompt":"'$i'"}' | nd7 record >/dev/null
		` + between + `
		sleep 0.05
	done; seq -s ' ' $i`
}

// killHelpers kills that many, each at a random age, from while it starts to while it is busy.
func (b *box) killHelpers(n int) error {
	random, last := rand.New(rand.NewPCG(7, 7)), 0
	for waiting := time.Now(); n > 0; time.Sleep(time.Millisecond) {
		pid, _ := strconv.Atoi(b.read(stateFolder + "/helper.lock"))
		if pid == 0 || pid == last {
			if time.Since(waiting) > patience {
				return fmt.Errorf("no helper came after %d", last)
			}
			continue
		}
		time.Sleep(time.Duration(random.Int64N(int64(time.Millisecond) << random.IntN(10))))
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			return fmt.Errorf("helper %d ended by itself: %w", pid, err)
		}
		n, last, waiting = n-1, pid, time.Now()
	}
	return nil
}

func TestFaultsHelperKilledAgainAndAgain(t *testing.T) {
	b := newBox(t)
	b.write("private", "private\n")
	b.write("~/revoked/file", "")
	b.write("~/toggled/file", "")
	b.sh("nd7 deny --always --read private")
	sessions := make([]session, sized(4, 20))
	for i := range sessions {
		sessions[i] = b.start("--write ~/revoked")
		b.sh("nd7 deny ~/revoked --session " + sessions[i].id)
	}
	const trespass = `{ echo x >~/outside/file || echo x >~/revoked/file || read <private; } 2>/dev/null && touch gained`
	var loops []func() result
	for _, s := range sessions {
		loops = append(loops, s.begin(numberedHooks(trespass)))
	}
	unconfined := b.spawn(numberedHooks(""))

	over := make(chan struct{})
	go func() {
		defer close(over)
		if err := b.killHelpers(sized(20, 200)); err != nil {
			t.Error(err)
		}
	}()
	defer func() { <-over }()
	// A change may fail as its helper dies. One that succeeds has taken effect, in its own session alone.
	for changing, running := sessions[0], true; running; {
		if b.try("nd7 allow ~/toggled --session "+changing.id).status == 0 {
			changing.ok("echo x >~/toggled/file")
			sessions[1].refused("echo x >~/toggled/file")
		}
		if b.try("nd7 deny ~/toggled --session "+changing.id).status == 0 {
			changing.refused("echo x >~/toggled/file")
		}
		select {
		case <-over:
			running = false
		case <-time.After(50 * time.Millisecond):
		}
	}

	b.write("~/stop", "")
	b.awaitPrompts("hooked", unconfined.wait().text())
	frames := 0
	for i, s := range sessions {
		sent := loops[i]()
		s.end()
		b.awaitSealed(s.id, "exit")
		b.equal(b.prompted(s.id)+sent.stderr, sent.text())
		for _, gap := range b.frames(s.id, "gap") {
			b.equal(gap.Body.Reason, "torn_line") // a write that was never acknowledged, and came again
		}
		frames += strings.Count(b.read(eventsOf(s.id)), "\n")
	}
	b.equal(b.tree("gained")+b.read("~/outside/file")+b.read("~/revoked/file"), "absentprecious\n")
	b.omits(b.sh("nd7 helper stop; nd7 verify --all; nd7 verify hooked"), "only up to")
	b.omits(b.read(stateFolder+"/helper.log"), "goroutine ")
	t.Logf("%d frames in %d sessions", frames, len(sessions))
}
