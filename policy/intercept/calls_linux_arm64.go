package intercept

// oldCalls returns nothing, since this architecture has only the newer calls.
func oldCalls() map[uint32]layout { return nil }
