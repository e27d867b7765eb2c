package packaging

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	identity = "Developer ID Application: Example (TEAM123456)"
	keychain = "/keys/my own.keychain-db"
	archive  = "nd7-" + version + "-macos.zip"
)

var signedOptions = []string{
	"--identity", identity, "--notary-profile", "notary", "--keychain", keychain,
	"--url", "https://example.com/download/", "--homepage", "https://example.com/",
}

func macRelease(env []string, args ...string) release {
	return runRelease(standIn("uname", "go", "lipo", "codesign", "ditto", "xcrun"), env, args...)
}

var signedOnce = sync.OnceValue(func() release { return macRelease(nil, signedOptions...) })

func signedRelease(t *testing.T) release {
	tool(t, "zip")
	return signedOnce().passed(t)
}

func after(call []string, flag string) string {
	if i := slices.Index(call, flag); i >= 0 && i+1 < len(call) {
		return call[i+1]
	}
	return ""
}

// steps names each call that builds or changes something.
func (r release) steps() (all []string) {
	for _, call := range r.calls() {
		last := filepath.Base(call[len(call)-1])
		switch {
		case call[0] == "go" && slices.Contains(call, "build"):
			all = append(all, strings.Join([]string{"build", last, call[1], call[2]}, " "))
		case call[0] == "codesign" && call[1] == "--verify":
			all = append(all, "verify "+last)
		case call[0] == "codesign", call[0] == "lipo", call[0] == "ditto":
			all = append(all, call[0]+" "+last)
		case call[0] == "xcrun":
			all = append(all, call[1]+" "+call[2])
		}
	}
	return all
}

var (
	stepsToSign = []string{
		"build nd7 darwin/arm64 cgo=0", "build nd7-exec darwin/arm64 cgo=0", "build nd7-helper darwin/arm64 cgo=1", "build nd7-menu darwin/arm64 cgo=1",
		"build nd7 darwin/amd64 cgo=0", "build nd7-exec darwin/amd64 cgo=0", "build nd7-helper darwin/amd64 cgo=1", "build nd7-menu darwin/amd64 cgo=1",
		"lipo nd7", "lipo nd7-exec", "lipo nd7-helper", "lipo nd7-menu",
		"codesign nd7", "codesign nd7-exec", "codesign nd7-helper", "codesign nd7.app", "verify nd7.app",
	}
	stepsToNotarize = []string{"ditto nd7.zip", "notarytool submit", "stapler staple", "stapler validate"}
	stepsToArchive  = []string{"ditto " + archive}
	allSteps        = slices.Concat(stepsToSign, stepsToNotarize, stepsToArchive)
)

func same(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func (r release) checkSigning(t *testing.T, identity, timestamp, keychain string) {
	for _, call := range r.calls() {
		if call[0] == "codesign" && call[1] != "--verify" {
			got := []string{after(call, "--sign"), after(call, "--options"), after(call, "--entitlements"), after(call, "--keychain")}
			same(t, "signing "+call[len(call)-1], got, identity, "runtime", "Resources/nd7.entitlements", keychain)
			if !slices.Contains(call, timestamp) || slices.Contains(call, "--deep") {
				t.Errorf("want %s and no --deep: %q", timestamp, call)
			}
		}
	}
}

func TestSignedRelease(t *testing.T) {
	t.Parallel()
	r := signedRelease(t)
	same(t, "steps", r.steps(), allSteps...)
	same(t, "results", names(r.out), archive, "nd7.app", "nd7.rb")
	r.checkSigning(t, identity, "--timestamp", keychain)
	for _, call := range r.calls() {
		if slices.Contains(call, "notarytool") {
			same(t, "notarytool's credentials", []string{after(call, "--keychain-profile"), after(call, "--keychain")}, "notary", keychain)
		}
		if slices.Contains(call, "build") && !strings.HasSuffix(after(call, "-ldflags"), "-X nd7/helper/api.version="+version) {
			t.Errorf("no version in %q", call)
		}
		if slices.Contains(call, "./cmd/nd7-menu") && !slices.Contains(call, "-gcflags=github.com/progrium/darwinkit/...=-d=variablemakehash=qn") {
			t.Errorf("darwinkit lacks its compiler flag in %q", call)
		}
	}
}

func TestReleaseWithoutNotary(t *testing.T) {
	t.Parallel()
	tool(t, "zip")
	for _, c := range []struct {
		name, identity, timestamp string
		options                   []string
	}{
		{"ad hoc", "-", "--timestamp=none", nil},
		{"with an identity", identity, "--timestamp", []string{"--identity", identity}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := macRelease(nil, c.options...).passed(t)
			same(t, "steps", r.steps(), slices.Concat(stepsToSign, stepsToArchive)...)
			same(t, "results", names(r.out), archive, "nd7.app")
			r.checkSigning(t, c.identity, c.timestamp, "")
			if !strings.Contains(r.said, "not notarized") || !strings.Contains(r.said, "no cask") {
				t.Errorf("it does not say what it left out:\n%s", r.said)
			}
		})
	}
}

func TestReleaseStopsAtAFailure(t *testing.T) {
	t.Parallel()
	tool(t, "zip")
	for _, c := range []struct {
		call, lastStep, doing string
		adHoc                 bool
	}{
		{"go build -gcflags", "build nd7-menu darwin/arm64 cgo=1", "building for arm64", false},
		{"go run", "build nd7-menu darwin/amd64 cgo=1", "writing the completions", false},
		{"go list", "build nd7-menu darwin/amd64 cgo=1", "writing the completions", false},
		{"lipo", "lipo nd7", "laying out the bundle", false},
		{"codesign --force", "codesign nd7", "signing", false},
		{"codesign --force", "codesign nd7", "signing", true},
		{"codesign --verify", "verify nd7.app", "signing", true},
		{"ditto", "ditto nd7.zip", "notarizing", false},
		{"ditto", "ditto " + archive, "archiving", true},
		{"xcrun notarytool submit", "notarytool submit", "notarizing", false},
		{"xcrun stapler staple", "stapler staple", "stapling", false},
		{"xcrun stapler validate", "stapler validate", "stapling", false},
	} {
		t.Run(c.call, func(t *testing.T) {
			options, steps := signedOptions, allSteps
			if c.adHoc {
				options, steps = nil, slices.Concat(stepsToSign, stepsToArchive)
			}
			r := macRelease([]string{"FAIL=" + c.call}, options...)
			r.failed(t, 1, "failed while "+c.doing)
			same(t, "steps", r.steps(), steps[:slices.Index(steps, c.lastStep)+1]...)
		})
	}
}

func TestRejectionWithStatusZeroStopsTheRelease(t *testing.T) {
	t.Parallel()
	tool(t, "zip")
	r := macRelease([]string{"VERDICT=Invalid"}, signedOptions...)
	r.failed(t, 1, "the notary's reasons")
	same(t, "steps", r.steps(), slices.Concat(stepsToSign, stepsToNotarize[:2], []string{"notarytool log"})...)
}

func TestLaterReleaseReplacesOnlyItsResultsAndOnlyIfItPasses(t *testing.T) {
	t.Parallel()
	tool(t, "zip")
	out := newFolder()
	write(out+"/nd7.app/stale", "")
	write(out+"/mine", "")
	macRelease([]string{"FAIL=ditto"}, "--out", out).failed(t, 1, "failed while archiving")
	same(t, "the app after a failure", names(out+"/nd7.app"), "stale")
	macRelease(nil, "--out", out).passed(t)
	same(t, "the app", names(out+"/nd7.app"), "Contents")
	same(t, "the folder", names(out), "mine", archive, "nd7.app")
}

func TestBadOptionsAreRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	for why, options := range map[string][]string{
		"is not like 1.2.3":                {"--version", "1.2"},
		"1.2.3|x is not like":              {"--version", "1.2.3|x"},
		"http://example.com is not":        {"--url", "http://example.com"},
		"#{exit} is not a plain https":     {"--url", "https://example.com/#{exit}"},
		`" is not a plain https`:           {"--url", "https://example.com", "--homepage", `https://example.com/"`},
		"which needs --url":                {"--homepage", "https://example.com"},
		"needs --identity":                 {"--notary-profile", "notary"},
		"--identity needs a value":         {"--identity"},
		"--url needs a value":              {"--url", ""},
		"--arch is not an option on macos": {"--arch", "arm64"},
		"url is not an option":             {"url", "https://example.com"},
	} {
		r := macRelease(nil, options...)
		r.failed(t, 2, why)
		same(t, "steps after "+why, r.steps())
	}
}
