package sbeval

import (
	"errors"
	"path"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// fold maps paths that differ only in case to one string. Bytes that are not
// UTF-8 stay as they are, so that they stay distinct.
func fold(s string) string {
	out := make([]byte, 0, len(s))
	for s != "" {
		c, size := utf8.DecodeRuneInString(s)
		if c == utf8.RuneError {
			out = append(out, s[:size]...)
		} else {
			least := c
			for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
				least = min(least, other)
			}
			out = utf8.AppendRune(out, least)
		}
		s = s[size:]
	}
	return string(out)
}

// checkClean refuses a path that the kernel never presents, so that a rule
// which could not match is an error and not a silent hole.
func checkClean(s string) error {
	if !path.IsAbs(s) || path.Clean(s) != s {
		return errors.New("not a clean, absolute path")
	}
	return nil
}

func pathIs(s string) (matcher, error) {
	want := fold(s)
	return func(r *Request) bool { return r.Path == want }, checkClean(s)
}

func pathUnder(s string) (matcher, error) {
	top := fold(s)
	below := strings.TrimSuffix(top, "/") + "/"
	return func(r *Request) bool { return r.Path == top || strings.HasPrefix(r.Path, below) }, checkClean(s)
}

func pathStarts(s string) (matcher, error) {
	start := fold(s)
	return func(r *Request) bool { return strings.HasPrefix(r.Path, start) }, checkClean(s + "x")
}

func pathLike(s string) (matcher, error) {
	matches, err := compileRegex("is", s)
	return func(r *Request) bool { return r.Path != "" && matches(r.Path) }, err
}

// compileRegex takes only what Apple's engine is known to have: ASCII literals,
// escaped punctuation, . ^ $ | * + ?, plain groups and plain classes. The engine
// accepts some of the rest and then matches nothing, (?:...) for one.
func compileRegex(flags, s string) (func(string) bool, error) {
	lacks := errors.New("regex syntax that Apple's engine lacks")
	if strings.ContainsFunc(s, func(c rune) bool { return c < ' ' || c > '~' }) {
		return nil, lacks
	}
	if s == "" {
		return nil, errors.New("empty regex")
	}
	repeatable := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; c {
		case '\\':
			if i++; i == len(s) || unicode.IsLetter(rune(s[i])) || unicode.IsDigit(rune(s[i])) {
				return nil, lacks
			}
			repeatable = true
		case '[':
			class, _, closed := strings.Cut(s[i+1:], "]")
			if !closed || strings.TrimPrefix(class, "^") == "" || strings.ContainsAny(class, `[\`) {
				return nil, lacks
			}
			i += len(class) + 1
			repeatable = true
		case '*', '+', '?':
			if !repeatable {
				return nil, lacks
			}
			repeatable = false
		case '{', '}':
			return nil, lacks
		default:
			repeatable = strings.IndexByte("(|^$", c) < 0
		}
	}
	s = "(?" + flags + ")" + s
	if known, ok := regexes.Load(s); ok {
		return known.(func(string) bool), nil
	}
	if _, err := syntax.Parse(s, syntax.Perl); err != nil {
		return nil, err
	}
	re := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(s) })
	matches := func(text string) bool { return re().MatchString(text) }
	regexes.Store(s, matches)
	return matches, nil
}

// regexes holds each one's matcher, which compiles it at the first use. Profiles repeat a few long ones.
var regexes sync.Map
