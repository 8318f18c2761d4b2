package bridge

import (
	"runtime/debug"
	"time"
)

// A bridge holds about 2 MB, so by default the collector would run several times
// in one large call. This much untouched, and so not resident, memory spaces it
// out. Unlike a higher GOGC, it does not multiply the peak of a very large call.
var heapFloor []byte //nolint:unused // it only has to exist

// idleAfter is when a bridge gives back the memory that its last calls used.
const idleAfter = 3 * time.Second

// tuneMemory gives a function to call after each reply.
func tuneMemory() (replied func()) {
	heapFloor = make([]byte, 12<<20)
	idle := time.AfterFunc(idleAfter, debug.FreeOSMemory)
	return func() { idle.Reset(idleAfter) }
}
