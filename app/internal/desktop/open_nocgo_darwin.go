//go:build !cgo

package desktop

import (
	"nd7/helper/api"
	"nd7/helper/paths"
)

// Open fails: AppKit can be reached only with cgo.
func Open(paths.Dirs) (Desktop, error) {
	return nil, api.Failf("build the app with scripts/release, or answer requests with 'nd7 requests --watch'",
		"on macOS the menu needs a build with cgo")
}
