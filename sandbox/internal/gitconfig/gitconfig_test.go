package gitconfig

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nd7/sandbox/internal/seeded"
)

// agreesWithGit holds Parse, if it accepts text, to the settings that git lists.
func agreesWithGit(t rapid.TB, dir, text string) (accepted bool) {
	settings, err := Parse([]byte(text))
	if err != nil {
		return false
	}
	if err := os.WriteFile(dir+"/config", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	git := exec.Command("git", "config", "--list", "-z", "--file", "config")
	git.Dir, git.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := git.Output()
	if err != nil {
		t.Fatalf("git refuses %q: %v", text, err)
	}
	// Versions of git differ on whether a tab inside a value becomes a space.
	spell := func(key, value string) string { return key + "\n" + strings.ReplaceAll(value, "\t", " ") }
	var ours, gits []string
	for _, s := range settings {
		ours = append(ours, spell(s.Key(), s.Value))
	}
	for item := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
		key, value, hasValue := strings.Cut(item, "\n")
		if !hasValue {
			value = "true"
		}
		gits = append(gits, spell(key, value))
	}
	if !slices.Equal(ours, gits) {
		t.Fatalf("in %q Parse sees %q, and git %q", text, ours, gits)
	}
	return true
}

func TestParseAgreesWithGit(t *testing.T) {
	pieces := func(all ...string) *rapid.Generator[string] { return rapid.SampledFrom(all) }
	heads := pieces("", "", "[Core]", "[a.B]", "[a.b.c] ", `[a "B.\"\x"]`, "[a\t \"]\"]", "[a][b]", `[a ""]`, "[a ]", "# \\", "; x")
	keys := pieces("", "k", "K-1 ", "\tk=", "k = ", "k\t=", "k=", "1k=")
	values := pieces("v", " ", "\t", `""`, `" #; "`, `"`, "\\\n", "\\\r\n", `\n`, `\\`, `\"`, `\`, "#", ";", "[b]", "=", "é", "\xff", "\v", "\r")
	ends := pieces("\n", "\n", "\r\n", "")
	dir, accepted := t.TempDir(), 0
	seeded.Check(t, func(t *rapid.T) {
		text := pieces("[s]\n", "\ufeff[s]").Draw(t, "start")
		for range 25 {
			line := heads.Draw(t, "head") + keys.Draw(t, "key") + strings.Join(rapid.SliceOfN(values, 0, 5).Draw(t, "value"), "") + ends.Draw(t, "end")
			if _, err := Parse([]byte(text + line)); err == nil {
				text += line
			}
		}
		if agreesWithGit(t, dir, text) && strings.Count(text, "=") > 3 {
			accepted++
		}
	})
	if accepted < 50 {
		t.Errorf("only %d files of any size were compared", accepted)
	}
}

const present = "[core]\n\tbare = false\n\tpager = less\n\tpager = more\n[remote \"origin\"]\n\turl = https://a.test/r\n"

// additions maps text that is added to present to the key that Check objects to.
var additions = map[string]string{
	"\tfetch = +refs/*:refs/*\n\tpushurl = git@a.test:r\n[branch \"x\"]\nremote=origin\nmerge=refs/heads/x\nrebase": "",
	"[USER]\r\nName = \"A ; B\" # c\r\nemail=a@a.test":                                                              "",
	"url = ssh://[::1]/r\nurl = ../r":                                                                               "",
	"[core]\nrepositoryformatversion=1\nfilemode\n[extensions]\nobjectformat=sha256\nrefStorage=reftable":           "",
	"tagOpt = --no-tags\n[submodule \"s\"]\nurl = ../s\nactive\nupdate = rebase\n[branch \"x\"]description = d":     "",
	"gh-resolved = base\n[branch \"x\"]\npushRemote = git@a.test:fork\ngh-merge-base = main":                        "",

	"[branch.x]pushRemote = ext::sh":      "branch.x.pushremote",
	"[submodule.s]update = !x":            "submodule.s.update",
	"[submodule.s]url = ext::sh":          "submodule.s.url",
	"tagOpt = --upload-pack=x":            "remote.origin.tagopt",
	"mirror":                              "remote.origin.mirror",
	"promisor":                            "remote.origin.promisor",
	"[core]worktree = ../..":              "core.worktree",
	"[lfs \"customtransfer.x\"]path = x":  "lfs.customtransfer.x.path",
	"url = ext::sh -c x":                  "remote.origin.url",
	"url = \"ex\\\nt\"::sh":               "remote.origin.url",
	"url = helper://a":                    "remote.origin.url",
	"url = ssh://-oProxyCommand=x":        "remote.origin.url",
	"uploadpack = x":                      "remote.origin.uploadpack",
	"[branch.x]remote = ext::sh":          "branch.x.remote",
	"# \\\n[core] fsmonitor = x":          "core.fsmonitor",
	"[user \"x\"]name = y":                "user.x.name",
	"[extensions]refStorage = files:///x": "extensions.refstorage",
	"[include]path = x":                   "include.path",
	"[extensions]worktreeConfig":          "extensions.worktreeconfig",
	"[user]name = a\r[core]pager = x":     "carriage return",
	"[user]name = a\x00":                  "NUL",
	"[user\n":                             "line 7",
}

func TestCheck(t *testing.T) {
	cases := map[string]string{
		strings.Replace(present, "\tpager = more\n", "", 1):                  "core.pager",
		strings.NewReplacer("less", "more", "more", "less").Replace(present): "core.pager",
		strings.Replace(present, "a.test", "b.test", 1):                      "",
	}
	for added, want := range additions {
		cases[present+added] = want
	}
	for after, want := range cases {
		if err := Check([]byte(present), []byte(after)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", after, err, want)
		}
	}
	if Check([]byte("[damaged"), []byte("[user]name=a")) == nil {
		t.Error("a file that cannot be read was replaced")
	}
}

func TestSectionsMoveAndGoWhole(t *testing.T) {
	const before = "[branch \"a\"]\nmerge = m\nmergeOptions = -s x\n[filter \"f\"]\nclean = c\n"
	for _, c := range []struct {
		old, now string
		passes   bool
	}{
		{`"a"`, `"b"`, true},
		{"[branch \"a\"]\nmerge = m\nmergeOptions = -s x\n", "", true},
		{"[filter", "[branch \"b\"]\nmergeOptions = -s x\n[filter", true},
		{"[filter", "[branch \"b\"]\nmergeOptions = -s y\n[filter", false},
		{"[filter", "[remote \"b\"]\nmergeOptions = -s x\n[filter", false},
		{"[filter", "[branch]\nmergeOptions = -s x\n[filter", false},
		{"mergeOptions = -s x\n", "", false},
		{`"f"`, `"g"`, false},
	} {
		if after := strings.Replace(before, c.old, c.now, 1); (Check([]byte(before), []byte(after)) == nil) != c.passes {
			t.Errorf("%q: passes is not %v", after, c.passes)
		}
	}
}

func TestScopeLetsMoreThrough(t *testing.T) {
	scope := Scope{Own: true, Dormant: func() bool { return false }, WorkTree: func(value string) bool { return value == "../here" }}
	for added, passes := range map[string]bool{
		"mirror\npromisor": true, "[extensions]worktreeConfig": true, "[core]worktree = ../here": true, "[core]worktree = ../there": false,
	} {
		if err := scope.Check([]byte(present), []byte(present+added)); (err == nil) != passes {
			t.Errorf("%q: got %v", added, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for added := range additions {
		f.Add(present + added)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) { agreesWithGit(t, dir, text) })
}
