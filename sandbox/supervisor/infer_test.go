package supervisor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func refusals() map[string]string {
	return map[string]string{
		"touch: /a/b c: Operation not permitted":                             "/a/b c",
		"touch: cannot touch '/a/b': Operation not permitted":                "/a/b",
		"mkdir: cannot create directory ‘/a/b’: Operation not permitted":     "/a/b",
		"/bin/bash: line 1: ../b: Operation not permitted":                   "../b",
		"sh: can't create /a/b: Operation not permitted":                     "/a/b",
		"zsh:1: operation not permitted: /a/b":                               "/a/b",
		"mv: rename /p/a to /a/b: Operation not permitted":                   "/a/b",
		"Error: EPERM: operation not permitted, open '/a/b'":                 "/a/b",
		"PermissionError: [Errno 1] Operation not permitted: '/a/b'":         "/a/b",
		"open /a/go: operation not permitted":                                "/a/go",
		"dial unix /a/s.sock: connect: operation not permitted":              "/a/s.sock",
		"failed to create directory `/a/b`: Operation not permitted":         "/a/b",
		"Operation not permitted @ rb_sysopen - /a/b (Errno::EPERM)":         "/a/b",
		"java.io.FileNotFoundException: /a/b (Operation not permitted)":      "/a/b",
		"/a/b (Operation not permitted)":                                     "/a/b",
		"fatal: Unable to create '/a/b.lock': Operation not permitted\r":     "/a/b.lock",
		"/bin/bash: kill: (12) - Operation not permitted":                    "",
		"/usr/bin/tool: Operation not permitted":                             "",
		"dial tcp 127.0.0.1:80: connect: operation not permitted":            "",
		"touch: /a/b: Permission denied":                                     "",
		"touch: /" + strings.Repeat("a", 9000) + ": Operation not permitted": "",
	}
}

func TestRefusedPaths(t *testing.T) {
	for line, want := range refusals() {
		if got := refusedPaths("before /x\n" + line + "\n" + line + "\nafter /y"); strings.Join(got, "|") != want {
			t.Errorf("%.100s: got %q, want %q", line, got, want)
		}
	}
	var flood strings.Builder
	for i := range 10 * maxClues {
		fmt.Fprintf(&flood, "rm: /a/%d: Operation not permitted\n", i)
	}
	if got := refusedPaths(flood.String()); len(got) != maxClues {
		t.Errorf("got %d paths from a flood", len(got))
	}
}

func FuzzRefusedPaths(f *testing.F) {
	for line := range refusals() {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, output string) {
		files := refusedPaths(output)
		for i, file := range files {
			if file == "" || !strings.Contains(output, file) && !strings.Contains(output, "‘") || strings.Contains(file, "\n") || slices.Index(files, file) != i {
				t.Errorf("got %q", files)
			}
		}
	})
}

func TestWritableOutside(t *testing.T) {
	if !writableOutside(t.TempDir() + "/not/made/yet") {
		t.Error("a path in the user's own folder cannot be written")
	}
	if got := writableOutside("/bin/sh"); got != (os.Getuid() == 0) {
		t.Errorf("user %d can write /bin/sh: %v", os.Getuid(), got)
	}
}
