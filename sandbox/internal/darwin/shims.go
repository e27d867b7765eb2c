package darwin

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/sandbox/internal/gitshim"
	"nd7/sandbox/internal/proxy"
)

func shimDir(sessionDir string) string { return sessionDir + "/bin" }

// writeShims puts a git and an ssh first on the session's PATH. They run inside
// the sandbox and only make things work: going around them gains nothing.
func writeShims(sessionDir, home string) error {
	self, err := paths.Binary("nd7")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(shimDir(sessionDir), 0o700); err != nil {
		return err
	}
	// ssh knows no proxy variable, and can reach nothing but the proxy. The first value of a setting
	// wins, so the user's own ProxyJump holds, and it is the jump host that is reached through the proxy.
	tunnel, config := strings.ReplaceAll(safetext.Quote(self), "%", "%%")+" "+partTunnel+" %h %p", shimDir(sessionDir)+"/ssh_config"
	settings := fmt.Sprintf("ControlPath none\nInclude \"%s/.ssh/config\" /etc/ssh/ssh_config\nHost *\nProxyCommand %s\n", home, tunnel)
	if err := os.WriteFile(config, []byte(settings), 0o600); err != nil {
		return err
	}
	for name, script := range map[string]func(program string) string{
		"git": func(program string) string { return "exec " + safetext.Quote(self) + " " + partGit + " " + program },
		"ssh": func(program string) string {
			return `case " $* " in *" -F"*) set -- -o ` + safetext.Quote("ProxyCommand="+tunnel) + ` "$@" ;; esac` + "\nexec " + program + " -F " + safetext.Quote(config)
		},
	} {
		if program, err := exec.LookPath(name); err == nil {
			if err := os.WriteFile(shimDir(sessionDir)+"/"+name, []byte("#!/bin/sh\n"+script(safetext.Quote(program))+` "$@"`+"\n"), 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}

// gitShim takes the real git and its arguments.
func gitShim(args []string) int {
	if len(args) == 0 {
		return 2
	}
	const patience = 10 * time.Second
	return gitshim.Main(args[0], args[1:], gitshim.Supervisor{
		Save: func(file string, before, after []byte) error {
			_, err := client.CallSession(api.SaveGitConfig, api.ConfigChange{File: file, Before: before, After: after}, patience)
			return err
		},
		Change: func(c api.EntryChange) error {
			_, err := client.CallSession(api.ChangeGitEntry, c, patience)
			return err
		},
	})
}

// tunnel takes a host and a port.
func tunnel(args []string) int {
	address, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if len(args) != 2 || err != nil || address.Host == "" {
		fmt.Fprintln(os.Stderr, "nd7: ssh needs the session's HTTPS_PROXY")
		return 2
	}
	password, _ := address.User.Password()
	if err := proxy.Tunnel(address.Host, password, args[0], args[1], os.Stdin, os.Stdout); err != nil {
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(os.Stderr, safetext.Line(strings.TrimSuffix(line, "\n")))
		}
		return 1
	}
	return 0
}
