package upstream

import (
	"context"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// maxSilentSeconds is how long a process with nothing else to do may take to list its tools.
const maxSilentSeconds = 10

var errUnresponsive = fmt.Errorf("it had stopped reading or answering for %d s", maxSilentSeconds)

// abandon tells the server that a call is no longer wanted. A process is then checked for signs of life.
func (l *link) abandon(id int64) {
	l.post(encode(Object{"method": mcp.MethodNotificationCancelled, "params": Object{"requestId": id}}))
	if process, isLocal := l.wire.(*pipe); isLocal && l.isWatched.CompareAndSwap(false, true) {
		go func() {
			defer l.isWatched.Store(false)
			if !l.responds() {
				process.killFor(errUnresponsive)
			}
		}()
	}
}

// responds asks for the list of tools, which every server answers, while some ignore a ping. A server that does one
// thing at a time may be busy with an earlier call, so its silence counts only once no such call is wanted any more.
func (l *link) responds() bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	lastEarlier, answered := l.lastID.Load(), make(chan struct{})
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
			if l.awaitsAnyUpTo(lastEarlier) {
				silent = 0
			}
		}
	}
	return false
}

func (l *link) awaitsAnyUpTo(last int64) bool {
	for id := range l.waiting.Range {
		if id.(int64) <= last {
			return true
		}
	}
	return false
}
