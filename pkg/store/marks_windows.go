package store

// A markProbe guards against a process that a signal has suspended, and Windows has no such signal.
type markProbe struct{}

func probeOf(string) markProbe { return markProbe{} }

func (markProbe) isMoving() bool { return false }
