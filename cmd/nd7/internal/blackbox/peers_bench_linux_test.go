package blackbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A side is one way to do a benchmark's work.
type side struct {
	name string
	run  func() time.Duration
}

// inTurn runs each side once to warm up, and then all in turn. It reports the medians, as NAME-ms.
func inTurn(bench *testing.B, sides ...side) {
	samples := make([][]time.Duration, len(sides))
	for _, s := range sides {
		s.run()
	}
	for bench.Loop() {
		for i, s := range sides {
			samples[i] = append(samples[i], s.run())
		}
	}
	bench.ReportMetric(0, "ns/op")
	for i, s := range sides {
		bench.ReportMetric(milliseconds(samples[i]), s.name+"-ms")
	}
}

// peers are a command under nd7, with no sandbox, and under each other sandbox with a like policy.
func (b *box) peers(flags string, command ...string) []side {
	b.need("bwrap", "socat", "rg")
	b.needNode()
	srt, err := filepath.Abs(module + "/.build/bench/node_modules/.bin/srt")
	if _, statErr := os.Stat(srt); err != nil || statErr != nil {
		b.Skip("sandbox-runtime is missing; scripts/bench installs it")
	}
	b.write("~/.ssh/id", secret)
	b.write("~/srt.json", fmt.Sprintf(`{"network": {"allowedDomains": [], "deniedDomains": []},
		"filesystem": {"denyRead": ["~/.ssh"], "allowWrite": [%q], "denyWrite": []}}`, b.dir))
	bwrap := strings.Fields(fmt.Sprintf(`--unshare-user --unshare-pid --unshare-net --unshare-ipc --die-with-parent
		--ro-bind / / --dev /dev --proc /proc --tmpfs /run --tmpfs %s/.ssh --bind %[2]s %[2]s --ro-bind %[2]s/.git/hooks %[2]s/.git/hooks`, b.home, b.dir))
	var quoted []string
	for _, word := range command {
		quoted = append(quoted, quote(word))
	}
	return []side{
		{"srt", b.timed(os.DevNull, srt, "--settings", b.path("~/srt.json"), "-c", strings.Join(quoted, " "))},
		{"plain", b.timed(os.DevNull, command[0], command[1:]...)},
		{"nd7", b.timed(os.DevNull, "nd7", slices.Concat(strings.Fields("run "+flags+" --"), command)...)},
		{"bwrap", b.timed(os.DevNull, "bwrap", append(bwrap, command...)...)},
	}
}

// manyFiles fills a folder, 200 to each of its subfolders.
func (b *box) manyFiles(folder string, count int, content string) {
	for i := range count {
		b.write(fmt.Sprintf("%s/%d/%d", folder, i/200, i), content)
	}
}

func BenchmarkStart(bench *testing.B) {
	inTurn(bench, newBox(bench).peers("", "/bin/true")...)
}

func BenchmarkRecord(bench *testing.B) {
	b := newBox(bench)
	b.write("payload", `{"session_id":"hooked","hook_event_name":"PreToolUse"`+toolCall+`}`)
	inTurn(bench, side{"nd7", b.timed("payload", "nd7", "record")}, side{"plain", b.timed("payload", "/bin/true")})
	b.sh("nd7 verify hooked")
}

// BenchmarkClaude has the real agent read, write and run commands, with a model that answers at once.
func BenchmarkClaude(bench *testing.B) {
	a := newClaude(bench)
	a.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	a.manyFiles("src", 1000, "some source\n")
	task := func(line string) func() time.Duration {
		run := a.timed(os.DevNull, "sh", "-c", "exec "+line+" "+a.task)
		return func() time.Duration {
			a.sh("rm -f made*")
			var steps []step
			for i := range 10 {
				name := fmt.Sprint("made", i)
				steps = append(steps, a.fileStep("Read", fmt.Sprint("src/0/", i)), a.fileStep("Write", name, "content", "new\n"),
					bash("echo more >>"+name), bash("git status --short"), bash("grep -c . "+name))
			}
			a.plan(steps...)
			took := run()
			a.equal(a.read("made9"), "new\nmore\n")
			return took
		}
	}
	// What Claude Code itself spends on running two hooks for each call.
	const idle = `[{"hooks":[{"type":"command","command":"/bin/true","args":[]}]}]`
	a.write("~/idle.json", `{"hooks":{"PreToolUse":`+idle+`,"PostToolUse":`+idle+`}}`)
	confined, plain := a.line, a.unconfined().line
	inTurn(bench, side{"nd7", task(confined)}, side{"plain", task(plain)}, side{"idle", task(plain + " --settings ~/idle.json")})
}

// BenchmarkWork counts the start of each sandbox. Undo's first snapshot has a benchmark of its own.
func BenchmarkWork(bench *testing.B) {
	b := newBox(bench)
	b.write("go.mod", "module hello\n\ngo 1.22\n")
	b.write("main.go", "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(\"hello\") }\n")
	b.manyFiles("src", 20_000, strings.Repeat("some source\n", 200))
	b.write(".gitignore", ".scratch\n")
	b.sh("mkdir .scratch; git add -A; git commit -qm source; sleep 1; git status")
	for name, script := range map[string]string{
		// The other sandboxes can write only the project.
		"GoBuild":   `[ -n "$ND7_SESSION" ] || export GOCACHE=$PWD/.scratch/cache TMPDIR=$PWD/.scratch; go build -a -buildvcs=false`,
		"GitStatus": "for i in $(seq 20); do git status --short; done",
		"Grep":      "for i in $(seq 5); do ! grep -r absent src; done",
	} {
		bench.Run(name, func(bench *testing.B) { inTurn(bench, b.in(bench).peers("--no-undo", "sh", "-ec", script)...) })
	}
}

func BenchmarkManyFiles(bench *testing.B) {
	b := newBox(bench)
	b.manyFiles("~/files", 20_000, "")
	b.sh("tar cf ~/files.tar -C ~ files")
	inTurn(bench, b.peers("", "sh", "-ec", "tar xf ~/files.tar; rm -r files")...)
}

// BenchmarkDownload has curl fetch 2 GiB from the loopback, by a tunnel as for https.
func BenchmarkDownload(bench *testing.B) {
	b := newBox(bench)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(2<<30))
		piece := make([]byte, 1<<20)
		for range 2 << 10 {
			_, _ = w.Write(piece)
		}
	}))
	defer server.Close()
	host := siteName + ":" + portOf(server.Listener.Addr())
	curl := []string{"curl", "-fsS", "--proxytunnel", "-o", os.DevNull, "http://" + host}
	inTurn(bench, side{"nd7", b.timed(os.DevNull, "nd7", append([]string{"run", "--host", host, "--"}, curl...)...)}, side{"plain", b.timed(os.DevNull, curl[0], curl[1:]...)})
}
