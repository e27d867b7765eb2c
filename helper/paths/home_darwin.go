package paths

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
)

// testHome replaces the passwd home in test builds, which set it with -ldflags -X.
var testHome string

// environment heeds no variable, so that the CLI, launchd and nd7-exec agree.
func environment() (home string, xdg func(string) string, err error) {
	none := func(string) string { return "" }
	if testHome != "" {
		return testHome, none, nil
	}
	u, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if err != nil {
		return "", nil, fmt.Errorf("finding your home folder: %w", err)
	}
	return u.HomeDir, none, nil
}
