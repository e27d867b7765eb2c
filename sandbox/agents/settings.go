package agents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"nd7/helper/api"
	"nd7/sandbox/internal/jsonedit"

	"github.com/pelletier/go-toml/v2"
)

// parseSettings reads a JSON object as people save it: with a byte-order mark,
// comments or trailing commas, or empty. An error gives the line.
func parseSettings(data []byte) (object, error) {
	if o, err := parseObject(data); err == nil {
		return o, nil
	}
	doc, err := jsonedit.Parse(data)
	if err != nil {
		return nil, err
	}
	return parseObject(doc.Standard())
}

// decodeTOML gives the line of an error.
func decodeTOML[T any](data []byte, into *T) error {
	err := cmp.Or(jsonedit.RefuseUTF16(data), toml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), into))
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		err = fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return err
}

// parseTOML reads a document as the object that it would be in JSON.
func parseTOML(data []byte) (object, error) {
	var document map[string]any // its keys are the agent's and the user's
	err := decodeTOML(data, &document)
	if err == nil {
		data, err = api.Marshal(document)
	}
	if err != nil {
		return nil, err
	}
	return parseObject(data)
}

// settings returns what a file holds, or nothing. The agent itself says so if it cannot read it.
func (p Place) settings(file string) object {
	parse := parseSettings
	if path.Ext(file) == ".toml" {
		parse = parseTOML
	}
	if o, err := parse(p.read(file)); err == nil {
		return o
	}
	return object{}
}

func (p Place) abs(file string) string {
	if path.IsAbs(file) {
		return file
	}
	return path.Join(p.Cwd, file)
}
