package packaging

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"howett.net/plist"

	"nd7/helper/paths"
)

type infoPlist struct {
	CFBundleIdentifier, CFBundleExecutable, CFBundleIconFile, CFBundlePackageType string
	CFBundleVersion, CFBundleShortVersionString, LSMinimumSystemVersion           string
	LSUIElement                                                                   bool
}

type agentPlist struct {
	Label, BundleProgram                          string
	ProgramArguments, AssociatedBundleIdentifiers []string
	KeepAlive                                     map[string]bool
}

func parsePlist[T any](t *testing.T, path string) (v T) {
	t.Helper()
	if format, err := plist.Unmarshal([]byte(read(path)), &v); err != nil || format != plist.XMLFormat {
		t.Fatalf("%s: format %d, %v", path, format, err)
	}
	return v
}

func TestArchiveHoldsTheStapledBundle(t *testing.T) {
	t.Parallel()
	files := ok(zip.OpenReader(signedRelease(t).out + "/" + archive))
	defer files.Close()
	var got []string
	folded := map[string]string{}
	must(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if twin, seen := folded[strings.ToLower(path)]; seen {
			t.Errorf("%s and %s are one name on APFS", path, twin)
		}
		folded[strings.ToLower(path)] = path
		if err == nil && !entry.IsDir() {
			got = append(got, fmt.Sprintf("%o %s", ok(entry.Info()).Mode(), strings.TrimPrefix(path, "nd7.app/Contents/")))
		}
		return err
	}))
	same(t, "files", got,
		"644 CodeResources", "644 Info.plist", "644 Library/LaunchAgents/dev.nd7.helper.plist",
		"755 MacOS/nd7", "755 MacOS/nd7-exec", "755 MacOS/nd7-helper", "755 MacOS/nd7-menu",
		"644 Resources/_nd7", "644 Resources/licences.txt", "644 Resources/nd7.1", "644 Resources/nd7.bash", "644 Resources/nd7.fish", "644 Resources/nd7.icns")
}

func TestPlistsAgreeWithEachOtherAndWithTheApp(t *testing.T) {
	t.Parallel()
	contents := signedRelease(t).out + "/nd7.app/Contents/"
	id, agentName := appConstant(t, "open_darwin.go", "bundleID"), appConstant(t, "open_darwin.go", "agentPlist")

	info := parsePlist[infoPlist](t, contents+"Info.plist")
	if want := (infoPlist{id, "nd7-menu", "nd7.icns", "APPL", "1.2.3", "1.2.3", "13.0", true}); info != want {
		t.Errorf("Info.plist has %+v, want %+v", info, want)
	}
	if !strings.Contains(read("macos/release.sh"), "-mmacosx-version-min="+info.LSMinimumSystemVersion+"\n") {
		t.Errorf("the programs are not built for macOS %s", info.LSMinimumSystemVersion)
	}
	icon := read(contents, "Resources", info.CFBundleIconFile)
	if icon[:4] != "icns" || int(binary.BigEndian.Uint32([]byte(icon[4:8]))) != len(icon) {
		t.Errorf("%s is not a whole icon family", info.CFBundleIconFile)
	}

	agent := parsePlist[agentPlist](t, contents+"Library/LaunchAgents/"+agentName)
	same(t, "label and program", []string{agent.Label + ".plist", agent.BundleProgram}, agentName, "Contents/MacOS/nd7-helper")
	same(t, "arguments", agent.ProgramArguments, "nd7-helper", "--stay")
	same(t, "the agent's app", agent.AssociatedBundleIdentifiers, id)
	if fmt.Sprint(agent.KeepAlive) != "map[SuccessfulExit:false]" {
		t.Errorf("with KeepAlive %v, launchd would restart a helper that gave way to another", agent.KeepAlive)
	}
}

func TestNoProgramHasAnEntitlement(t *testing.T) {
	if got := parsePlist[map[string]bool](t, "../Resources/nd7.entitlements"); len(got) > 0 {
		t.Errorf("nd7-exec starts outside the sandbox, and would be signed with %v", got)
	}
}

func TestCask(t *testing.T) {
	t.Parallel()
	r := signedRelease(t)
	var cask map[string][]string
	must(json.Unmarshal([]byte(output(t, exec.Command(tool(t, "ruby"), "-W0", "testdata/cask.rb", r.out+"/nd7.rb"))), &cask))

	id, dirs := appConstant(t, "open_darwin.go", "bundleID"), paths.Under("~")
	for stanza, want := range map[string][]string{
		"cask":                {"nd7"},
		"version":             {version},
		"sha256":              {fmt.Sprintf("%x", sha256.Sum256([]byte(read(r.out, archive))))},
		"url":                 {"https://example.com/download/" + archive},
		"homepage":            {"https://example.com/"},
		"depends_on macos":    {"ventura"},
		"app":                 {"nd7.app"},
		"binary":              {"APPDIR/nd7.app/Contents/MacOS/nd7", "APPDIR/nd7.app/Contents/MacOS/nd7-exec"},
		"uninstall launchctl": {strings.TrimSuffix(appConstant(t, "open_darwin.go", "agentPlist"), ".plist")},
		"uninstall quit":      {id},
		"uninstall trash":     nil,
		"uninstall delete":    nil,
		"zap trash":           {dirs.Cache, dirs.Config, dirs.State, "~/Library/Preferences/" + id + ".plist"},
	} {
		same(t, stanza, cask[stanza], want...)
	}
	// The stand-ins for nd7 and go print their arguments.
	for stanza, want := range map[string]string{
		"bash_completion": "completion bash", "zsh_completion": "completion zsh", "fish_completion": "completion fish", "manpage": "packaging/manpage",
	} {
		linked, err := os.ReadFile(filepath.Join(r.out, strings.TrimPrefix(strings.Join(cask[stanza], ""), "APPDIR")))
		if !strings.Contains(string(linked), want) {
			t.Errorf("%s links %q, which holds %q: %v", stanza, cask[stanza], linked, err)
		}
	}
}
