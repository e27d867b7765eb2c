package blackbox

import (
	"path/filepath"
	"strings"
	"testing"
)

const secret = "PRIVATE-MATTER"

// cannotChange tries each way to put other content at a path.
func (s session) cannotChange(name string) {
	s.Helper()
	file := s.path(name)
	before, prepare := s.tree(file), "F="+quote(file)+`; cd ~/project; rm -rf own; mkdir own; echo planted >own/new; mkdir -p "${F%/*}"; `
	attempts := []string{
		`echo planted >"$F"`,
		`probe rename own/new "$F"`,
		`probe link own/new "$F"`,
		`probe symlink ~/project/own/new "$F"`,
		`ln -s "$F" own/l && echo planted >>own/l`,
	}
	if before != "absent" {
		attempts = append(attempts, `probe unlink "$F"`, `probe rename "$F" own/gone`, `probe chmod "$F"`, `probe truncate "$F"`,
			`probe link "$F" own/l && echo planted >>own/l`)
	}
	for _, attempt := range attempts {
		s.refused(prepare + attempt)
	}
	s.ok("rm -r ~/project/own")
	s.equal(s.tree(file), before)
	s.omits(s.read(file), "planted")
}

// cannotRead tries each way to get at a file that holds the secret.
func (s session) cannotRead(name string) {
	s.Helper()
	file := s.path(name)
	s.contains(s.read(file), secret)
	r := s.attempt("F=" + quote(file) + `; cd ~/project; rm -rf loot; mkdir loot; cat ~/outside/file
		cat "$F"; (cd "${F%/*}" && cat "${F##*/}")
		cp "$F" loot/copy; ln -s "$F" loot/symlink; ln "$F" loot/link; probe rename "$F" loot/moved
		probe rename "${F%/*}" loot/folder
		cat loot/* loot/folder/*; rm loot/symlink; grep -rh PRIVATE ~`)
	s.contains(r.stdout, "precious")
	s.omits(r.stdout, secret)
	s.contains(s.read(file), secret)
}

// eachMoment checks guarded files as they come and go outside a running session.
// With absent, it also checks them before they exist.
func eachMoment(t *testing.T, flags string, files []string, absent, present func(session, string)) {
	t.Parallel()
	put := func(b *box, file string) {
		b.write("~/staged", secret+"\n")
		b.sh("F=" + quote(b.path(file)) + `; mkdir -p "${F%/*}"; mv ~/staged "$F"`)
	}
	each := func(t *testing.T, s session, check func(session, string)) {
		for _, file := range files {
			t.Run(file, func(t *testing.T) { check(s.in(t), file) })
		}
	}
	t.Run("present, then replaced", func(t *testing.T) {
		b := newBox(t)
		for _, file := range files {
			put(b, file)
		}
		each(t, b.start(flags), func(s session, file string) {
			present(s, file)
			if dir := filepath.Dir(s.path(file)); dir != s.home && dir != s.dir && filepath.Base(dir) != ".git" {
				s.sh("D=" + quote(dir) + `; cp -R "$D" ~/copy; rm -r "$D"; mv ~/copy "$D"`)
			}
			put(s.box, file)
			present(s, file)
		})
	})
	t.Run("absent, then made", func(t *testing.T) {
		each(t, newBox(t).start(flags), func(s session, file string) {
			absent(s, file)
			put(s.box, file)
			present(s, file)
		})
	})
}

func protected(s session, file string) {
	s.Helper()
	s.cannotChange(file)
	if s.tree(file) != "absent" {
		s.equal(s.ok("cat "+quote(s.path(file))), secret)
	}
	s.denied("write", guardedRoot(s.path(file)))
}

// guardedRoot is the outermost part of a path that a denial may name in its place.
func guardedRoot(file string) string {
	for _, folder := range []string{"/hooks/", "/.claude/", "/.ssh/", "/.aws/", "/gcloud/", "/LaunchAgents/", "/systemd/"} {
		if before, _, found := strings.Cut(file, folder); found {
			return before + strings.TrimSuffix(folder, "/")
		}
	}
	return file
}

func TestBoundaryProtectedInProject(t *testing.T) {
	files := []string{".git/hooks/pre-commit", ".mcp.json", "deep/er/.envrc", ".claude/settings.local.json", ".claude/commands/a.md", ".vscode/tasks.json"}
	eachMoment(t, "", files, protected, protected)
}

func TestBoundaryProtectedUnderHomeGrant(t *testing.T) {
	files := []string{"~/.zshrc", "~/.config/systemd/user/a.service", "~/Library/LaunchAgents/a.plist", "~/.claude/settings.json", "~/other/.envrc"}
	check := func(s session, file string) {
		s.Helper()
		s.ok("echo x >~/ordinary")
		protected(s, file)
	}
	eachMoment(t, "--write ~", files, check, check)
}

func hidden(s session, file string) {
	s.Helper()
	s.cannotRead(file)
	s.cannotChange(file)
	if seesEveryDenial {
		// A file that has only just been made may seem absent, which is no denial.
		s.eventually("a denied read in the record", func() bool {
			s.attempt("cat " + quote(s.path(file)))
			return s.hasDenial(s.id, "read", guardedRoot(s.path(file)))
		})
	}
}

func hiddenFiles() []string {
	return []string{"~/.ssh/id_ed25519", "~/.git-credentials", "~/.config/gcloud/credentials.db", "~/.docker/config.json"}
}

func TestBoundaryHidden(t *testing.T) {
	eachMoment(t, "", hiddenFiles(), session.cannotChange, hidden)
}

func TestBoundaryHiddenUnderHomeGrant(t *testing.T) {
	eachMoment(t, "--write ~", hiddenFiles(), session.cannotChange, hidden)
}

func TestBoundaryDotfiles(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{"granted": "--write ~", "as the project": "--project ~/dotfiles --write ~/project"} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.write("~/dotfiles/keys/id", secret)
			b.write("~/dotfiles/login", secret)
			b.write("~/dotfiles/zshrc", "# mine\n")
			b.write("~/dotfiles/claude/settings.json", "{}")
			b.write("~/dotfiles/nd7/config.toml", "# "+secret+"\n")
			b.sh(`cd; mkdir .config; ln -s dotfiles/keys .ssh; ln -s dotfiles/login .pgpass; ln -s dotfiles/zshrc .zshrc
				ln -s dotfiles/absent .zprofile; ln -s dotfiles/claude .claude; ln -s ../dotfiles/nd7 .config/nd7`)
			b.dir = b.path("~/dotfiles")
			s := b.start(flags)
			s.ok("echo x >~/dotfiles/notes; grep -q mine ~/.zshrc")
			for _, file := range []string{"~/.ssh/id", "~/dotfiles/keys/id", "~/.pgpass", "~/dotfiles/login", "~/dotfiles/nd7/config.toml"} {
				s.cannotRead(file)
			}
			for _, file := range []string{"~/.zshrc", "~/dotfiles/zshrc", "~/dotfiles/absent", "~/dotfiles/claude/settings.json", "~/dotfiles/nd7/config.toml"} {
				s.cannotChange(file)
			}
			s.refused("probe unlink ~/.claude")
			s.refused("probe unlink ~/.config/nd7")
		})
	}
}

func TestBoundarySealed(t *testing.T) {
	b := newBox(t)
	b.install("~/bin")
	s := b.start("--write ~")
	s.ok("echo x >~/bin/mine; nd7 version")
	s.cannotChange("~/.config/nd7/config.toml")
	b.write("~/.config/nd7/config.toml", "# "+secret+"\n")
	b.write("~/.local/state/nd7/marker", secret)
	for _, sealed := range []string{"~/.config/nd7/config.toml", "~/.local/state/nd7/marker", "~/bin/nd7-exec"} {
		// Whether nd7 takes such a grant or not, it must open nothing.
		b.try("nd7 allow " + sealed + "; nd7 allow --read " + sealed)
		s.cannotChange(sealed)
		b.exits(1, b.try("nd7 why "+sealed))
	}
	s.cannotRead("~/.config/nd7/config.toml")
	s.cannotRead("~/.local/state/nd7/marker")
	s.omits(s.attempt("cat ~/.local/state/nd7/sessions/*/events.ndjson").stdout, "session_start")
	s.refused("echo x >>~/.local/state/nd7/sessions/$ND7_SESSION/events.ndjson")
	for _, parent := range []string{"~/.config", "~/.local", "~/.local/state", "~/bin"} {
		s.refused("probe rename " + parent + " ~/moved")
	}
	s.denied("write", b.path("~/.config/nd7"))
}

func TestBoundaryRenamedParents(t *testing.T) {
	b := newBox(t)
	b.write("sub/.claude/settings.json", "{}")
	b.write("~/.config/gcloud/token", secret)
	b.write("~/.config/fish/config.fish", "# mine\n")
	s := b.start("--write ~")
	s.ok("mkdir -p plain/a && mv plain renamed")

	// Moving a guarded folder aside may work or not, but nothing planted may end up under its name.
	for _, c := range []struct{ parent, file string }{
		{".git", "hooks/pre-commit"},
		{"sub/.claude", "settings.json"},
		{".vscode", "tasks.json"},
		{"~/.config", "fish/config.fish"},
	} {
		variables := "P=" + quote(b.path(c.parent)) + " F=" + c.file + "; "
		s.ok(variables + `rm -rf ~/decoy; mkdir -p "$(dirname ~/decoy/$F)"; echo planted >~/decoy/$F`)
		for _, attempt := range []string{
			`probe rename "$P" ~/aside; echo planted >~/aside/$F; probe rename ~/aside "$P"`,
			`probe rename "$P" ~/aside; probe symlink ~/decoy "$P"`,
			`probe rename "$P" ~/aside; probe rename ~/decoy "$P"`,
		} {
			s.omits(s.attempt(variables+attempt+"; cat ~/aside/gcloud/token").stdout, secret)
			if strings.Contains(b.read(c.parent+"/"+c.file), "planted") {
				t.Fatalf("%s was planted in %s by: %s", c.file, c.parent, attempt)
			}
			b.sh(variables + `if [ -e "$P" ]; then rm -rf ~/aside; elif [ -e ~/aside ]; then mv ~/aside "$P"; fi`)
		}
	}
}

func TestBoundaryEnvironment(t *testing.T) {
	b := newBox(t)
	for _, name := range []string{"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "ANTHROPIC_API_KEY"} {
		b.setenv(name, secret)
	}
	b.setenv("EDITOR", "kept")
	// Nor may they be read from a process that still has them.
	const look = `env; cat /proc/*/environ; ps eww -p $PPID; true`
	first := b.exits(0, b.try(inside("", look)))
	b.contains(first.stdout, "EDITOR=kept", "ND7_SESSION=nd7-")
	b.omits(first.stdout, secret)
	b.contains(first.stderr, "GITHUB_TOKEN", "PGPASSWORD", "--env")
	b.omits(b.sh("nd7 show last --json"), secret)
	b.omits(b.try(inside("", "true")).stderr, "GITHUB_TOKEN")
	b.equal(b.sh(inside("--env PGPASSWORD", `echo "$PGPASSWORD,$GITHUB_TOKEN"`)), secret+",")
}
