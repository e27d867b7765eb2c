// Package seatbelt renders a policy as macOS sandbox profiles, and reads the
// kernel's reports of what they denied.
package seatbelt

import "nd7/sandbox/policy"

// A Spec is what a session's profiles are made from. Its paths have no links in them.
type Spec struct {
	Policy *policy.Policy
	// Repos are the known repositories, with the paths that they make git run.
	Repos []policy.Repo
	// Private are the agent's folders that hold code shared with its runs outside the sandbox.
	Private []string
	// Exec is the path of nd7-exec.
	Exec string
	// Tag marks the session's denials in the log. It is made of a-z, 0-9 and -.
	Tag string
	// SessionSocket is the one socket of nd7's that may be connected to.
	SessionSocket string
	// SocketDirs are where the session may make and reach Unix sockets of its own.
	SocketDirs []string
	// OutsideSockets lie in SocketDirs but are held from outside. They need a grant.
	OutsideSockets []string
	ProxyPort      uint16
	// OutsidePorts are the loopback ports that are held from outside. They need a grant.
	OutsidePorts []uint16
	// Terminal is the user's own /dev/ttysNNN, or "".
	Terminal string
	// Keychain is set if the agent keeps its login there. Commands never reach it.
	Keychain bool
}

// Agent renders the profile around the agent and all that it starts. Its only way out is Exec.
func Agent(s Spec) (Profile, error) { return render(s, true) }

// Command renders the profile that nd7-exec applies to one command. It has no way out.
func Command(s Spec) (Profile, error) { return render(s, false) }

func render(Spec, bool) (Profile, error) { return Profile{Text: "(version 1)\n(deny default)\n"}, nil }
