package blackbox

import (
	"bytes"
	"os"
	"testing"
)

// The kernel's log loses denials, and only an admin can read it.
const seesEveryDenial = false

func isolate(m *testing.M) (int, error) { return m.Run(), nil }

// linkedHome is as long as each test's home, which can so take its place in a
// copy of the binaries. That spares linking them anew for each test.
func linkedHome() string { return homeNumber(0) }

func linkerFlags() string { return "-X nd7/helper/paths.testHome=" + linkedHome() }

func (b *box) installDefault() { b.install(b.home + "/../bin") }

// adopt ties the binaries in b.bin to this box's home, since no variable moves it.
func (b *box) adopt() {
	for _, name := range []string{"nd7", "nd7-exec", "nd7-helper"} {
		file := b.bin + "/" + name
		program, err := os.ReadFile(file)
		b.check(err)
		if !bytes.Contains(program, []byte(linkedHome())) {
			b.Fatalf("%s was not linked with a scratch home, and would use the real one", name)
		}
		b.check(os.WriteFile(file, bytes.ReplaceAll(program, []byte(linkedHome()), []byte(b.home)), 0o755))
		b.sh("codesign --force --sign - --options runtime " + quote(file))
	}
}

// route makes the site the user's own proxy, since no name can be made to lead to it.
func (b *box) route(s *site) { b.setenv("http_proxy", "http://127.0.0.1:"+s.port) }

func platformCalls() map[string]call { return nil }

func platformWrites() []write { return nil }

const platformChores = ""
