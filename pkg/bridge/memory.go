package bridge

import (
	"runtime/debug"
	"time"
)

// heapFloor spaces out garbage collections. A bridge holds about 2 MB, so by default the collector would run several
// times in one large call. The memory is never touched, and so not resident. Unlike a higher GOGC, it does not
// multiply the peak of a very large call.
var heapFloor []byte //nolint:unused // it only has to exist

// idleAfter is when a bridge gives back the memory that its last calls used.
const idleAfter = 3 * time.Second

// tuneMemory sets heapFloor, and has memory returned to the system when the bridge is idle. The caller calls onReply
// after each reply.
func tuneMemory() (onReply func()) {
	heapFloor = make([]byte, 12<<20)
	idle := time.AfterFunc(idleAfter, debug.FreeOSMemory)
	return func() { idle.Reset(idleAfter) }
}
