//go:build nd7standin

package client

import (
	"fmt"
	"os"
	"strings"
)

// parentOf returns 0 if it cannot tell.
func parentOf(pid int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	_, _ = fmt.Sscan(rest, &parent)
	return parent
}
