//go:build linux

package linux

import (
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNoListenerTakesTheSupervisorsPlace(t *testing.T) {
	runtime.LockOSThread() // never unlocked, so the filter ends with the test's thread
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	first, err := install(filter())
	if err != nil {
		t.Fatal(err)
	}
	unix.Close(first)
	if _, err := install(code{answer(allow)}); err == nil || !strings.Contains(err.Error(), unix.EBUSY.Error()) {
		t.Errorf("a second listener: %v", err)
	}
}
