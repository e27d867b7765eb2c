package cli

import (
	"os"
	"path/filepath"
	"testing"

	"nd7/helper/api"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scratchLinks(t *testing.T) Links {
	l := Links{From: t.TempDir(), Shared: filepath.Join(t.TempDir(), "absent"), Own: filepath.Join(t.TempDir(), ".local", "bin")}
	for _, tool := range tools {
		check(t, os.WriteFile(filepath.Join(l.From, tool), nil, 0o755))
	}
	return l
}

func TestInstallFallsBackToTheUsersOwnFolder(t *testing.T) {
	l := scratchLinks(t)
	if l.Installed() {
		t.Error("installed already")
	}
	check(t, l.Install())
	check(t, l.Install())
	if !l.Installed() || !l.leadsHere(l.Own, "nd7-exec") {
		t.Error("not installed")
	}
}

func TestInstallReplacesOnlyALinkThatLeadsNowhere(t *testing.T) {
	l := scratchLinks(t)
	l.Shared = t.TempDir()
	other := filepath.Join(l.Shared, "nd7-exec")
	check(t, os.Symlink("/gone/nd7", filepath.Join(l.Shared, "nd7")))
	check(t, os.WriteFile(other, []byte("theirs"), 0o755))
	err := l.Install()
	if kept, _ := os.ReadFile(other); api.HintOf(err) == "" || string(kept) != "theirs" || l.Installed() {
		t.Errorf("got %v, and the file holds %q", err, kept)
	}
	check(t, os.Remove(other))
	if check(t, l.Install()); !l.leadsHere(l.Shared, "nd7") {
		t.Error("the dead link stands")
	}
}

func TestInstallRefusesATranslocatedApp(t *testing.T) {
	l := scratchLinks(t)
	l.From = "/private/var/folders/x/T/AppTranslocation/1/d/nd7.app/Contents/MacOS"
	if err := l.Install(); api.HintOf(err) == "" {
		t.Errorf("got %v", err)
	}
}
