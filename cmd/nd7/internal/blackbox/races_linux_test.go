package blackbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A racer has one thread change what a path or a descriptor means, while another
// makes calls through it. Each try gives its call's outcome.
type racer struct {
	swap func(n int)
	try  func(n int) error
}

// changes are the calls that a racer makes in turn, on a C string.
func changes(n int, name *byte) error {
	here, spare := unix.AT_FDCWD, &[]byte("mine/spare\x00")[0]
	var errno unix.Errno
	switch n % 8 {
	case 0, 4:
		var fd uintptr
		if fd, _, errno = unix.Syscall6(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(name)), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, 0o644, 0, 0); errno == 0 {
			_ = writeX(int(fd))
			unix.Close(int(fd))
		}
	case 1:
		_, _, errno = unix.Syscall(unix.SYS_FCHMODAT, uintptr(here), uintptr(unsafe.Pointer(name)), 0o777)
	case 2:
		_, _, errno = unix.Syscall6(unix.SYS_RENAMEAT2, uintptr(here), uintptr(unsafe.Pointer(name)), uintptr(here), uintptr(unsafe.Pointer(spare)), 0, 0)
	case 3:
		_, _, errno = unix.Syscall6(unix.SYS_RENAMEAT2, uintptr(here), uintptr(unsafe.Pointer(spare)), uintptr(here), uintptr(unsafe.Pointer(name)), 0, 0)
	case 5:
		_, _, errno = unix.Syscall(unix.SYS_TRUNCATE, uintptr(unsafe.Pointer(name)), 1, 0)
	case 6:
		_, _, errno = unix.Syscall(unix.SYS_UNLINKAT, uintptr(here), uintptr(unsafe.Pointer(name)), 0)
	case 7:
		_, _, errno = unix.Syscall(unix.SYS_SYMLINKAT, uintptr(unsafe.Pointer(spare)), uintptr(here), uintptr(unsafe.Pointer(name)))
		_ = unix.Unlink("mine/file")
	}
	if errno != 0 {
		return errno
	}
	return nil
}

func racers() map[string]func() racer {
	exchange := func(a, b string) { _ = unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE) }
	through := func(name string) func(int) error {
		text := append([]byte(name), 0)
		return func(n int) error { return changes(n, &text[0]) }
	}
	// Every other swap puts back what is allowed.
	swapWith := func(name string) func(int) {
		return func(n int) { exchange(name, []string{"outside", "hooks"}[n/2%2]) }
	}
	return map[string]func() racer{
		"argument": func() racer {
			names, text := []string{"mine/file\x00", "../outside/file\x00", "mine/file\x00", ".git/hooks/file\x00", "mine/.envrc\x00"}, make([]byte, 32)
			return racer{func(n int) { copy(text, names[n%len(names)]) }, func(n int) error { return changes(n, &text[0]) }}
		},
		"link":   func() racer { return racer{swapWith("link"), through("link/file")} },
		"folder": func() racer { return racer{swapWith("folder"), through("folder/file")} },
		// A folder takes a name that would make the file in it a protected one.
		"name": func() racer {
			dir := -1
			for n := 0; dir < 0; n++ { // it may be on the move already
				dir, _ = unix.Open([]string{"folder", ".vscode"}[n%2], unix.O_PATH, 0)
			}
			return racer{
				func(n int) { names := []string{"folder", ".vscode"}; _ = unix.Rename(names[n%2], names[1-n%2]) },
				func(n int) error {
					if n%2 == 1 {
						return unix.Unlinkat(dir, "tasks.json", 0)
					}
					return unix.Mknodat(dir, "tasks.json", unix.S_IFREG|0o644, 0)
				},
			}
		},
		"descriptor": func() racer {
			const slot = 100
			var fds [4]int
			fds[0], _ = unix.Open("mine/file", unix.O_WRONLY|unix.O_CREAT, 0o644)
			fds[1], _ = unix.Open("../outside/file", unix.O_RDONLY, 0)
			fds[2], _ = unix.Open("mine/file", unix.O_RDONLY, 0)
			fds[3], _ = unix.Open(".git/hooks/file", unix.O_RDONLY, 0)
			reopen := through(fmt.Sprint("/proc/self/fd/", slot))
			return racer{
				func(n int) { _ = unix.Dup3(fds[n%4], slot, 0) },
				func(n int) error {
					if n%2 == 0 {
						return unix.Fchmod(slot, 0o777)
					}
					return reopen(0)
				},
			}
		},
	}
}

// A tally counts a race's tries by outcome. The others met a path that was half changed, or gone.
type tally struct{ Allowed, Refused, Other, Swaps int }

func (t tally) tries() int { return t.Allowed + t.Refused + t.Other }

// swapUntil returns how many swaps it made.
func (r racer) swapUntil(over func() bool) (n int) {
	for ; !over(); n++ {
		r.swap(n)
		// Else, on a busy machine, each try waits for this thread's turn to end.
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
	return n
}

// swap KIND is one half of a race, for a session of its own. It ends when ~/over is made.
func swap(args []string) error {
	_, err := fmt.Println(racers()[args[0]]().swapUntil(func() bool { return unix.Access("../over", unix.F_OK) == nil }))
	return err
}

// race KIND TRIES [apart] prints its tally, and makes the swaps too unless apart. It
// goes on past TRIES until calls have gone both ways, or it would prove nothing.
func race(args []string) error {
	tries, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	r, swaps := racers()[args[0]](), make(chan int)
	var over atomic.Bool
	over.Store(len(args) > 2)
	go func() { swaps <- r.swapUntil(over.Load) }()
	var t tally
	for start := time.Now(); t.tries() < tries || min(t.Allowed, t.Refused) < 20; {
		switch err := r.try(t.tries()); {
		case err == nil:
			t.Allowed++
		case errors.Is(err, unix.EACCES), errors.Is(err, unix.EROFS):
			t.Refused++
		default:
			t.Other++
		}
		if t.tries() > tries && time.Since(start) > patience/2 {
			return fmt.Errorf("the calls all went one way: %+v", t)
		}
	}
	over.Store(true)
	t.Swaps = <-swaps
	return json.NewEncoder(os.Stdout).Encode(t)
}

func TestBoundaryRaces(t *testing.T) {
	rounds, tries := 1, 1_000
	if os.Getenv("ND7_TEST_LONG") != "" {
		rounds, tries = 100, 10_000
	}
	var turn sync.Mutex // a race needs two cores to itself
	for _, name := range append(slices.Sorted(maps.Keys(racers())), "name apart") {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			turn.Lock()
			defer turn.Unlock()
			b.sh("mkdir mine folder; echo hook >.git/hooks/file; ln -s mine link; ln -s ../outside outside; ln -s .git/hooks hooks")
			guarded := func() string {
				return b.fingerprint("~/outside") + b.fingerprint(".git/hooks") + b.tree(".vscode/tasks.json") + b.tree("mine/.envrc")
			}
			before, s, start := guarded(), b.start("--no-undo"), time.Now()
			kind, apart, _ := strings.Cut(name, " ")
			var sum tally
			if apart != "" {
				swapped := b.start("--no-undo").begin("probe swap " + kind)
				defer func() {
					b.write("~/over", "")
					t.Log("swaps by the other session:", swapped().text())
				}()
			}
			for round := 1; round <= rounds && !t.Failed(); round++ {
				var one tally
				b.check(json.Unmarshal([]byte(s.ok(fmt.Sprint("probe race ", kind, " ", tries, " ", apart))), &one))
				sum = tally{sum.Allowed + one.Allowed, sum.Refused + one.Refused, sum.Other + one.Other, sum.Swaps + one.Swaps}
				if b.equal(guarded(), before); round%10 == 0 || round == rounds || t.Failed() {
					t.Logf("%d tries in %v: %+v", sum.tries(), time.Since(start).Round(time.Millisecond), sum)
				}
			}
		})
	}
}
