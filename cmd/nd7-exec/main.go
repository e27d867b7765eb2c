// Command nd7-exec is what an agent's commands go through:
//
//	nd7-exec -c COMMAND
//
// It records the command and becomes the user's shell.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
)

func main() {
	if len(os.Args) < 3 || os.Args[1] != "-c" {
		fail(2, "nd7-exec takes -c and a command", "for example: nd7-exec -c 'make test'")
	}
	if _, err := os.Lstat(paths.SessionSocket); err != nil {
		fail(125, "nd7-exec is not in a session", "it is for agents that 'nd7 run' started")
	}
	if err := record(os.Args[2]); err != nil {
		fmt.Fprintf(os.Stderr, "nd7: this command is not in the record: %v\n", err)
	}
	shell := findShell()
	err := syscall.Exec(shell, append([]string{shell}, os.Args[1:]...), os.Environ())
	fail(126, fmt.Sprintf("cannot run %q: %v", shell, err), "set SHELL to bash or zsh")
}

func record(command string) error {
	f, err := paths.Dial(paths.SessionSocket)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.SetDeadline(time.Now().Add(5 * time.Second)); err != nil {
		return err
	}
	cwd, _ := os.Getwd() // it may have been deleted
	_, err = api.Command.Call(api.NewConn(f), api.CommandBody{Command: command, Cwd: cwd})
	return err
}

// findShell picks as the agents do, whose scripts are for bash or zsh.
func findShell() string {
	for _, shell := range []string{os.Getenv("CLAUDE_CODE_SHELL"), os.Getenv("SHELL"), "bash", "zsh"} {
		if name := filepath.Base(shell); name == "bash" || name == "zsh" {
			if file, err := exec.LookPath(shell); err == nil {
				return file
			}
		}
	}
	return "/bin/sh"
}

func fail(status int, problem, hint string) {
	fmt.Fprintf(os.Stderr, "nd7: %s\nhint: %s\n", problem, hint)
	os.Exit(status)
}
