package seatbelt

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// Apple's compiler crashes at about 17,000 filters.
	maxFilters = 12000
	// It packs the strings of one rule into 64 KiB. A longer list is split well before that.
	maxRuleBytes, splitBytes = 60000, 16000
	// Its reader takes 1,023 bytes in one string.
	maxRegex = 1000
	// ARG_MAX is 1 MiB. The command and the environment get the other half.
	maxArgBytes = 512 << 10
)

// A refusal says why there is no profile.
type refusal struct{ problem, hint string }

func (e *refusal) Error() string { return e.problem }

// Hint says what to do about it.
func (e *refusal) Hint() string { return e.hint }

var errTooLarge = &refusal{
	"the rules are more than a macOS sandbox profile can hold",
	"list them with nd7 rules, and grant one folder in place of many paths in it",
}

// A filter is a condition in the profile language, with what it costs the compiler.
type filter struct {
	text         string
	count, bytes int
}

// The language has no constants, so these two are simplified away.
var never, always = filter{}, filter{text: "always"}

func atom(text string) filter { return filter{text, 1, len(text)} }

func anyOf(terms ...filter) filter { return join("(require-any", never, always, terms) }

func allOf(terms ...filter) filter { return join("(require-all", always, never, terms) }

func join(head string, neutral, decisive filter, terms []filter) filter {
	if slices.Contains(terms, decisive) {
		return decisive
	}
	sum, last, n, size := filter{}, neutral, 0, len(head)+1
	for _, term := range terms {
		if term != neutral {
			sum.count, sum.bytes = sum.count+term.count, sum.bytes+term.bytes
			last, n, size = term, n+1, size+1+len(term.text)
		}
	}
	if n <= 1 {
		return last
	}
	var text strings.Builder
	text.Grow(size)
	text.WriteString(head)
	for _, term := range terms {
		if term != neutral {
			text.WriteByte(' ')
			text.WriteString(term.text)
		}
	}
	text.WriteByte(')')
	sum.text = text.String()
	return sum
}

func not(f filter) filter {
	switch f {
	case never:
		return always
	case always:
		return never
	}
	return filter{"(require-not " + f.text + ")", f.count, f.bytes}
}

// A span is a run of parameters.
type span struct{ first, end int }

// A builder gathers a profile's text and parameters, and keeps the first error.
type builder struct {
	tag     string
	text    strings.Builder
	params  []Param
	names   map[string]span // the parameters that spell each path
	filters int
	err     error
}

// start makes room for a profile of about so many paths.
func (b *builder) start(tag string, paths int) {
	b.tag, b.params, b.names = tag, make([]Param, 0, paths), make(map[string]span, paths)
	b.text.Grow(16<<10 + 64*paths)
	b.text.WriteString("(version 1)\n")
}

func (b *builder) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *builder) literal(path string) filter { return b.path("literal", path) }

func (b *builder) subpath(path string) filter { return b.path("subpath", path) }

func (b *builder) prefix(path string) filter { return b.path("prefix", path) }

// path is the only way by which a path enters a profile.
func (b *builder) path(kind, path string) filter {
	names, known := b.names[path]
	if !known {
		var buf [2]string
		forms, err := spellings(buf[:0], path)
		b.fail(err)
		names = span{len(b.params), len(b.params) + len(forms)}
		for _, form := range forms {
			b.params = append(b.params, Param{"P" + strconv.Itoa(len(b.params)), form})
		}
		b.names[path] = names
	}
	term := func(p Param) filter { return filter{"(" + kind + ` (param "` + p.Name + `"))`, 1, len(p.Value)} }
	if names.end-names.first == 1 {
		return term(b.params[names.first])
	}
	return anyOf(each(b.params[names.first:names.end], term)...)
}

func (b *builder) regex(pattern string) filter {
	if len(pattern) > maxRegex {
		b.fail(&refusal{"a granted path or a repository lies too many folders deep for a macOS sandbox profile", "move it nearer to the home folder"})
	}
	return atom(`(regex #"` + pattern + `")`)
}

func (b *builder) section(title string) { b.text.WriteString("\n; " + title + "\n") }

func (b *builder) allow(operations string, terms ...filter) { b.rule("allow "+operations, terms...) }

func (b *builder) deny(operations string, terms ...filter) {
	b.rule("deny "+operations+` (with message "`+b.tag+`")`, terms...)
}

// rule writes a rule that holds where any of terms does, and so none if there are none.
func (b *builder) rule(head string, terms ...filter) {
	for _, part := range split(terms) {
		b.text.WriteString("(" + head)
		for _, term := range part {
			if b.filters += max(term.count, 1); b.filters > maxFilters || term.bytes > maxRuleBytes {
				b.fail(errTooLarge)
				return
			}
			if term != always {
				b.text.WriteString("\n  ")
				b.text.WriteString(term.text)
			}
		}
		b.text.WriteString(")\n")
	}
}

// split divides terms into runs that each fit in one rule.
func split(terms []filter) (parts [][]filter) {
	if slices.Contains(terms, never) {
		terms = slices.DeleteFunc(slices.Clone(terms), func(f filter) bool { return f == never })
	}
	for len(terms) > 0 {
		n, size := 1, terms[0].bytes
		for ; n < len(terms) && size+terms[n].bytes <= splitBytes; n++ {
			size += terms[n].bytes
		}
		parts, terms = append(parts, terms[:n]), terms[n:]
	}
	return parts
}

func (b *builder) profile() (Profile, error) {
	size := b.text.Len()
	for _, p := range b.params {
		size += len("-D=\x00") + len(p.Name) + len(p.Value) + 8 // and its pointer in argv
	}
	if size > maxArgBytes {
		b.fail(errTooLarge)
	}
	if b.err != nil {
		return Profile{}, b.err
	}
	return Profile{b.text.String(), b.params}, nil
}

// named gives a filter of one kind for each of the words in list.
func named(kind, list string) []filter {
	return each(strings.Fields(list), func(name string) filter { return atom(fmt.Sprintf("(%s %q)", kind, name)) })
}
