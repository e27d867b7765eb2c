package agents

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"nd7/helper/api"
)

func TestRecognise(t *testing.T) {
	for program, want := range map[[2]string]bool{
		{"claude", "/opt/x"}: true, {"./cc", "/h/.local/share/claude/versions/2.1"}: true,
		{"cc", "/n/node_modules/@anthropic-ai/claude-code/bin/claude.exe"}: true, {"sh", "/h/claude/sh"}: false,
	} {
		if got := Recognise(program[0], program[1]); (got != nil) != want {
			t.Errorf("%v gave %v", program, got)
		}
	}
}

func TestLaunchMergesTheUsersSettings(t *testing.T) {
	const own = `{"model":"m","disableAllHooks":true,"sandbox":{"enabled":true},"env":{"A":"b","CLAUDE_CODE_SHELL_PREFIX":"x"},
		"hooks":{"PreToolUse":[{"hooks":[{"command":"mine"}]}]}}`
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/own.json", []byte("\ufeff"+own), 0o600); err != nil {
		t.Fatal(err)
	}
	// The same folder serves each start, as it does for a restart.
	for _, args := range [][]string{{"--settings", own}, {"--settings={}", "--settings=" + dir + "/own.json"}} {
		plan, err := claudeLaunch(Launch{Args: append(args, "-p", "--", "--settings"), Dir: dir, ND7: "/b/nd7", Exec: "/b/nd7-exec"})
		if err != nil || strings.Join(plan.Args, " ") != "--settings "+dir+"/claude-settings.json -p -- --settings" || plan.Unhooked != "" {
			t.Fatalf("%+v, %v", plan, err)
		}
		var got struct {
			Model           string
			DisableAllHooks bool
			Sandbox         struct{ Enabled bool }
			Env             map[string]string
			Hooks           map[string][]struct {
				Hooks []struct{ Command, OnFailure string }
			}
		}
		data, _ := os.ReadFile(plan.Args[1])
		if json.Unmarshal(data, &got) != nil || got.Model != "m" || got.DisableAllHooks || got.Sandbox.Enabled ||
			got.Env["A"] != "b" || got.Env["CLAUDE_CODE_SHELL_PREFIX"] != "/b/nd7-exec" {
			t.Errorf("%s", data)
		}
		if pre := got.Hooks["PreToolUse"]; len(pre) != 2 || pre[0].Hooks[0].Command != "mine" || pre[1].Hooks[0].Command != "/b/nd7" || pre[1].Hooks[0].OnFailure != "block" {
			t.Errorf("%+v", pre)
		}
	}
}

func TestLaunchSaysWhatIsWrong(t *testing.T) {
	for _, own := range []string{"{", `{"env":[]}`, `{"hooks":{"Stop":{}}}`, "/no/such/file"} {
		if _, err := claudeLaunch(Launch{Args: []string{"--settings", own}, Dir: t.TempDir()}); api.HintOf(err) == "" {
			t.Errorf("%s: %v", own, err)
		}
	}
	if plan, _ := claudeLaunch(Launch{Args: []string{"--bare"}, Dir: t.TempDir()}); plan.Unhooked == "" {
		t.Error("--bare passed in silence")
	}
}

func TestResume(t *testing.T) {
	const id = conversation
	for args, want := range map[string]string{
		"":                                       "",
		"prompt --model opus":                    "--model opus",
		"--verbose prompt":                       "--verbose",
		"--model=opus prompt":                    "--model=opus",
		"-c prompt --fork-session":               "",
		"-r old --session-id x --resume=y -rz p": "",
		"--resume --effort high":                 "--effort high",
		"-pc prompt":                             "-p -- " + goOn,
		"--add-dir a b --max-turns 3 prompt":     "--add-dir a b --max-turns 3",
		"--append-system-prompt -c -d":           "--append-system-prompt -c -d",
		"--ide -- --model prompt":                "--ide",
	} {
		if got := strings.Join(claudeResume(strings.Fields(args), id), " "); got != strings.TrimSpace("--resume "+id+" "+want) {
			t.Errorf("%s: got %q, want %q after the id", args, got, want)
		}
	}
	for _, bad := range []string{"", "--dangerously-skip-permissions", "/tmp/a.jsonl", id + " ", "-" + id[1:]} {
		if got := strings.Join(claudeResume([]string{"-c"}, bad), " "); got != "--continue" {
			t.Errorf("%q gave %q", bad, got)
		}
	}
}

func TestClaudeSaysWhatBecomesOfHooks(t *testing.T) {
	off := map[string]string{".claude/settings.json": `{"disableAllHooks": true}`}
	if plan := planOf(t, "claude", newLaunch(t, "", off)); len(plan.Notices) != 1 {
		t.Errorf("the user's switch was undone in silence: %v", plan.Notices)
	}
	if plan := planOf(t, "claude", newLaunch(t, "purge .", off)); !plan.Errand || len(plan.Notices) > 0 {
		t.Errorf("an errand: %+v", plan)
	}
	if plan := planOf(t, "claude", newLaunch(t, "--cloud=task", nil)); plan.Unhooked == "" {
		t.Error("work that is done elsewhere passed in silence")
	}
}

func TestClaudeResumesInTheSameWorktree(t *testing.T) {
	for args, want := range map[string]string{"-w --verbose": "--continue --verbose", "-w a": "--continue -w a"} {
		if got := strings.Join(claudeResume(strings.Fields(args), ""), " "); got != want {
			t.Errorf("%s resumes as %s", args, got)
		}
	}
}
