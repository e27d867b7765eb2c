package supervisor

import (
	"nd7/helper/api"
	"nd7/sandbox/internal/darwin"
	"nd7/sandbox/rules"
)

// Profiles renders, on any platform, the Seatbelt profiles that the rules give.
// A real launch adds the proxy's port and the services that are outside just then.
func Profiles(set *rules.Set, sessionDir string) ([]api.Profile, error) {
	return darwin.Profiles(set, sessionDir)
}
