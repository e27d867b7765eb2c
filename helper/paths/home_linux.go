package paths

import "os"

func environment() (home string, xdg func(string) string, err error) {
	return os.Getenv("HOME"), os.Getenv, nil
}
