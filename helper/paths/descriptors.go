package paths

import (
	"os"
	"slices"
	"strconv"
)

// Descriptors lists this process's descriptors in order, with one that it used for the list.
func Descriptors() (fds []int, err error) {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	// By name alone: on macOS os.ReadDir looks at each, and gives up at a kqueue.
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil {
			fds = append(fds, fd)
		}
	}
	slices.Sort(fds)
	return fds, err
}
