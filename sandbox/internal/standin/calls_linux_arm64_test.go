package standin

func olderCalls() map[uint32]func(call) error { return nil }
