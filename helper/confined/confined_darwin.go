package confined

import (
	"fmt"
	"sync"

	"github.com/ebitengine/purego"
)

var sandboxCheck = sync.OnceValues(func() (uintptr, error) {
	system, err := purego.Dlopen("/usr/lib/libSystem.B.dylib", purego.RTLD_LAZY)
	if err != nil {
		return 0, err
	}
	return purego.Dlsym(system, "sandbox_check")
})

// Process reports whether pid is under a Seatbelt profile.
func Process(pid int) (bool, error) {
	check, err := sandboxCheck()
	if err != nil {
		return false, err
	}
	// int sandbox_check(pid_t, const char *operation, int type, ...). With no
	// operation, it says whether there is a profile at all.
	result, _, _ := purego.SyscallN(check, uintptr(pid), 0, 0)
	if answer := int32(result); answer != 0 && answer != 1 {
		return false, fmt.Errorf("sandbox_check of process %d gave %d", pid, answer)
	}
	return int32(result) == 1, nil
}
