//go:build nd7standin

package confined

import (
	"os"
	"strconv"
)

// Process asks the tests' stand-in for sandbox-exec, which keeps a file for each
// process that it confines.
func Process(pid int) (bool, error) {
	_, err := os.Stat("/proc/" + strconv.Itoa(pid) + "/nd7-standin-confined")
	return err == nil, nil
}
