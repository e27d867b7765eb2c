package packaging

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"debug/macho"
	"encoding/binary"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A signature is what a code directory says, read without the library that wrote it.
type signature struct {
	id     string
	flags  uint32
	intact bool // each page of code has the hash that is listed for it
}

func readSignature(image []byte) (s signature) {
	const loadCodeSignature = 0x1d
	number := func(b []byte, at int) int { return int(binary.BigEndian.Uint32(b[at:])) }
	for _, load := range ok(macho.NewFile(bytes.NewReader(image))).Loads {
		if binary.LittleEndian.Uint32(load.Raw()) != loadCodeSignature {
			continue
		}
		start := binary.LittleEndian.Uint32(load.Raw()[8:])
		code, blobs := image[:start], image[start:]
		directory := blobs[number(blobs, 16):] // the first in the index
		hashes, page := directory[number(directory, 16):], 1<<directory[39]
		s.id, _, _ = strings.Cut(string(directory[number(directory, 20):]), "\x00")
		s.flags, s.intact = uint32(number(directory, 12)), number(directory, 32) == len(code)
		for at := 0; at < len(code); at += page {
			sum := sha256.Sum256(code[at:min(at+page, len(code))])
			s.intact = s.intact && bytes.HasPrefix(hashes[at/page*len(sum):], sum[:])
		}
	}
	return s
}

// The programs are built without cgo, and go-macho does the work of lipo and codesign.
func TestRealProgramsAreUniversalAndHardened(t *testing.T) {
	if os.Getenv("ND7_TEST_LONG") == "" {
		t.Skip("compiling for two Macs needs ND7_TEST_LONG=1")
	}
	t.Parallel()
	tool(t, "zip")
	machotool := newFolder() + "/machotool"
	output(t, exec.Command("go", "build", "-tags", "nd7long", "-o", machotool, "./internal/machotool"))
	r := macRelease([]string{"MACHO=" + machotool, "REAL_GO=" + tool(t, "go")}).passed(t)
	const adHoc, hardenedRuntime = 0x2, 0x10000
	for i, id := range []string{"dev.nd7.cli", "dev.nd7.exec", "dev.nd7.helper", "dev.nd7.app"} {
		file := []byte(read(r.out, "nd7.app/Contents/MacOS", programs[i]))
		var cpus []string
		for _, arch := range ok(macho.NewFatFile(bytes.NewReader(file))).Arches {
			cpus = append(cpus, arch.Cpu.String())
			image := file[arch.Offset:][:arch.Size]
			if got, want := readSignature(image), (signature{id, adHoc | hardenedRuntime, true}); got != want {
				t.Errorf("%s for %s: got %+v, want %+v", programs[i], arch.Cpu, got, want)
			}
			if path := ok(buildinfo.Read(bytes.NewReader(image))).Path; path != "nd7/cmd/"+programs[i] {
				t.Errorf("%s for %s is a build of %s", programs[i], arch.Cpu, path)
			}
			if programs[i] == "nd7-exec" && len(image) >= 4e6 {
				t.Errorf("nd7-exec for %s has %d bytes, and must stay under 4 MB", arch.Cpu, len(image))
			}
			if image[len(image)/2]++; readSignature(image).intact {
				t.Errorf("%s for %s: a changed byte goes unnoticed", programs[i], arch.Cpu)
			}
		}
		same(t, programs[i]+"'s CPUs", cpus, "CpuArm64", "CpuAmd64")
	}
}
