//go:build !nd7standin

package client

import (
	"os"

	"nd7/helper/paths"
)

// sessionSocket returns the socket of the session that this process is in, or "".
func sessionSocket() string {
	if _, err := os.Lstat(paths.SessionSocket); err != nil {
		return ""
	}
	return paths.SessionSocket
}
