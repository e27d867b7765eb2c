// Package gitconfig reads git's config files without running git, and tells a
// harmless change from one that could make git run something.
//
// The parser must never see fewer settings than git does, so it refuses all
// that it is not sure of.
package gitconfig

import (
	"errors"
	"fmt"
	"strings"
)

// MaxSize is the largest config file that is read.
const MaxSize = 4 << 20

// A Setting is one key and value. Section and Name are in lower case.
type Setting struct {
	Section, Subsection, Name string
	Value                     string // "true" for a key that has none
}

// Key spells the setting's key as git config takes it.
func (s Setting) Key() string {
	if s.Subsection == "" {
		return s.Section + "." + s.Name
	}
	return s.Section + "." + s.Subsection + "." + s.Name
}

type parser struct {
	text string
	at   int
}

// next returns a newline at the end of the text, as git's reader does.
func (p *parser) next() byte {
	p.at++
	if p.at > len(p.text) {
		return '\n'
	}
	return p.text[p.at-1]
}

// Parse returns the settings in order, and on an error those before it.
func Parse(data []byte) ([]Setting, error) {
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if strings.ContainsAny(text, "\x00\r") {
		return nil, errors.New("it has a NUL or a lone carriage return")
	}
	p := &parser{text: text}
	var all []Setting
	var s Setting
	for p.at < len(text) {
		ok := true
		switch c := p.next(); {
		case c == '\n' || isBlank(c):
		case c == '#' || c == ';':
			p.skipLine()
		case c == '[':
			s.Section, s.Subsection, ok = p.header()
		case isLetter(c) && s.Section != "":
			p.at--
			if s.Name, s.Value, ok = p.setting(); ok {
				all = append(all, s)
			}
		default:
			ok = false
		}
		if !ok {
			return all, fmt.Errorf("line %d is not git config", 1+strings.Count(text[:min(p.at-1, len(text))], "\n"))
		}
	}
	return all, nil
}

func (p *parser) skipLine() {
	for c := p.next(); c != '\n'; {
		c = p.next()
	}
}

// word returns a name in lower case and the first character after it that is not blank.
func (p *parser) word(dots bool) (word string, after byte, blanks bool) {
	start := p.at
	for after = p.next(); isLetter(after) || '0' <= after && after <= '9' || after == '-' || dots && after == '.'; {
		after = p.next()
	}
	word = strings.ToLower(p.text[start : p.at-1])
	for ; isBlank(after); after = p.next() {
		blanks = true
	}
	return word, after, blanks
}

func (p *parser) header() (section, subsection string, ok bool) {
	section, c, blanks := p.word(true)
	if !blanks {
		section, subsection, dotted := strings.Cut(section, ".")
		return section, subsection, c == ']' && section != "" && dotted == (subsection != "")
	}
	if c != '"' || section == "" || strings.Contains(section, ".") {
		return "", "", false
	}
	var name []byte
	for c = p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return "", "", false
		}
		name = append(name, c)
	}
	return section, string(name), len(name) > 0 && p.next() == ']'
}

func (p *parser) setting() (name, value string, ok bool) {
	name, c, _ := p.word(false)
	if c != '=' {
		return name, "true", c == '\n'
	}
	var out, blanks []byte
	for quoted := false; ; {
		switch c = p.next(); {
		case c == '\n':
			return name, string(out), !quoted
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			return name, string(out), true
		case !quoted && isBlank(c):
			if len(out) > 0 {
				blanks = append(blanks, c)
			}
			continue
		}
		out, blanks = append(out, blanks...), nil
		switch c {
		case '"':
			quoted = !quoted
		case '\\':
			if c = p.next(); c == '\n' {
				continue
			}
			i := strings.IndexByte(`tbn\"`, c)
			if i < 0 {
				return "", "", false
			}
			out = append(out, "\t\b\n\\\""[i])
		default:
			out = append(out, c)
		}
	}
}

func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
