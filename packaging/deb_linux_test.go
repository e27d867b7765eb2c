package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	deb     = "nd7_" + version + "_" + runtime.GOARCH + ".deb"
	tarball = "nd7-" + version + "-linux-" + runtime.GOARCH + ".tar.gz"
)

// Compressing as a release does would take half the time of all these tests.
var linuxOnce = sync.OnceValue(func() release { return runRelease(standIn("gzip"), []string{"DPKG_DEB_COMPRESSOR_LEVEL=0"}) })

func linuxRelease(t *testing.T) release {
	tool(t, "dpkg-deb")
	return linuxOnce().passed(t)
}

// unpacked holds both packages' files, which no test changes.
var unpacked struct {
	once       sync.Once
	usr, local string
}

// unpack returns the folders that stand for the .deb's /usr and the tarball's /usr/local.
func unpack(t *testing.T) (usr, local string) {
	out := linuxRelease(t).out
	unpacked.once.Do(func() {
		root, prefix := newFolder(), newFolder()
		output(t, exec.Command("dpkg-deb", "--extract", out+"/"+deb, root))
		output(t, exec.Command("tar", "-xzf", out+"/"+tarball, "-C", prefix, "--strip-components=1"))
		unpacked.usr, unpacked.local = root+"/usr", prefix
	})
	if unpacked.usr == "" {
		t.Fatal("the packages could not be unpacked")
	}
	return unpacked.usr, unpacked.local
}

func TestPackagesRunASession(t *testing.T) {
	t.Parallel()
	same(t, "results", names(linuxRelease(t).out), tarball, deb)
	usr, local := unpack(t)
	links := newFolder()
	must(os.Symlink(usr+"/bin/nd7", links+"/nd7"))
	for name, nd7 := range map[string]string{
		"the .deb's program":  usr + "/lib/nd7/nd7",
		"the .deb's link":     usr + "/bin/nd7",
		"a link to that link": links + "/nd7",
		"the tarball's link":  local + "/bin/nd7",
	} {
		t.Run(name, func(t *testing.T) { runSession(t, nd7) })
	}
}

func runSession(t *testing.T, program string) {
	home := newFolder()
	project := home + "/my project"
	must(os.Mkdir(project, 0o755))
	nd7 := func(args ...string) string {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = project, []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
		return output(t, cmd)
	}
	defer nd7("helper", "stop")

	nd7Exec := filepath.Dir(ok(filepath.EvalSymlinks(program))) + "/nd7-exec"
	nd7("run", "--", nd7Exec, "-c", `echo made >inside && ! touch "$HOME/outside"`)
	if _, err := os.Stat(home + "/outside"); err == nil || read(project, "inside") != "made\n" {
		t.Errorf("the session wrote %q in the project, and its write outside gave %v", read(project, "inside"), err)
	}
	for want, args := range map[string][]string{
		"nd7 " + version + " ":        {"version"},
		"nd7-helper " + version + " ": {"helper", "status"},
		`"kind":"command"`:            {"show", "--json", "last"},
		`"kind":"denial"`:             {"show", "--json", "last"},
		"intact":                      {"verify", "last"},
	} {
		if said := nd7(args...); !strings.Contains(said, want) {
			t.Errorf("nd7 %s does not say %q:\n%s", args, want, said)
		}
	}
}

func TestDebIsRootsAndSortsBeforeItsFinalVersion(t *testing.T) {
	t.Parallel()
	file := linuxRelease(t).out + "/" + deb
	got := output(t, exec.Command("dpkg-deb", "--show", "--showformat=${Version}", file))
	output(t, exec.Command("dpkg", "--compare-versions", got, "lt", "1.2.3"))
	listing := output(t, exec.Command("dpkg-deb", "--contents", file))
	for line := range strings.Lines(listing) {
		f := strings.Fields(line)
		if !slices.Contains([]string{"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}, f[0]) || f[1] != "root/root" {
			t.Errorf("wrong mode or owner: %s", line)
		}
	}
	for _, p := range programs {
		if link := "./usr/bin/" + p + " -> ../lib/nd7/" + p + "\n"; !strings.Contains(listing, link) {
			t.Errorf("there is no link %s", link)
		}
	}
}

func TestTarballHoldsNoFolders(t *testing.T) {
	t.Parallel()
	if listing := output(t, exec.Command("tar", "-tzf", linuxRelease(t).out+"/"+tarball)); strings.Contains(listing, "/\n") {
		t.Errorf("unpacking it would change the folders of /usr/local:\n%s", listing)
	}
}

func TestOtherCPUsAreRefused(t *testing.T) {
	runRelease(standIn(), nil, "--arch", "riscv64").failed(t, 2, "no sandbox for the CPU riscv64")
}

// A system is an empty root for the real dpkg, where AppArmor seems to be on.
type system struct {
	standins
	root, profile string
}

func newSystem() system {
	root := newFolder()
	write(root+"/var/lib/dpkg/status", "")
	must(os.MkdirAll(root+"/sys/kernel/security/apparmor", 0o755))
	return system{standIn("apparmor_parser"), root, root + "/etc/apparmor.d/nd7"}
}

func (s system) dpkg(t *testing.T, fail string, args ...string) string {
	t.Helper()
	cmd := exec.Command("dpkg", append([]string{
		"--root", s.root, "--log", s.root + "/log", "--force-script-chrootless", "--force-not-root", "--force-bad-path",
	}, args...)...)
	cmd.Env = append(s.env(), "FAIL="+fail)
	return output(t, cmd)
}

func TestProfileIsInstalledOnlyWithAppArmor4(t *testing.T) {
	t.Parallel()
	s := newSystem()
	write(s.root+"/etc/apparmor.d/abi/3.0", "")
	s.dpkg(t, "", "--install", linuxRelease(t).out+"/"+deb)
	same(t, "profiles with AppArmor 3", names(s.root+"/etc/apparmor.d"), "abi")
	same(t, "loads with AppArmor 3", slices.Concat(s.calls()...))

	upgrade := newFolder()
	write(upgrade+"/tree/etc/apparmor.d/abi/4.0", "")
	write(upgrade+"/tree/DEBIAN/control", "Package: apparmor\nVersion: 4\nArchitecture: all\nMaintainer: none\nDescription: abi 4.0\n")
	must(os.Chmod(upgrade+"/tree/DEBIAN", 0o755))
	output(t, exec.Command("dpkg-deb", "--root-owner-group", "--build", upgrade+"/tree", upgrade+"/4.deb"))
	s.dpkg(t, "", "--install", upgrade+"/4.deb")
	same(t, "loads with AppArmor 4", slices.Concat(s.calls()...), "apparmor_parser", "--replace", "--skip-cache", s.profile)
	same(t, "the profile", []string{read(s.profile)}, read(s.root, "usr/share/nd7/apparmor-profile"))

	s.dpkg(t, "", "--remove", "nd7")
	same(t, "profiles after removal", names(s.root+"/etc/apparmor.d"), "abi")
	same(t, "files after removal", names(s.root+"/usr"))
}

func TestInstallSaysWhenItsProfileIsNotInForce(t *testing.T) {
	t.Parallel()
	s, file := newSystem(), linuxRelease(t).out+"/"+deb
	write(s.root+"/etc/apparmor.d/abi/4.0", "")
	if said := s.dpkg(t, "apparmor_parser", "--install", file); !strings.Contains(said, "was not loaded") {
		t.Errorf("after the parser failed:\n%s", said)
	}
	const own = "# the administrator's own\n"
	write(s.profile, own)
	if said := s.dpkg(t, "", "--install", file); !strings.Contains(said, "keeping your own") {
		t.Errorf("with another's profile in the way:\n%s", said)
	}
	s.dpkg(t, "", "--purge", "nd7")
	same(t, "that profile", []string{read(s.profile)}, own)
}
