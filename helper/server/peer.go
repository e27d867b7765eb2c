package server

import (
	"errors"
	"fmt"
	"os"

	"nd7/helper/confined"
	"nd7/helper/internal/peer"
)

// checkPeer says why a peer may not change the user's rules, if it may not. The
// same uid is not enough, since a sandboxed agent has it too.
func checkPeer(p peer.Peer) error {
	switch {
	case p.UID != os.Geteuid():
		return fmt.Errorf("it is user %d, and the helper serves user %d", p.UID, os.Geteuid())
	case p.PID == 0:
		return errors.New("it is in another PID namespace")
	}
	switch inside, err := confined.Process(p.PID); {
	case err != nil:
		return fmt.Errorf("cannot tell whether it is in a sandbox: %w", err)
	case inside:
		return errors.New("it is in a sandbox")
	}
	return nil
}
