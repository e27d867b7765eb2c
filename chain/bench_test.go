package chain

import (
	"fmt"
	"slices"
	"testing"
)

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{1 << 10, 1 << 20} {
		b.Run(fmt.Sprint("body=", size), func(b *testing.B) {
			w, e := mustOpen(b, newDir(b)), padded(sent("a", 0), size)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				e.Counter++
				must(b, w.Append(e))
			}
		})
	}
}

// onLogs runs f on logs of several shapes.
func onLogs(b *testing.B, f func(b *testing.B, dir string, size int)) {
	for _, c := range []struct{ frames, body int }{{100, 1 << 10}, {50000, 1 << 10}, {1, MaxPayload}} {
		b.Run(fmt.Sprintf("frames=%d/body=%d", c.frames, c.body), func(b *testing.B) {
			dir := newDir(b)
			record(b, dir, slices.Repeat([]Event{padded(prompt, c.body)}, c.frames)...)
			b.ReportAllocs()
			f(b, dir, len(get(b, dir, logFile)))
		})
	}
}

func BenchmarkVerify(b *testing.B) {
	onLogs(b, func(b *testing.B, dir string, size int) {
		b.SetBytes(int64(size))
		for b.Loop() {
			if d := mustVerify(b, dir).Damage; d != nil {
				b.Fatal(d)
			}
		}
	})
}

func BenchmarkSummarize(b *testing.B) {
	onLogs(b, func(b *testing.B, dir string, _ int) {
		for b.Loop() {
			_, err := Summarize(dir)
			must(b, err)
		}
	})
}
