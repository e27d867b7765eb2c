package darwin

import (
	"context"
	"slices"
	"strings"

	"nd7/helper/api"
	"nd7/helper/safetext"
)

// checkSignature refuses an nd7-exec that the agent could load its own code into.
// It starts unconfined with the agent's environment, and only the hardened
// runtime makes dyld ignore DYLD_INSERT_LIBRARIES.
func checkSignature(ctx context.Context, file string) error {
	said, err := runTool(ctx, "/usr/bin/codesign", "--display", "--verbose=2", "--entitlements", "-", file)
	problem := weakness(said)
	if err != nil {
		problem = "codesign says: " + safetext.Short(strings.TrimSpace(said+" "+err.Error()), 200)
	}
	if problem == "" {
		return nil
	}
	return api.Failf("sign it: codesign --force --sign - --options runtime "+safetext.Quote(file), "%s cannot be trusted to leave the sandbox: %s", file, problem)
}

// weakness reads what codesign displays, which has a line such as
//
//	CodeDirectory v=20500 size=813 flags=0x10002(adhoc,runtime) hashes=19+2 location=embedded
func weakness(display string) string {
	for _, entitlement := range []string{
		"com.apple.security.cs.allow-dyld-environment-variables", "com.apple.security.cs.disable-library-validation", "com.apple.security.get-task-allow",
	} {
		if strings.Contains(display, entitlement) {
			return "it has the entitlement " + entitlement
		}
	}
	for line := range strings.Lines(display) {
		if strings.HasPrefix(line, "CodeDirectory ") {
			_, flags, _ := strings.Cut(line, "(")
			if flags, _, _ = strings.Cut(flags, ")"); slices.Contains(strings.Split(flags, ","), "runtime") {
				return ""
			}
		}
	}
	return "it is not signed with the hardened runtime"
}
