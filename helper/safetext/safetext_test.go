package safetext

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// lines maps text to what Line makes of it.
var lines = map[string]string{
	"":                      "",
	"naïve 日本語 it's":        "naïve 日本語 it's",
	"a\nb\tc\r\x7f":         `a\nb\tc\x0d\x7f`,
	"\x1b]0;title\x07":      `\x1b]0;title\x07`,
	"\u009b2J \x9b2J":       `\u009b2J \x9b2J`,
	"exe.\u202etxt":         `exe.\u202etxt`,
	"a\u200b\u00a0\u2028b":  `a\u200b\u00a0\u2028b`,
	"\u3164\u2800\ufe0f":    `\u3164\u2800\ufe0f`,
	"\U000e0041":            `\U000e0041`,
	"$(id) `id` ~ * ! \\ =": "$(id) `id` ~ * ! \\ =",
}

func TestLine(t *testing.T) {
	for text, want := range lines {
		if got := Line(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCutting(t *testing.T) {
	got := strings.Join([]string{Short("日本語", 3), Short("日本語です", 3), Short("\x1b\x1b", 6), Tail("/a/b", 4), Tail("/a/b/c", 4)}, " ")
	if want := `日本語 日本… \x1b\… /a/b …b/c`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQuotedTextPastesAsItself(t *testing.T) {
	for text := range lines {
		shell := exec.Command("bash", "-c", "printf '[%s]' "+Quote(text))
		shell.Env = []string{"HOME=" + t.TempDir()}
		if out, err := shell.Output(); err != nil || string(out) != "["+text+"]" {
			t.Errorf("%s gave %q, %v", Quote(text), out, err)
		}
	}
}

func harmless(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return r != ' ' && unicode.In(r, unicode.C, unicode.Z) })
}

func FuzzText(f *testing.F) {
	for text := range lines {
		f.Add(text, uint8(4))
	}
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		line, limit := Line(text), int(n)+1
		if !harmless(line) || Line(line) != line || !harmless(Quote(text)) {
			t.Errorf("Line %q, Quote %q", line, Quote(text))
		}
		short, tail := Short(text, limit), Tail(text, limit)
		for _, cut := range []string{short, tail} {
			if !harmless(cut) || utf8.RuneCountInString(cut) != min(limit, utf8.RuneCountInString(line)) {
				t.Errorf("%q cut to %d is %q", line, limit, cut)
			}
		}
		if !strings.HasPrefix(line, strings.TrimSuffix(short, "…")) || !strings.HasSuffix(line, strings.TrimPrefix(tail, "…")) {
			t.Errorf("%q gave %q and %q", line, short, tail)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for text := range lines {
		f.Add(`"` + text + `"`)
	}
	f.Add("{\n\t\"a\": [1]\n}")
	f.Add("{\r\n\t\"a\": [1]\r\n}")
	f.Fuzz(func(t *testing.T, text string) {
		safe := JSON([]byte(text))
		if !harmless(strings.NewReplacer("\n", "", "\t", "").Replace(string(safe))) {
			t.Errorf("%q", safe)
		}
		var before, after string
		if json.Valid([]byte(text)) && !json.Valid(safe) ||
			json.Unmarshal([]byte(text), &before) == nil && (json.Unmarshal(safe, &after) != nil || before != after) {
			t.Errorf("%q became %q", text, safe)
		}
	})
}
