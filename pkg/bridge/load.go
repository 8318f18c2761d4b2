package bridge

import (
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

// The most that one client may have under way.
const (
	maxCalls     = 4096
	maxCallBytes = 2 * rpc.MaxMessageSize
)

// A Load is the calls of one client that are under way, and the bytes that they hold.
type Load struct{ Calls, Bytes int }

// CheckRoom returns an error for the client if one more call of this size does not fit. Such a call is refused and
// not left to wait, since the cancellation or the answer that would end another call may come after it.
func (l Load) CheckRoom(size int) error {
	if l.Calls >= maxCalls {
		return fmt.Errorf("%d calls are already running; wait for some to finish", maxCalls)
	}
	if l.Bytes+size > maxCallBytes {
		return fmt.Errorf("the running calls would hold over %d MB; wait for some to finish", maxCallBytes>>20)
	}
	return nil
}
