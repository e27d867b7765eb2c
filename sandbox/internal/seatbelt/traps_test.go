package seatbelt

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"nd7/sandbox/internal/sbeval"
	"nd7/sandbox/policy"
)

type calls = []call

// A trap is a way in which a profile that looks right is not.
type trap struct {
	name            string
	rules           []policy.Entry
	change          func(*Spec)
	allowed, denied calls
	agentOnly       calls
}

func signal(op string, target sbeval.Target) call { return call{{Op: op, Target: target}} }

func listen(address string) call {
	local := netip.MustParseAddrPort(address)
	return call{{Op: "network-bind", Protocol: "tcp", Local: local}, {Op: "network-inbound", Protocol: "tcp", Local: local}}
}

func everyWrite(path string) (all calls) {
	for _, op := range append(slices.Clip(writeOperations), "file-link") {
		all = append(all, on(op, path, sbeval.Regular))
	}
	return all
}

func everyRead(path string) (all calls) {
	for _, op := range []string{"file-read-data", "file-read-metadata", "file-read-xattr", "file-clone", "process-exec"} {
		all = append(all, on(op, path, sbeval.Regular))
	}
	return all
}

var wide = []policy.Entry{grant(policy.Write, home)}

var fileTraps = []trap{
	{name: "each operation is shut", rules: append(wide, refuse(policy.Read, project+"/secret"), grant(policy.Write, state+"/x")),
		allowed: slices.Concat(everyWrite(project+"/main.go"), everyRead(project+"/main.go")),
		denied: slices.Concat(everyWrite(state+"/x"), everyRead(state+"/x"), everyWrite(project+"/.git/hooks/pre-commit"), everyWrite(home+"/.zshrc"),
			everyWrite("/opt/x"), everyRead(home+"/.ssh/id"), everyRead(project+"/secret"), everyWrite(project+"/secret"))},
	{name: "nd7-exec cannot be replaced", rules: []policy.Entry{grant(policy.Write, "/opt")},
		allowed: calls{create("/opt/nd7/other")}, denied: append(everyWrite(exec), move("/opt/nd7", "/opt/old"))},
	{name: "letter case",
		allowed: calls{create(strings.ToUpper(project) + "/x")}, denied: calls{read(home + "/.SSH/id"), create(project + "/a/.GIT/Hooks/x")}},
	{name: "Unicode forms", rules: []policy.Entry{refuse(policy.Read, "/caf\u00e9/u\u0308ber")},
		allowed: calls{read("/cafe/uber")}, denied: calls{read("/cafe\u0301/u\u0308ber"), read("/caf\u00e9/\u00fcber"), read("/cafe\u0301/\u00fcber")}},
	{name: "letters that APFS takes for others", rules: wide,
		allowed: calls{create(project + "/straße"), create(home + "/.zsh_other"), create(project + "/.résumé.swp")},
		denied:  calls{create(project + "/a/.git/conﬁg"), create(project + "/.mcp.jſon"), sbeval.Mkdir(home + "/.ßh"), create(home + "/.config/git/conﬁg")}},
	{name: "a path is not a regex", rules: []policy.Entry{grant(policy.Write, "/x/a.*\"\n)")},
		allowed: calls{create("/x/a.*\"\n)/f")}, denied: calls{create("/x/ab\"\n)/f"), create("/x/a.*\"\n)/b\n/.envrc")}},
	{name: "renaming a parent", rules: append(wide, refuse(policy.Write, project+"/a/b/c")),
		allowed: calls{move(project+"/lib", project+"/pkg"), on("file-write-times", project, sbeval.Directory)},
		denied: calls{move(home+"/.config", home+"/x"), move(home+"/.local", home+"/x"), move(project+"/a", tmp+"/a"), move(project+"/tools", tmp+"/x"),
			move(tmp+"/x", home+"/.config/git")}},
	{name: "moving a known repository away", change: func(s *Spec) { s.Repos = append(s.Repos, policy.Repo{GitDir: project + "/a/sub/.git"}) },
		denied: calls{move(project+"/a", tmp+"/a")}},
	{name: "renaming a full folder into place",
		allowed: calls{sbeval.Mkdir(tmp + "/.git"), sbeval.Mkdir(project + "/node_modules/a/.vscode"), sbeval.Mkdir(project + "/.git/worktrees/w/rebase-merge"),
			sbeval.Mkdir(project + "/.git/refs/heads/modules")},
		denied: calls{move(tmp+"/x", project+"/.claude"), move(tmp+"/x", project+"/a/.vscode"), move(tmp+"/x", project+"/a/.git"),
			move(project+"/a/.git", tmp+"/x"), move(tmp+"/x", project+"/.git/hooks"), move(tmp+"/x", project+"/.git/modules/m")}},
	{name: "missing folders above a grant", rules: []policy.Entry{grant(policy.Write, "/x/y/z")},
		allowed: calls{sbeval.Mkdir("/x/y/z")}, denied: calls{move(tmp+"/x", "/x/y")}},
	{name: "a grant of the very thing", rules: []policy.Entry{grant(policy.Write, project+"/.vscode"), grant(policy.Write, project+"/.claude/skills"),
		grant(policy.Write, project+"/.git/hooks/pre-push"), grant(policy.Write, project+"/.git/config")},
		allowed: calls{sbeval.Mkdir(project + "/.vscode"), create(project + "/.claude/skills/a/hooks"), create(project + "/.git/hooks/pre-push")},
		denied: calls{create(project + "/.vscode/tasks.json"), create(project + "/.claude/skills/a/.envrc"), create(project + "/.git/hooks/pre-commit"),
			edit(project + "/.git/config")}},
	{name: "git directories",
		allowed: calls{create(project + "/.git/hooks/a.sample"), create(project + "/.git/config.lock"), create(project + "/.git/modules/m/refs/heads/config")},
		denied: calls{create(project + "/.git/modules/a/b/hooks/x"), create(project + "/.git/worktrees/w/commondir"), create(project + "/a/.git"),
			sbeval.Symlink(project + "/.git/hooks/a.sample"), sbeval.Symlink(project + "/.git/modules/m"), create(project + "/tools/husky/x")}},
	{name: "links that git or pnpm would write through", change: func(s *Spec) { s.Policy.Linkless = []string{project + "/locks"} },
		allowed: calls{sbeval.Symlink(project + "/.git/tAb12Cd"), sbeval.Symlink(project + "/.git/annex/a"), sbeval.Symlink(tmp + "/a/.git/logs"),
			sbeval.Remove(project+"/.git/logs/HEAD", sbeval.SymbolicLink), create(project + "/locks/a")},
		denied: calls{sbeval.Symlink(project + "/.git/logs/HEAD"), sbeval.Symlink(project + "/.git/FETCH_HEAD"), sbeval.Symlink(project + "/a/.git/LOGS"),
			sbeval.Rename(tmp+"/a", project+"/.git/worktrees/w/logs/HEAD", sbeval.SymbolicLink), sbeval.Symlink(project + "/locks/a")}},
	{name: "a git directory of another name", change: func(s *Spec) {
		s.Repos = append(s.Repos, policy.Repo{GitDir: project + "/bare"}, policy.Repo{GitDir: project + "/.git/modules/m", Own: true})
	}, allowed: calls{create(project + "/bare/HEAD"), create(project + "/hooks/x")}, denied: calls{create(project + "/bare/hooks/x"), create(project + "/.git/modules/m")}},
	{name: "the session's own repository", change: func(s *Spec) { s.Repos = append(s.Repos, policy.Repo{GitDir: project + "/new/.git", Own: true}) },
		allowed: calls{sbeval.Remove(project+"/new/.git/config", sbeval.Regular), sbeval.Remove(project+"/new/.git", sbeval.Directory)},
		denied: calls{edit(project + "/new/.git/config"), sbeval.Remove(project+"/.git/config", sbeval.Regular),
			sbeval.Remove(project+"/new/.git/a/.git/config", sbeval.Regular)}},
	{name: "dependency folders", rules: []policy.Entry{grant(policy.Write, "/x/node_modules/lib")},
		allowed: calls{create(project + "/.claude/worktrees/w/node_modules/a/.vscode/settings.json"), create("/x/node_modules/lib/Pods/a/.envrc")},
		denied:  calls{create("/x/node_modules/lib/.envrc"), create(project + "/.claude/skills/a/node_modules/b"), create(project + "/.git/hooks/node_modules/b")}},
	{name: "symbolic links", rules: append(wide, grant(policy.Write, home+"/out/dist")), change: func(s *Spec) { s.Policy.Links = []string{home + "/dots/rc"} },
		allowed: calls{sbeval.Symlink(project + "/link")},
		denied: calls{sbeval.Symlink(home + "/out"), sbeval.Symlink(project + "/a/.claude"), sbeval.Remove(home+"/dots/rc", sbeval.SymbolicLink),
			on("file-link", project+"/link", sbeval.SymbolicLink)}},
	{name: "hard links and clones",
		allowed: calls{sbeval.Link(tmp+"/a", project+"/a"), on("file-clone", "/usr/bin/true", sbeval.Regular), on("file-clone", tmp+"/pkg", sbeval.Directory)},
		denied:  calls{on("file-link", home+"/notes", sbeval.Regular), on("file-clone", home, sbeval.Directory)}},
	{name: "a clone of scratch with something hidden in it", change: func(s *Spec) {
		s.Policy.Guards = append(s.Policy.Guards, policy.Guard{Path: tmp + "/a/key", Class: policy.Hidden})
	}, denied: calls{on("file-clone", tmp+"/a", sbeval.Directory)}},
	{name: "the way to TMPDIR",
		allowed: calls{on("file-read-metadata", "/private/tmp/nd7-501", sbeval.Directory)},
		denied:  calls{on("file-read-data", "/private/tmp/nd7-501", sbeval.Directory), on("file-read-metadata", "/private/tmp/nd7-501/s2", sbeval.Directory)}},
	{name: "a hidden link to what is granted", change: func(s *Spec) { s.Followed = []string{home + "/.ssh/link", state + "/link"} },
		allowed: calls{on("file-read-metadata", home+"/.ssh/link", sbeval.SymbolicLink)},
		denied:  calls{on("file-read-metadata", home+"/.ssh/link", sbeval.Regular), on("file-read-metadata", state+"/link", sbeval.SymbolicLink)}},
	{name: "firmlinks", denied: calls{read("/System/Volumes/Data" + home + "/.ssh/id")}},
	{name: "the mixed file",
		agentOnly: calls{sbeval.Rename(mixed+".tmp.41.ab", mixed, sbeval.Regular), sbeval.Mkdir(mixed + ".lock"), edit(mixed + ".tmp.41.ab")},
		denied:    calls{sbeval.Symlink(mixed), sbeval.Symlink(mixed + ".tmp"), create(mixed + ".backup")}},
	{name: "temporary copies", rules: []policy.Entry{grant(policy.Write, "/x/f"), grant(policy.Write, "/x/dir"), grant(policy.Write, "/x/.envrc")},
		change: func(s *Spec) {
			s.Files = map[string]bool{"/x/f": true, "/x/.envrc": true}
			s.Policy.Guards = append(s.Policy.Guards, policy.Guard{Path: "/x/.envrc.lock", Class: policy.Protected})
		}, allowed: calls{create("/x/f.tmp.1")}, denied: calls{create("/x/dir.tmp.1"), create("/x/.envrc.lock")}},
	{name: "private folders", change: func(s *Spec) {
		s.Policy.Guards = append(s.Policy.Guards, policy.Guard{Path: shots + "/snapshot-zsh-1-old.sh", Class: policy.Protected})
	},
		allowed:   calls{create(shots + "/snapshot-zsh-1789671862418-1znioe.sh"), edit(shots + "/snapshot-bash-2-a.sh"), read(shots + "/other")},
		agentOnly: calls{create(shots + "/other"), sbeval.Symlink(shots + "/snapshot-zsh-2-a.sh"), create(shots + "/a/snapshot-zsh-2-a.sh")},
		denied:    calls{edit(shots + "/snapshot-zsh-1-old.sh")}},
}

var systemTraps = []trap{
	{name: "only loopback", allowed: calls{dial("127.0.0.1:3000"), dial("[::1]:3000"), dial("127.0.0.1:50000"), listen("127.0.0.1:3000"), listen("0.0.0.0:3000")},
		denied: calls{dial("192.0.2.1:443"), dial("192.0.2.1:50000"), dial("[2001:db8::1]:3000"), listen("192.0.2.1:3000")}},
	{name: "ports held from outside", denied: calls{dial("127.0.0.1:5432"), dial("[::1]:5432"), dial("[::ffff:127.0.0.1]:5432")}},
	{name: "rules for ports", rules: []policy.Entry{grant(policy.Port, "5432"), grant(policy.Port, "81"), refuse(policy.Port, "81"), refuse(policy.Port, "50000")},
		allowed: calls{dial("127.0.0.1:5432"), dial("127.0.0.1:50000")}, denied: calls{dial("127.0.0.1:81"), dial("192.0.2.1:5432")}},
	{name: "names are not resolved", denied: calls{connect("/private/var/run/mDNSResponder"), lookUp("mach-lookup", "com.apple.dnssd.service"), dial("127.0.0.1:53")}},
	{name: "sockets",
		allowed: calls{connect(state + "/s1.sock"), connect(tmp + "/a.sock"), {{Op: "network-bind", Path: project + "/a.sock"}}, sbeval.Remove(tmp+"/a.sock", sbeval.Socket)},
		denied:  calls{connect(project + "/run/db.sock"), connect("/private/tmp/nd7-501/s2/tmp/a.sock"), {{Op: "network-bind", Path: home + "/a.sock"}}}},
	{name: "the control socket", rules: []policy.Entry{grant(policy.Socket, "/")},
		allowed: calls{connect(project + "/run/db.sock"), connect(tmp + "/a.sock")}, denied: calls{connect(state + "/control.sock"), connect(home + "/.ssh/mux")}},
	{name: "a socket under another name", rules: wide,
		denied: calls{sbeval.Rename(project+"/run/db.sock", tmp+"/a", sbeval.Socket), move(project+"/run", tmp+"/a"),
			on("file-link", home+"/daemon.sock", sbeval.Socket), sbeval.Rename(home+"/daemon.sock", tmp+"/a", sbeval.Socket)}},
	{name: "other processes",
		allowed:   calls{signal("signal", sbeval.SameSandbox), signal("process-info-pidinfo", sbeval.Self), lookUp("sysctl-read", "kern.proc.pid.1")},
		agentOnly: calls{signal("signal", sbeval.UnconfinedChild)},
		denied: calls{signal("signal", sbeval.Outside), signal("process-info-pidinfo", sbeval.Outside), lookUp("sysctl-read", "kern.procargs2"),
			signal("mach-priv-task-port", sbeval.Outside), {{Op: "nvram-get"}}}},
	{name: "writing through a read-only descriptor", allowed: calls{{{Op: "system-fcntl", Command: 1}}, edit("/dev/fd/63")},
		denied: calls{{{Op: "system-fcntl", Command: 80}}, {{Op: "system-fcntl", Command: 110}}, on("file-write-mode", "/dev/fd/3", sbeval.Regular)}},
	{name: "starting a program outside",
		denied: calls{{{Op: "appleevent-send"}}, {{Op: "lsopen"}}, {{Op: "job-creation"}}, lookUp("mach-lookup", "com.apple.coreservices.launchservicesd"),
			{{Op: "mach-lookup", Name: "com.example.helper", XPC: true}}}},
	{name: "terminals", rules: []policy.Entry{grant(policy.Write, "/dev")},
		allowed: calls{on("file-read-metadata", "/dev/ttys009", sbeval.TTY)}, denied: calls{read("/dev/ttys009"), edit("/dev/ttys009")}},
	{name: "its own terminals",
		allowed: calls{read("/dev/ttys004"), edit("/dev/ttys004"), {{Op: "pseudo-tty"}}, on("file-ioctl", "/dev/tty", sbeval.TTY), on("file-ioctl", "/dev/ttys004", sbeval.TTY),
			{{Op: "file-write-data", Path: "/dev/ttys009", Extensions: []string{"com.apple.sandbox.pty"}}}},
		denied: calls{{{Op: "file-ioctl", Path: "/dev/tty", Command: sbeval.TIOCSTI}}, {{Op: "file-ioctl", Path: "/dev/ttys004", Command: sbeval.TIOCSTI}}}},
	{name: "what programs need", allowed: calls{{{Op: "process-fork"}}, lookUp("mach-lookup", "com.apple.trustd.agent"), lookUp("mach-lookup", "com.apple.FSEvents"),
		lookUp("mach-lookup", "com.apple.system.opendirectoryd.libinfo"), lookUp("ipc-posix-sem-create", "/mp-1"), lookUp("sysctl-read", "hw.ncpu"),
		lookUp("sysctl-read", "sysctl.oidfmt.6.3"), lookUp("sysctl-read", "kern.sysv.semmns"), lookUp("mach-lookup", "com.apple.SystemConfiguration.configd")}},
	{name: "preferences", agentOnly: calls{lookUp("mach-lookup", "com.apple.cfprefsd.agent"), lookUp("ipc-posix-shm-read-data", "apple.cfprefs.501v1")},
		denied: calls{lookUp("user-preference-read", "com.example.app"), lookUp("user-preference-write", "com.example.app"),
			lookUp("ipc-posix-shm-write-data", "apple.cfprefs.501v1")}},
	{name: "the Keychain", agentOnly: calls{lookUp("mach-lookup", "com.apple.SecurityServer"), read(home + "/Library/Keychains/login.keychain-db")}},
	{name: "an agent with no login there", change: func(s *Spec) { s.Keychain = false },
		denied: calls{lookUp("mach-lookup", "com.apple.SecurityServer"), read(home + "/Library/Keychains/login.keychain-db")}},
}

func TestTraps(t *testing.T) {
	for _, c := range slices.Concat(fileTraps, systemTraps) {
		t.Run(c.name, func(t *testing.T) {
			s := session(c.rules...)
			if c.change != nil {
				c.change(&s)
			}
			for _, agent := range []bool{true, false} {
				k := under(t, s, agent)
				expect := func(allowed bool, list calls) {
					for _, one := range list {
						if v := k.decide(one); v.Allowed != allowed || v.NoSandbox || !v.Allowed && v.Message != s.Tag {
							t.Errorf("agent %t: %s of %q gives %+v", agent, one[0].Op, one[0].Path+one[0].Name, v)
						}
					}
				}
				expect(true, c.allowed)
				expect(false, c.denied)
				expect(agent, c.agentOnly)
			}
		})
	}
}

func TestOneWayOut(t *testing.T) {
	for _, agent := range []bool{true, false} {
		k := under(t, session(), agent)
		for _, program := range []string{exec, exec + "2", exec + "/x", "/opt/nd7/nd7", "/bin/sh"} {
			if v := k.decide(on("process-exec", program, sbeval.Regular)); !v.Allowed || v.NoSandbox != (agent && program == exec) {
				t.Errorf("agent %t: running %s gives %+v", agent, program, v)
			}
		}
	}
}

func TestEveryProgramsFirstDenialIsNotLogged(t *testing.T) {
	if v := under(t, session(), false).decide(edit("/dev/dtracehelper")); v.Allowed || !v.NoLog {
		t.Errorf("got %+v", v)
	}
}
