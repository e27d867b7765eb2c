package rules

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"

	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

// miseConfigs returns the files of the project that mise would obey unasked. It
// trusts a folder, whatever its files come to hold, and their hooks and templates
// run at the user's next prompt there. A project that it does not trust has none.
func (p places) miseConfigs() (files []string) {
	for _, dir := range p.miseTrusted() {
		for _, name := range miseNames() {
			files = append(files, dir+"/"+name)
		}
	}
	return files
}

// miseTrusted returns the project's folders that mise may trust.
func (p places) miseTrusted() (dirs []string) {
	if p.root == "" {
		return nil
	}
	if p.miseTrustsByPrefix() {
		dirs = append(dirs, p.root)
	}
	records := p.expand("~/.local/state/mise")[0] + "/trusted-configs"
	entries, _ := os.ReadDir(records) // most people have none
	for _, e := range entries {
		dir, err := os.Readlink(records + "/" + e.Name())
		if path.Ext(dir) == ".toml" {
			dir = path.Dir(dir)
		}
		switch {
		case err != nil:
		case policy.Within(dir, p.root):
			dirs = append(dirs, dir)
		case p.checkout != "" && policy.Within(dir, p.checkout): // a worktree shares its trust
			dirs = append(dirs, p.root+dir[len(p.checkout):])
		case policy.Within(p.root, dir) && realpath.Exists(records+"/"+e.Name()+".monorepo"):
			dirs = append(dirs, p.root)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// miseTrustsByPrefix reports whether the user has told mise to trust all that is under some folders.
func (p places) miseTrustsByPrefix() bool {
	settings, _ := realpath.ReadFile(realpath.Of(p.expand("~/.config/mise/config.toml")[0]), maxSettings)
	return os.Getenv("MISE_TRUSTED_CONFIG_PATHS") != "" || bytes.Contains(settings, []byte("trusted_config_paths"))
}

func miseNames() []string {
	names := strings.Fields(".tool-versions .miserc.toml .config/miserc.toml .config/mise/conf.d .mise/conf.d mise/conf.d")
	endings := []string{".toml", ".local.toml"}
	for env := range strings.FieldsFuncSeq(os.Getenv("MISE_ENV"), func(c rune) bool { return c == ',' || c == '/' }) {
		endings = append(endings, "."+env+".toml", "."+env+".local.toml")
	}
	for stem := range strings.FieldsSeq("mise .mise .rtx .config/mise .config/mise/config .config/mise/mise .mise/config mise/config") {
		for _, ending := range endings {
			names = append(names, stem+ending)
		}
	}
	return names
}
