package proxy

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// HTTP is read here rather than by net/http, which would parse the name before
// the policy does, reorder the fields, and slow the start of every nd7 command.

var errLongHead = errors.New("the header is longer than 64 KiB or 500 fields")

// A head is the first line and the fields of an HTTP/1 message, in their order.
type head struct {
	line   string
	fields []field
}

type field struct{ name, value string }

func (f field) is(name string) bool { return strings.EqualFold(f.name, name) }

// readLine reads no further than the line's end, and takes its length off budget.
func readLine(r io.ByteReader, budget *int) (string, error) {
	var line []byte
	for ; *budget > 0; *budget-- {
		c, err := r.ReadByte()
		if err != nil {
			return "", err
		}
		if c == '\n' {
			*budget--
			return strings.TrimSuffix(string(line), "\r"), nil
		}
		line = append(line, c)
	}
	return "", errLongHead
}

func readHead(r io.ByteReader) (h head, err error) {
	budget := maxHead
	for h.line == "" {
		if h.line, err = readLine(r, &budget); err != nil {
			return head{}, err
		}
	}
	h.fields, err = readFields(r, budget)
	return h, err
}

// readFields refuses whatever two readers could take in two ways: a folded
// line, a space before the colon, a bare CR.
func readFields(r io.ByteReader, budget int) (fields []field, err error) {
	for {
		line, err := readLine(r, &budget)
		if err != nil || line == "" {
			return fields, err
		}
		if len(fields) == maxFields {
			return nil, errLongHead
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || !isToken(name) || strings.ContainsFunc(value, isControl) {
			return nil, errors.New("a header field is malformed")
		}
		fields = append(fields, field{name, strings.Trim(value, " \t")})
	}
}

func isControl(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }

func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

func (h head) bytes() []byte {
	out := append([]byte(h.line), "\r\n"...)
	for _, f := range h.fields {
		out = fmt.Appendf(out, "%s: %s\r\n", f.name, f.value)
	}
	return append(out, "\r\n"...)
}

func (h head) send(w io.Writer) error {
	_, err := w.Write(h.bytes())
	return err
}

// list returns the comma-separated items of all fields of that name, in lower case.
func (h head) list(name string) (items []string) {
	for _, f := range h.fields {
		if f.is(name) {
			for item := range strings.SplitSeq(strings.ToLower(f.value), ",") {
				items = append(items, strings.Trim(item, " \t"))
			}
		}
	}
	return items
}

// onward returns the fields that go on to the next hop, less any named drop.
// Those that frame the body stay even if Connection names them: without them
// the body would be read as another request.
func (h head) onward(drop ...string) []field {
	hop := map[string]bool{}
	for _, name := range slices.Concat(h.list("Connection"), []string{"connection", "keep-alive", "te", "upgrade"}) {
		hop[name] = name != "content-length" && name != "transfer-encoding"
	}
	return slices.DeleteFunc(slices.Clone(h.fields), func(f field) bool {
		name := strings.ToLower(f.name)
		return hop[name] || strings.HasPrefix(name, "proxy-") || slices.ContainsFunc(drop, f.is)
	})
}

// upgrade returns the fields that carry h's change of protocol on, if it has one.
func (h head) upgrade() []field {
	i := slices.IndexFunc(h.fields, func(f field) bool { return f.is("Upgrade") })
	if i < 0 || !slices.Contains(h.list("Connection"), "upgrade") {
		return nil
	}
	return []field{{"Connection", "Upgrade"}, h.fields[i]}
}

// requestLine leaves all between the first space and the last to the target,
// so that a bad name gets as far as being refused by name.
func requestLine(line string) (method, target, version string, ok bool) {
	method, rest, _ := strings.Cut(line, " ")
	i := strings.LastIndexByte(rest, ' ')
	if i < 0 || !isToken(method) || !strings.HasPrefix(rest[i+1:], "HTTP/") {
		return "", "", "", false
	}
	return method, rest[:i], rest[i+1:], true
}

// splitURL takes an http URL apart, and decodes nothing.
func splitURL(target string) (authority, path string, ok bool) {
	scheme, rest, ok := strings.Cut(target, "://")
	if i := strings.IndexAny(rest, "/?#"); i >= 0 {
		rest, path = rest[:i], rest[i:]
	}
	return rest, "/" + strings.TrimPrefix(path, "/"), ok && strings.EqualFold(scheme, "http")
}

// readResponse returns a response's head and its status code.
func readResponse(r io.ByteReader) (head, string, error) {
	h, err := readHead(r)
	if err != nil {
		return head{}, "", fmt.Errorf("reading the answer: %w", err)
	}
	version, rest, _ := strings.Cut(h.line, " ")
	code, _, _ := strings.Cut(rest, " ")
	if !strings.HasPrefix(version, "HTTP/1.") || len(code) != 3 || strings.ContainsFunc(h.line, isControl) {
		return head{}, "", errors.New("the answer is not HTTP/1")
	}
	return h, code, nil
}
