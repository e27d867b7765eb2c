package seatbelt

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxPath      = 1023 // PATH_MAX, less the NUL
	maxSpellings = 64
)

// spellings appends to all p with each of its names as given, in NFC and in NFD. The
// file system takes them all for one path, and each name on the way keeps the
// form in which it was made.
func spellings(all []string, p string) ([]string, error) {
	switch {
	case !isClean(p):
		return nil, inexpressible(p, "it is not a clean, absolute path")
	case len(p) > maxPath:
		return nil, inexpressible(p, "it is longer than 1,023 bytes")
	case strings.Contains(p, "\x00") || !utf8.ValidString(p):
		return nil, inexpressible(p, "it holds a NUL byte or is not UTF-8")
	case strings.Contains(p, "${"):
		return nil, inexpressible(p, "Seatbelt takes ${ for the start of a variable")
	case utf8.RuneCountInString(p) == len(p):
		return append(all, p), nil
	}
	dirs := []string{""}
	for name := range strings.SplitSeq(p[1:], "/") {
		forms := []string{name, norm.NFC.String(name), norm.NFD.String(name)}
		slices.Sort(forms)
		var longer []string
		for _, form := range slices.Compact(forms) {
			for _, dir := range dirs {
				longer = append(longer, dir+"/"+form)
			}
		}
		if dirs = longer; len(dirs) > maxSpellings {
			return nil, inexpressible(p, "too many of its names have more than one Unicode form")
		}
	}
	return append(all, dirs...), nil
}

// isClean leaves to path.Clean, which is slow, only the paths that give cause.
func isClean(p string) bool {
	suspect := strings.Contains(p, "//") || strings.Contains(p, "/.") || strings.HasSuffix(p, "/")
	return path.IsAbs(p) && (!suspect || path.Clean(p) == p)
}

func inexpressible(p, why string) error {
	return &refusal{
		fmt.Sprintf("a macOS sandbox profile cannot name %+.200q: %s", p, why),
		"rename it, or take back the rule that names it; nd7 rules lists them",
	}
}

// twins are the characters that APFS takes for ASCII letters, so that .zſhrc is
// .zshrc. Seatbelt is not known to do the same.
var twins = [...]struct{ letters, char string }{
	{"s", "ſ"}, {"k", "\u212a"}, {"ss", "ß"}, {"ss", "ẞ"},
	{"ff", "ﬀ"}, {"fi", "ﬁ"}, {"fl", "ﬂ"}, {"ffi", "ﬃ"}, {"ffl", "ﬄ"}, {"st", "ﬅ"}, {"st", "ﬆ"},
}

func startsWith(s, letters string) bool {
	return len(s) >= len(letters) && strings.EqualFold(s[:len(letters)], letters)
}

// twinPrefixes lists how p begins when its last name is spelt with a twin.
func twinPrefixes(p string) (all []string) {
	for i := strings.LastIndexByte(p, '/') + 1; i < len(p); i++ {
		for _, twin := range twins {
			if startsWith(p[i:], twin.letters) {
				all = append(all, p[:i]+twin.char)
			}
		}
	}
	return all
}

// anySpelling gives a regex for an ASCII name in any case and with any twins.
// Apple's engine has no flags, so it takes any other characters for a twin.
func anySpelling(name string) string {
	var b strings.Builder
	for name != "" {
		n := 0
		for _, twin := range twins {
			if startsWith(name, twin.letters) {
				n = max(n, len(twin.letters))
			}
		}
		switch n {
		case 0:
			b.WriteString(anyCase(name[:1]))
		case 1:
			b.WriteString("(" + anyCase(name[:1]) + "|[^ -~]+)")
		default:
			b.WriteString("(" + anySpelling(name[:1]) + anySpelling(name[1:n]) + "|[^ -~]+)")
		}
		name = name[max(n, 1):]
	}
	return b.String()
}

func anyCase(char string) string {
	if lower, upper := strings.ToLower(char), strings.ToUpper(char); lower != upper {
		return "[" + lower + upper + "]"
	}
	return escape(char)
}

// escape makes a regex of one of the policy's own names, whose only special character is the dot.
func escape(name string) string { return strings.ReplaceAll(name, ".", `\.`) }

func oneOf(spell func(string) string, names ...string) string {
	spelt := make([]string, len(names))
	for i, name := range names {
		spelt[i] = spell(name)
	}
	return "(" + strings.Join(spelt, "|") + ")"
}

// noneOf gives a regex for any name but words, whose first letters differ.
func noneOf(words ...string) string {
	var firsts, branches string
	for _, word := range words {
		rest := "[^/]+"
		for i := len(word) - 1; i > 0; i-- {
			letter := anyCase(word[i : i+1])
			rest = "([^/" + letter[1:] + "[^/]*|" + letter + rest + ")?"
		}
		firsts += strings.Trim(anyCase(word[:1]), "[]")
		branches += "|" + anyCase(word[:1]) + rest
	}
	return "([^/" + firsts + "][^/]*" + branches + ")"
}
