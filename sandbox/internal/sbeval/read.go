package sbeval

import (
	"fmt"
	"strings"
)

const (
	maxDepth  = 64
	maxString = 1000 // Apple's reader gives up at about 1,023 bytes
)

type nodeKind int

const (
	listNode nodeKind = iota
	symbolNode
	stringNode
)

// A node is one s-expression.
type node struct {
	kind  nodeKind
	text  string
	items []node
	line  int
}

// head returns the symbol that a list starts with, or "".
func (n node) head() string {
	if len(n.items) == 0 {
		return ""
	}
	return n.items[0].symbol()
}

func (n node) symbol() string {
	if n.kind != symbolNode {
		return ""
	}
	return n.text
}

func (n node) fail(problem string) error {
	return fmt.Errorf("line %d: %s", n.line, problem)
}

type reader struct {
	rest string
	line int
}

func read(text string) ([]node, error) {
	if strings.Contains(text, "\x00") {
		return nil, node{line: 1}.fail("a NUL byte would cut the profile short")
	}
	r := reader{rest: text, line: 1}
	return r.list(0)
}

func (r *reader) take(n int) string {
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	r.line += strings.Count(taken, "\n")
	return taken
}

func (r *reader) takeUntil(stops string) string {
	if i := strings.IndexAny(r.rest, stops); i >= 0 {
		return r.take(i)
	}
	return r.take(len(r.rest))
}

// list reads up to the closing parenthesis or, at depth 0, to the end.
func (r *reader) list(depth int) (items []node, err error) {
	for r.rest != "" {
		n := node{line: r.line}
		switch c := r.rest[0]; {
		case strings.IndexByte(" \t\r\n", c) >= 0:
			r.take(1)
			continue
		case c == ';':
			r.takeUntil("\n")
			continue
		case c == ')' && depth == 0:
			return nil, n.fail("unexpected )")
		case c == ')':
			r.take(1)
			return items, nil
		case c == '(' && depth == maxDepth:
			return nil, n.fail("nested too deeply")
		case c == '(':
			r.take(1)
			n.items, err = r.list(depth + 1)
		case c == '"' || strings.HasPrefix(r.rest, `#"`):
			n.kind = stringNode
			n.text, err = r.quoted()
		default:
			n.kind, n.text = symbolNode, r.takeUntil(" \t\r\n();\"")
		}
		if err != nil {
			return nil, err
		}
		items = append(items, n)
	}
	if depth > 0 {
		return nil, node{line: r.line}.fail("missing )")
	}
	return items, nil
}

// quoted reads "..." or #"...". In the second a backslash is an ordinary
// character, so it cannot hold a quote.
func (r *reader) quoted() (string, error) {
	at, stops := node{line: r.line}, `"\`
	if r.take(1) == "#" {
		r.take(1)
		stops = `"`
	}
	var text strings.Builder
	for {
		text.WriteString(r.takeUntil(stops))
		switch {
		case text.Len() > maxString:
			return "", at.fail("string too long")
		case r.rest == "" || r.rest == `\`:
			return "", at.fail("string not closed")
		case r.take(1) == `"`:
			return text.String(), nil
		}
		i := strings.Index(`"\nrt`, r.take(1))
		if i < 0 {
			return "", at.fail("unknown escape in a string")
		}
		text.WriteByte("\"\\\n\r\t"[i])
	}
}
