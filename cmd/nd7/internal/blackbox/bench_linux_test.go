package blackbox

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func milliseconds(samples []time.Duration) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2].Seconds() * 1000
}

// ratio takes two measurements in turn, after one of each to warm up, and reports their medians.
func ratio(b *testing.B, subject, yardstick func() time.Duration) {
	subject()
	yardstick()
	var x, y []time.Duration
	for b.Loop() {
		x, y = append(x, subject()), append(y, yardstick())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(x), "ms")
	b.ReportMetric(milliseconds(y), "yardstick-ms")
	b.ReportMetric(milliseconds(x)/milliseconds(y), "ratio")
}

// timed measures a command, with no shell around it and a file as its input.
func (b *box) timed(input, program string, args ...string) func() time.Duration {
	program = b.sh("type -P " + program)
	return func() time.Duration {
		stdin, err := os.Open(b.path(input))
		b.check(err)
		defer stdin.Close()
		cmd := b.command(program, args...)
		cmd.Stdin, cmd.Stderr = stdin, os.Stderr
		start := time.Now()
		b.check(cmd.Run())
		return time.Since(start)
	}
}

// bothSides compares a script in a session, whose start is counted, with the same outside.
func (b *box) bothSides(bench *testing.B, script string) {
	ratio(bench, b.timed(os.DevNull, "nd7", "run", "--", "sh", "-ec", script), b.timed(os.DevNull, "sh", "-ec", script))
}

func BenchmarkStart(bench *testing.B) {
	b := newBox(bench)
	b.need("bwrap")
	b.write("~/.ssh/id", secret)
	alike := strings.Fields(fmt.Sprintf(`--unshare-user --unshare-pid --unshare-net --unshare-ipc --die-with-parent
		--ro-bind / / --dev /dev --proc /proc --tmpfs /run --tmpfs %s/.ssh
		--bind %[2]s %[2]s --ro-bind %[2]s/.git/hooks %[2]s/.git/hooks /bin/true`, b.home, b.dir))
	ratio(bench, b.timed(os.DevNull, "nd7", "run", "--", "/bin/true"), b.timed(os.DevNull, "bwrap", alike...))
}

func BenchmarkRecord(bench *testing.B) {
	b := newBox(bench)
	b.write("payload", `{"session_id":"hooked","hook_event_name":"PreToolUse"`+toolCall+`}`)
	ratio(bench, b.timed("payload", "nd7", "record"), b.timed("payload", "/bin/true"))
	b.sh("nd7 verify hooked")
}

func BenchmarkGoBuild(bench *testing.B) {
	b := newBox(bench)
	b.write("go.mod", "module hello\n\ngo 1.22\n")
	b.write("main.go", "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(\"hello\") }\n")
	b.bothSides(bench, "go build -a")
}

func BenchmarkManyFiles(bench *testing.B) {
	b := newBox(bench)
	for i := range 20000 {
		b.write(fmt.Sprintf("~/files/%d/%d", i/200, i), "x")
	}
	b.sh("tar cf ~/files.tar -C ~ files")
	b.bothSides(bench, "tar xf ~/files.tar; rm -r files")
}

// BenchmarkRequest times a refused connection until a watcher prints its request,
// and nd7 approve from its start until that connection has reached its server.
func BenchmarkRequest(bench *testing.B) {
	b := newBox(bench)
	server := b.newService("tcp", "127.0.0.1:0")
	_, port, _ := strings.Cut(server.address, ":")
	client, orders := b.feed("exec " + inside("", "echo up; while read -r word; do echo $word >/dev/tcp/127.0.0.1/"+port+"; done 2>/dev/null"))
	client.await(&client.stdout, "up")

	stream, w, err := os.Pipe()
	b.check(err)
	defer stream.Close()
	watcher := b.command(b.bin+"/nd7", "requests", "--watch", "--json")
	watcher.Stdout = w
	b.spawnWith(watcher)
	w.Close()
	events := bufio.NewScanner(stream)
	deny := func(word string) request {
		b.check(stream.SetReadDeadline(time.Now().Add(patience)))
		fmt.Fprintln(orders, word)
		for events.Scan() {
			if r := lines[request](b, events.Text()+"\n")[0]; r.Event == "opened" {
				return r
			}
		}
		b.Fatal("the watcher fell silent")
		return request{}
	}
	// Only once it has printed a request is the watcher known to be listening.
	b.sh("nd7 approve " + deny("first").ID)
	fmt.Fprintln(orders, "second")
	client.await(&server.got, "second")
	b.sh("nd7 deny --port " + port)

	var toWatcher, toEffect []time.Duration
	for bench.Loop() {
		word, start := fmt.Sprintf("word%d.", len(toEffect)), time.Now()
		r := deny(word)
		toWatcher = append(toWatcher, time.Since(start))
		b.awaitHeld(port)

		start = time.Now()
		approve := b.spawnWith(b.command(b.bin+"/nd7", "approve", r.ID))
		for !strings.Contains(server.got.String(), word) {
			if time.Sleep(50 * time.Microsecond); time.Since(start) > patience {
				b.Fatal("the connection did not go on")
			}
		}
		toEffect = append(toEffect, time.Since(start))
		b.exits(0, approve.wait())
		b.sh("nd7 deny --port " + port)
	}
	bench.ReportMetric(0, "ns/op")
	bench.ReportMetric(milliseconds(toWatcher), "denial-to-watcher-ms")
	bench.ReportMetric(milliseconds(toEffect), "answer-to-effect-ms")
}
