package darwin

import (
	"strings"
	"testing"
)

func display(flags string) string {
	return "Executable=/opt/a (runtime)/nd7-exec\nIdentifier=nd7-exec\nFormat=Mach-O thin (arm64)\n" +
		"CodeDirectory v=20500 size=813 flags=" + flags + " hashes=19+2 location=embedded\nSignature=adhoc\n"
}

func TestWeakness(t *testing.T) {
	const unhardened = "hardened runtime"
	hardened := display("0x10002(adhoc,runtime)")
	for said, want := range map[string]string{
		hardened:                    "",
		display("0x10000(runtime)"): "",
		display("0x12000(library-validation,runtime)") + "[Dict]\n": "",

		"":                                      unhardened,
		display("0x0(none)"):                    unhardened,
		display("0x20002(adhoc,linker-signed)"): unhardened,
		display("0x2(noruntime)"):               unhardened,

		hardened + "[Dict]\n\t[Key] com.apple.security.get-task-allow\n":                  "get-task-allow",
		hardened + "<key>com.apple.security.cs.allow-dyld-environment-variables</key>":    "allow-dyld",
		"<key>com.apple.security.cs.disable-library-validation</key><true/>\n" + hardened: "library-validation",
	} {
		if got := weakness(said); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q, from:\n%s", got, want, said)
		}
	}
}

func FuzzWeakness(f *testing.F) {
	f.Add(display("0x10000(runtime)"))
	f.Add("CodeDirectory (")
	f.Fuzz(func(t *testing.T, said string) {
		if weakness(said) == "" && (!strings.Contains("\n"+said, "\nCodeDirectory ") || !strings.Contains(said, "runtime")) {
			t.Error("it passed with no hardened runtime")
		}
		if weakness(said+"com.apple.security.get-task-allow") == "" {
			t.Error("it passed although a debugger may attach")
		}
	})
}
