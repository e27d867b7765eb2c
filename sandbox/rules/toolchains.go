package rules

import (
	"bytes"
	"embed"
	"fmt"
	"maps"
	"path"

	"github.com/pelletier/go-toml/v2"

	"nd7/sandbox/policy"
)

//go:embed toolchains/*.toml
var toolchainFiles embed.FS

// A toolchain is one data file.
type toolchain struct {
	// Cache maps a variable to a folder in the project's cache, which lasts
	// between sessions and which no build outside the sandbox reads.
	Cache      map[string]string `toml:"cache"`
	Env        map[string]string `toml:"env"`
	QuietWrite []string          `toml:"quiet_write"`
	QuietHost  []string          `toml:"quiet_host"`
}

func (b *builder) addToolchains() error {
	files, err := toolchainFiles.ReadDir("toolchains")
	if err != nil {
		return err
	}
	for _, file := range files {
		var t toolchain
		data, err := toolchainFiles.ReadFile("toolchains/" + file.Name())
		if err == nil {
			err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&t)
		}
		if err != nil {
			return fmt.Errorf("toolchain %s: %w", file.Name(), err)
		}
		maps.Copy(b.Env, t.Env)
		for name, dir := range t.Cache {
			b.Env[name] = path.Join(b.CacheDir, dir)
		}
		for _, file := range t.QuietWrite {
			b.quiet(policy.Write, file)
		}
		for _, host := range t.QuietHost {
			b.quiet(policy.Host, host)
		}
	}
	return nil
}
