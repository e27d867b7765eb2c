//go:build nd7long

// Machotool does on Linux the work of "lipo -create" or "codesign --sign -", for one
// long test. Its build tag spares every other run the compiling of go-macho.
package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"slices"
	"strings"

	gomacho "github.com/blacktop/go-macho"
	"github.com/blacktop/go-macho/pkg/codesign"
	cstypes "github.com/blacktop/go-macho/pkg/codesign/types"
)

func main() {
	do := signAdHoc
	if os.Args[1] == "lipo" {
		do = func(args []string) error { return join(after(args, "-output"), args[3:]) }
	}
	if err := do(os.Args[2:]); err != nil {
		log.Fatal(os.Args[1], ": ", err)
	}
}

func after(args []string, flag string) string { return args[slices.Index(args, flag)+1] }

func join(universal string, thin []string) error {
	fat, err := gomacho.CreateFat(universal, thin...)
	if err != nil {
		return err
	}
	return fat.Close()
}

// signAdHoc signs each CPU's code as codesign's arguments ask. Of a bundle it
// signs the main program, and does not seal the resources.
func signAdHoc(args []string) error {
	file, id := args[len(args)-1], after(args, "--identifier")
	if strings.HasSuffix(file, ".app") {
		file, id = file+"/Contents/MacOS/nd7-menu", "dev.nd7.app"
	}
	flags := cstypes.ADHOC
	if after(args, "--options") == "runtime" {
		flags |= cstypes.RUNTIME
	}
	universal, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	fat, err := gomacho.NewFatFile(bytes.NewReader(universal))
	if err != nil {
		return err
	}
	var thin []string
	for _, arch := range fat.Arches {
		var saved bytes.Buffer
		if err := errors.Join(arch.CodeSign(&codesign.Config{ID: id, Flags: flags}), arch.SaveBuffer(&saved)); err != nil {
			return err
		}
		// go-macho drops the padding that Go leaves between segments, so only the
		// header and the last segment, which signing changes, are taken from it.
		const headerSize = 32
		header, last := headerSize+arch.SizeCommands, arch.Segment("__LINKEDIT")
		image := slices.Concat(saved.Bytes()[:header], universal[arch.Offset:][header:last.Offset], saved.Bytes()[saved.Len()-int(last.Filesz):])
		name := file + "." + arch.CPU.String()
		if err := os.WriteFile(name, image, 0o644); err != nil {
			return err
		}
		defer os.Remove(name)
		thin = append(thin, name)
	}
	return join(file, thin)
}
