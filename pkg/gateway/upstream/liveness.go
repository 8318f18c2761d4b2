package upstream

import (
	"context"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

// maxSilentSeconds is how long a process with nothing else to do may take to list its tools.
const maxSilentSeconds = 10

var errUnresponsive = fmt.Errorf("it had stopped reading or answering for %d s", maxSilentSeconds)

// abandon tells the server that a call is no longer wanted. A process is then checked for signs of life, and killed
// if it gives none.
func (l *link) abandon(id int64) {
	l.post(rpc.Encode(Object{"method": mcp.MethodNotificationCancelled, "params": Object{"requestId": id}}))
	process, isLocal := l.wire.(*pipe)
	if !isLocal || !l.isProbing.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer l.isProbing.Store(false)
		if !l.responds() {
			process.killFor(errUnresponsive)
		}
	}()
}

// responds reports whether the server answers a request for its tools in time. Every server answers that, while some
// ignore a ping. A server that does one thing at a time may be busy with an earlier call, so its silence counts only
// once no such call is wanted any more.
func (l *link) responds() bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	lastEarlierID := l.conn.LastID()
	answered := make(chan struct{})
	go func() {
		_, _ = l.request(ctx, Request{Method: mcp.MethodToolsList}) // an error is an answer too
		close(answered)
	}()
	ticks := time.Tick(time.Second)
	for silent := 0; silent < maxSilentSeconds; {
		select {
		case <-answered:
			return true
		case <-ticks:
			silent++
			if l.conn.HasPendingUpTo(lastEarlierID) {
				silent = 0
			}
		}
	}
	return false
}
