package proxy

// disconnect has no call on macOS. The shutdown stops the inspector's reads and
// writes, and the close with which it answers drops what the kernel has yet to send.
func disconnect(int) {}
