// Package jsonedit adds and removes items in a JSON file that a person keeps.
// It splices the text, so every other byte stays: order, comments, indentation,
// line ends and a byte-order mark. To remove what was added gives the old text.
package jsonedit

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const bom = "\ufeff"

// A Doc is a JSON object's text. Comments and trailing commas are allowed.
type Doc struct {
	bom  bool
	text string
	root hujson.Value
}

// RefuseUTF16 names the cause for a text that no parser here can read.
func RefuseUTF16(data []byte) error {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return errors.New("it is saved as UTF-16, not UTF-8")
	}
	return nil
}

// Parse takes a text with no value in it for an empty object.
func Parse(data []byte) (*Doc, error) {
	if err := RefuseUTF16(data); err != nil {
		return nil, err
	}
	d := &Doc{}
	d.text, d.bom = strings.CutPrefix(string(data), bom)
	if _, err := hujson.Parse([]byte(d.text + "\n{}")); err == nil {
		if d.text != "" && !strings.HasSuffix(d.text, "\n") {
			d.text += d.newline()
		}
		d.text += "{}" + d.newline()
	}
	if err := d.splice(0, 0, ""); err != nil {
		return nil, err
	}
	if d.root.Value.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	return d, nil
}

// Bytes returns the text.
func (d *Doc) Bytes() []byte {
	if d.bom {
		return []byte(bom + d.text)
	}
	return []byte(d.text)
}

// Standard returns the object as plain JSON.
func (d *Doc) Standard() []byte {
	plain := d.root.Clone()
	plain.Standardize()
	return plain.Pack()
}

func (d *Doc) splice(from, to int, with string) (err error) {
	d.text = d.text[:from] + with + d.text[to:]
	if d.root, err = hujson.Parse([]byte(d.text + "\n")); err != nil { // which ends a last comment
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return nil
}

func (d *Doc) newline() string {
	if strings.Contains(d.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// A Node is a value of a Doc. It is good until the Doc next changes. The zero Node is no value.
type Node struct{ value, name *hujson.Value }

// Root is the object itself.
func (d *Doc) Root() Node { return Node{value: &d.root} }

// Exists reports whether there is such a value.
func (n Node) Exists() bool { return n.value != nil }

// Is reports whether the value begins with c, which is { or [.
func (n Node) Is(c hujson.Kind) bool { return n.Exists() && n.value.Value.Kind() == c }

// Name is a member's.
func (n Node) Name() string { return Node{value: n.name}.Text() }

// Text is a string's content, or a literal such as true, or else "".
func (n Node) Text() string {
	if !n.Exists() {
		return ""
	}
	literal, _ := n.value.Value.(hujson.Literal)
	return literal.String()
}

// Items are an object's members or a list's elements.
func (n Node) Items() (items []Node) {
	if !n.Exists() {
		return nil
	}
	switch v := n.value.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			items = append(items, Node{&v.Members[i].Value, &v.Members[i].Name})
		}
	case *hujson.Array:
		for i := range v.Elements {
			items = append(items, Node{value: &v.Elements[i]})
		}
	}
	return items
}

// Get returns a member. Of two with one name it is the last, as for JSON.parse.
func (n Node) Get(name string) Node {
	for _, item := range slices.Backward(n.Items()) {
		if item.name != nil && item.Name() == name {
			return item
		}
	}
	return Node{}
}

// At returns the member at the end of keys.
func (n Node) At(keys ...string) Node {
	for _, key := range keys {
		n = n.Get(key)
	}
	return n
}

func (n Node) first() *hujson.Value { return cmp.Or(n.name, n.value) }

// comma returns where the comma after an item is, or -1.
func (d *Doc) comma(item Node) int {
	if at := item.value.EndOffset + len(item.value.AfterExtra); d.text[at] == ',' {
		return at
	}
	return -1
}

// HasComment reports whether there is one anywhere inside the value.
func (n Node) HasComment() bool {
	bare := hujson.Value{Value: n.value.Value}.Clone()
	slashes := strings.Count(bare.String(), "/")
	bare.Minimize()
	return strings.Count(bare.String(), "/") < slashes
}
