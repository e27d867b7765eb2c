// Package store keeps the rules that outlast a session: those of --always and
// --everywhere. Anyone may load them; only the helper saves them.
package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/policy"
)

const version = 1

// Rules are the stored grants and refusals. Some may have lapsed since they were saved.
type Rules struct {
	Everywhere []policy.Rule `json:"everywhere,omitempty"`
	// Projects is keyed by each project's key.
	Projects map[string][]policy.Rule `json:"projects,omitempty"`
}

type header struct {
	Version int `json:"version"`
}

type document struct {
	header
	Rules
}

func file(d paths.Dirs) string { return filepath.Join(d.State, "grants.json") }

// Load reads the stored rules. A file that is not wholly understood is an
// error, since the part passed over could be a refusal.
func Load(d paths.Dirs) (Rules, error) {
	data, err := os.ReadFile(file(d))
	if errors.Is(err, fs.ErrNotExist) {
		return Rules{}, nil
	} else if err != nil {
		return Rules{}, api.Failf("make it a file that you can read", "reading the stored grants: %v", err)
	}
	var doc document
	if err = json.Unmarshal(data, &doc.header); err == nil {
		if doc.Version > version {
			return Rules{}, api.Failf("upgrade nd7, or move the file away to start with no stored grants",
				"%s is from a newer nd7: its version is %d, and this one reads %d", file(d), doc.Version, version)
		}
		strict := json.NewDecoder(bytes.NewReader(data))
		strict.DisallowUnknownFields()
		if err = strict.Decode(&doc); err == nil {
			err = doc.validate()
		}
	}
	if err != nil {
		return Rules{}, api.Failf("mend the file, or move it away to start with no stored grants", "%s is damaged: %v", file(d), err)
	}
	return doc.Rules, nil
}

func (doc document) validate() error {
	if doc.Version < 1 {
		return errors.New("it has no version")
	}
	all := slices.Clone(doc.Everywhere)
	for key, rules := range doc.Projects {
		if !filepath.IsAbs(key) {
			return fmt.Errorf("the project %.200q is not an absolute path", key)
		}
		all = append(all, rules...)
	}
	for _, r := range all {
		if err := r.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// Save replaces the stored rules with those of r that have not lapsed. A crash
// leaves the old file or the new one. Calls must not overlap.
func Save(d paths.Dirs, r Rules) error {
	now := time.Now().UnixNano()
	live := func(rules []policy.Rule) []policy.Rule {
		return slices.DeleteFunc(slices.Clone(rules), func(r policy.Rule) bool { return r.Lapsed(now) })
	}
	doc := document{header{version}, Rules{live(r.Everywhere), map[string][]policy.Rule{}}}
	for key, rules := range r.Projects {
		if rules = live(rules); len(rules) > 0 {
			doc.Projects[key] = rules
		}
	}
	if err := doc.validate(); err != nil {
		return err
	}
	data, err := json.MarshalIndent(doc, "", "  ")
	if err == nil {
		err = replace(file(d), append(data, '\n'))
	}
	if err != nil {
		return api.Failf("check that the disk has room; the stored grants are as they were", "saving the stored grants: %v", err)
	}
	return nil
}

func replace(path string, data []byte) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	next, err := os.OpenFile(path+".next", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}
