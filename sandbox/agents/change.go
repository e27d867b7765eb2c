package agents

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"nd7/sandbox/internal/jsonedit"

	"github.com/tailscale/hujson"
)

// A change is of one value that is not an object. With no value, it is a removal.
type change struct {
	keys  []string
	value json.RawMessage
}

func (c change) String() string { return cut(strings.Join(c.keys, "."), summaryLimit) }

// under reports whether the change is at or beneath one of the dotted names in a list.
func (c change) under(list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(name string) bool {
		keys := strings.Split(name, ".")
		return len(c.keys) >= len(keys) && slices.Equal(c.keys[:len(keys)], keys)
	}) && !slices.ContainsFunc(c.keys, mayRun) && !holdsKey(c.value, mayRun)
}

func mayRun(key string) bool {
	return key == "__proto__" || strings.Contains(strings.ToLower(key), "command")
}

// holdsKey looks at each key in a value, which may be a list of objects, or an object in another value's place.
func holdsKey(value json.RawMessage, is func(key string) bool) bool {
	root, _ := hujson.Parse(value) // a removal has none
	for v := range root.All() {
		if o, ok := v.Value.(*hujson.Object); ok && slices.ContainsFunc(o.Members, func(m hujson.ObjectMember) bool {
			name, ok := m.Name.Value.(hujson.Literal)
			return ok && is(name.String())
		}) {
			return true
		}
	}
	return false
}

// maxDepth is how far changes looks into objects. Any deeper one counts as a value.
const maxDepth = 8

func changes(before, after object, above ...string) (all []change) {
	for _, key := range keysOf(before, after) {
		if bytes.Equal(before[key], after[key]) {
			continue
		}
		keys := append(slices.Clone(above), key)
		old, oldErr := parseObject(before[key])
		now, nowErr := parseObject(after[key])
		if oldErr == nil && nowErr == nil && len(old)+len(now) > 0 && len(keys) < maxDepth {
			all = append(all, changes(old, now, keys...)...)
		} else if tokens(before[key]) != tokens(after[key]) {
			all = append(all, change{keys, after[key]})
		}
	}
	return all
}

// apply makes the change in JSON that may have comments, and leaves all else as it is.
func (c change) apply(text []byte) ([]byte, error) {
	doc, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	if c.value == nil {
		err = doc.Delete(c.keys)
	} else {
		err = doc.Set(c.keys, c.value)
	}
	return doc.Bytes(), err
}
