package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"nd7/helper/api"
)

// An object is a JSON object that keeps the members that nd7 does not know.
type object map[string]json.RawMessage

func parseObject(data []byte) (object, error) {
	o := object{}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 || string(data) == "null" {
		return o, nil
	}
	err := json.Unmarshal(data, &o)
	if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
		err = errors.New("it is not a JSON object")
	}
	return o, err
}

// edit changes the object under key in place, making it if need be.
func (o object) edit(key string, change func(object) error) error {
	inner, err := parseObject(o[key])
	if err == nil {
		err = change(inner)
	}
	if err == nil {
		o[key], err = api.Marshal(inner)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func keysOf(a, b object) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// text returns a member that is a string, else "".
func (o object) text(key string) (s string) {
	if json.Unmarshal(o[key], &s) != nil {
		return ""
	}
	return s
}
