package bridge

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// progressInterval is the least time between two notifications of one call's progress.
const progressInterval = 250 * time.Millisecond

// A progress is what the client was last told of a call. It has a token only if the client asked for progress.
type progress struct {
	token jsontext.Value
	done  int64
	sent  time.Time
}

// WantsProgress reports whether the client has asked for notifications of the call's progress.
func WantsProgress(ctx context.Context) bool { return len(requestIn(ctx).progress.token) > 0 }

// Progress returns the function through which a tool says how much it has done so far. That may be called often and
// from any goroutine: the client gets only values that rise, a few times a second, and none after the reply.
func Progress(ctx context.Context) func(done int64, message string) {
	r := requestIn(ctx)
	p := &r.progress
	return func(done int64, message string) {
		if len(p.token) == 0 {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.out == nil || ctx.Err() != nil || done <= p.done || time.Since(p.sent) < progressInterval {
			return
		}
		if r.out.isFull() {
			return
		}
		p.done = done
		p.sent = time.Now()
		r.out.postMessage(map[string]any{
			"jsonrpc": mcp.JSONRPC_VERSION, "method": "notifications/progress",
			"params": map[string]any{"progressToken": p.token, "progress": done, "message": message},
		})
	}
}
