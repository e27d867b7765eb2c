package server

import (
	"os"
	"testing"

	"nd7/helper/internal/peer"
)

func TestOnlyTheUsersOwnVisibleProcessesPass(t *testing.T) {
	self := peer.Peer{UID: os.Geteuid(), PID: os.Getpid()}
	if err := checkPeer(self); err != nil {
		t.Errorf("the test itself was refused: %v", err)
	}
	for _, p := range []peer.Peer{{UID: self.UID + 1, PID: self.PID}, {UID: self.UID}} {
		if checkPeer(p) == nil {
			t.Errorf("%+v passed", p)
		}
	}
}
