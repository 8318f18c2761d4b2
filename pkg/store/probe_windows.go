package store

// A lockProbe sees no locks, because Windows does not tell who holds one.
type lockProbe struct{}

func probeOf(string) lockProbe { return lockProbe{} }

func (lockProbe) isMarkMoving() bool { return false }

func (lockProbe) holder() int { return 0 }
