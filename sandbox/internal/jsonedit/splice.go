package jsonedit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const space = " \t\r\n"

// Append adds a member or an element, given as one line, and lays it out as its neighbours are.
func (d *Doc) Append(to Node, item string) error {
	open, end, items := to.value.StartOffset, to.value.EndOffset-1, to.Items()
	at := len(strings.TrimRight(d.text[:end], space)) // after any comment
	if len(items) == 0 {
		if item = d.newline() + d.indent(open) + d.unit() + item; !strings.Contains(d.text[at:end], "\n") {
			item += d.newline() + d.indent(open)
		}
		return d.splice(at, at, item)
	}
	last := items[len(items)-1]
	if start := last.first().StartOffset; strings.Contains(d.text[open:start]+d.text[last.value.EndOffset:end], "\n") {
		item = d.newline() + d.indent(start) + item
	} else {
		item = " " + item
	}
	if d.comma(last) >= 0 {
		return d.splice(at, at, item+",")
	}
	return d.splice(last.value.EndOffset, at, ","+d.text[last.value.EndOffset:at]+item)
}

// indent is that of the line that has the offset.
func (d *Doc) indent(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// unit is one step of indentation.
func (d *Doc) unit() (unit string) {
	if members := d.Root().Items(); len(members) > 0 {
		unit = d.indent(members[0].name.StartOffset)
	}
	return cmp.Or(unit, "  ")
}

// Set makes value, which is JSON, the member at the end of keys, and makes the objects on the way.
func (d *Doc) Set(keys []string, value []byte) error {
	at := d.Root()
	for depth, key := range keys {
		if !at.Is('{') {
			return fmt.Errorf("%.80s is not an object", strings.Join(keys[:depth], "."))
		}
		if !at.Get(key).Exists() {
			if err := d.Append(at, string(hujson.String(key))+": {}"); err != nil {
				return err
			}
		}
		at = d.Root().At(keys[:depth+1]...)
	}
	return d.splice(at.value.StartOffset, at.value.EndOffset, string(value))
}

// Delete takes out the member at the end of keys, if there is one.
func (d *Doc) Delete(keys []string) error {
	member := d.Root().At(keys...)
	if !member.Exists() {
		return nil
	}
	from := d.Root().At(keys[:len(keys)-1]...)
	return d.Remove(from, slices.Index(from.Items(), member))
}

// Remove takes out the item of that index, with its comma. Comments around it stay.
func (d *Doc) Remove(from Node, index int) error {
	items := from.Items()
	item, open, end := items[index], from.value.StartOffset+1, from.value.EndOffset-1
	before, after := d.text[open:item.first().StartOffset], d.text[item.value.EndOffset:end]
	if comma := d.comma(item) - item.value.EndOffset; comma >= 0 {
		after = after[:comma] + after[comma+1:]
	} else if index > 0 {
		comma = d.comma(items[index-1]) - open
		before = before[:comma] + before[comma+1:]
	}
	// The line's end before it may be what ends a comment.
	if !strings.Contains(string(item.first().BeforeExtra), "//") || strings.IndexAny(strings.TrimLeft(after, " \t"), "\r\n") == 0 {
		before = strings.TrimRight(before, space)
	}
	if index == 0 && len(items) > 1 && len(item.first().BeforeExtra) == 0 {
		after = strings.TrimLeft(after, " ")
	}
	if rest := before + after; strings.Trim(rest, space) != "" {
		return d.splice(open, end, rest)
	}
	return d.splice(open, end, "")
}
