package desktop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nd7/helper/api"
)

func TestExecWord(t *testing.T) {
	if got, want := execWord(`/opt/a b/$x"100%\/nd7-menu`), `"/opt/a b/\\$x\\"100%%\\\\/nd7-menu"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDialogsFallBackToKdialogAndThenSaySo(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	var d freedesktop
	if _, err := d.PickFolder("t"); api.HintOf(err) == "" || !strings.Contains(err.Error(), "neither zenity nor kdialog") {
		t.Errorf("got %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "kdialog"), []byte("#!/bin/sh\nprintf '%s\\n' \"$1\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	if got, err := d.AskText("t", "<b>\\n\n&"); got != "--inputbox=<qt>&lt;b&gt;&#92;n<br>&amp;</qt>" {
		t.Errorf("kdialog was given %q, %v", got, err)
	}
}
