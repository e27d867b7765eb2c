package packaging

import (
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// settings are the keys and values of a section of a unit or a desktop entry.
func settings(text, section string) (keys []string, values map[string]string) {
	_, text, _ = strings.Cut(text, "["+section+"]\n")
	text, _, _ = strings.Cut(text, "\n[")
	values = map[string]string{}
	for line := range strings.Lines(text) {
		if key, value, is := strings.Cut(strings.TrimSpace(line), "="); is && key[0] != '#' {
			keys, values[key] = append(keys, key), value
		}
	}
	return keys, values
}

// validate runs a validator, which must have nothing to say.
func validate(t *testing.T, validator string, args ...string) {
	t.Helper()
	cmd, home := exec.Command(tool(t, validator), args...), newFolder()
	cmd.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "PATH=/usr/bin:/bin"}
	if said := output(t, cmd); said != "" {
		t.Errorf("%s:\n%s", cmd, said)
	}
}

func TestInstalledFiles(t *testing.T) {
	t.Parallel()
	usr, local := unpack(t)
	for _, p := range []struct{ name, dir, prefix, zsh string }{
		{"deb", usr, "/usr", "vendor-completions"},
		{"tarball", local, "/usr/local", "site-functions"},
	} {
		t.Run(p.name+"/unit", func(t *testing.T) { checkUnit(t, p.dir, p.prefix) })
		t.Run(p.name+"/AppArmor", func(t *testing.T) { checkProfile(t, p.dir, p.prefix) })
		t.Run(p.name+"/desktop entry", func(t *testing.T) { checkEntry(t, p.dir) })
		t.Run(p.name+"/manual", func(t *testing.T) { checkManual(t, p.dir) })
		t.Run(p.name+"/completions", func(t *testing.T) {
			for shell, file := range map[string]string{
				"bash": "bash-completion/completions/nd7", "fish": "fish/vendor_completions.d/nd7.fish", "zsh": "zsh/" + p.zsh + "/_nd7",
			} {
				if read(p.dir, "share", file) != output(t, exec.Command(p.dir+"/bin/nd7", "completion", shell)) {
					t.Errorf("%s is not nd7's completion for %s", file, shell)
				}
			}
		})
		t.Run(p.name+"/licences", func(t *testing.T) {
			for _, want := range []string{read("../LICENSE"), "== github.com/spf13/cobra\n", "== fyne.io/systray\n"} {
				if !strings.Contains(read(p.dir, "share/doc/nd7/copyright"), want) {
					t.Errorf("there is no %.40q", want)
				}
			}
		})
	}
}

func checkUnit(t *testing.T, dir, prefix string) {
	unit := read(dir, "lib/systemd/user/nd7-helper.service")
	keys, service := settings(unit, "Service")
	// Many other keys would give the helper a user namespace, and it would refuse every client.
	same(t, "keys", keys, "Type", "ExecStart", "Restart", "KillMode")
	same(t, "values", []string{service["ExecStart"], service["Restart"], service["KillMode"]}, prefix+"/lib/nd7/nd7-helper --stay", "on-failure", "process")

	// The validator wants the program to exist.
	file := newFolder() + "/nd7-helper.service"
	write(file, strings.Replace(unit, prefix+"/lib/nd7/nd7-helper", `"`+dir+`/lib/nd7/nd7-helper"`, 1))
	validate(t, "systemd-analyze", "--user", "--man=no", "verify", file)
}

func checkProfile(t *testing.T, dir, prefix string) {
	profile := read(dir, "share/nd7/apparmor-profile")
	const abi, rule = "abi <abi/4.0>,\n", "  userns,\n"
	realPath := prefix + strings.TrimPrefix(ok(filepath.EvalSymlinks(dir+"/bin/nd7")), ok(filepath.EvalSymlinks(dir)))
	for _, want := range []string{abi, "profile nd7 " + realPath + " flags=(unconfined) {\n" + rule} {
		if !strings.Contains(profile, want) {
			t.Errorf("there is no %q in:\n%s", want, profile)
		}
	}
	if _, err := os.Stat("/etc/apparmor.d/abi/4.0"); err != nil {
		t.Log("this parser is older than abi 4.0, so it checks all but that line and the userns rule")
		profile = strings.NewReplacer(abi, "abi <abi/3.0>,\n", rule, "").Replace(profile)
	}
	file := newFolder() + "/nd7"
	write(file, profile)
	output(t, exec.Command(tool(t, "apparmor_parser"), "--skip-kernel-load", "--skip-cache", file))
}

func checkEntry(t *testing.T, dir string) {
	file := dir + "/share/applications/" + appConstant(t, "autostart_linux.go", "entryName") + ".desktop"
	_, entry := settings(read(file), "Desktop Entry")
	same(t, "the icon", []string{entry["Icon"]}, appConstant(t, "autostart_linux.go", "iconName"))
	same(t, "the program", []string{output(t, exec.Command(dir+"/bin/"+entry["Exec"], "--version"))}, "nd7-menu "+version+"\n")
	icon := ok(png.DecodeConfig(strings.NewReader(read(dir, "share/icons/hicolor/256x256/apps", entry["Icon"]+".png"))))
	if icon.Width != 256 || icon.Height != 256 {
		t.Errorf("the icon is %d by %d", icon.Width, icon.Height)
	}
	validate(t, "desktop-file-validate", file)
}

// checkManual looks for the help of each verb that nd7 completes in the page as a reader sees it.
func checkManual(t *testing.T, dir string) {
	file := dir + "/share/man/man1/nd7.1.gz"
	validate(t, "mandoc", "-Tlint", "-Wwarning", file)
	var page []rune
	for _, r := range output(t, exec.Command("mandoc", "-Tascii", "-Owidth=1000", file)) {
		if r == '\b' { // Bold and italics are struck over.
			page = page[:len(page)-1]
		} else {
			page = append(page, r)
		}
	}
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	topics := [][]string{nil, {"helper", "status"}}
	for line := range strings.Lines(output(t, exec.Command(dir+"/bin/nd7", "__complete", ""))) {
		if verb, _, is := strings.Cut(line, "\t"); is {
			topics = append(topics, []string{verb})
		}
	}
	if len(topics) < 10 {
		t.Fatalf("nd7 completes only %q", topics)
	}
	for _, topic := range topics {
		help, _, _ := strings.Cut(output(t, exec.Command(dir+"/bin/nd7", slices.Concat([]string{"help"}, topic)...)), "\nUse \"nd7")
		if !strings.Contains(words(string(page)), words(help)) {
			t.Errorf("the manual lacks the help on %q:\n%s", topic, help)
		}
	}
}
