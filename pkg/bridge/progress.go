package bridge

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

const progressInterval = 250 * time.Millisecond

// progress is what the client has heard of a call. It has a token only if the client asked to hear.
type progress struct {
	token jsontext.Value
	done  int64
	sent  time.Time
}

// WantsProgress reports whether the client has asked to hear.
func WantsProgress(ctx context.Context) bool { return len(requestIn(ctx).progress.token) > 0 }

// Progress gives the function through which a tool says how much it has done so
// far. It may be called often and from any goroutine: the client hears only
// values that rise, a few times a second, and none after the reply.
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
		p.done, p.sent = done, time.Now()
		r.out.tell(map[string]any{
			"jsonrpc": mcp.JSONRPC_VERSION, "method": "notifications/progress",
			"params": map[string]any{"progressToken": p.token, "progress": done, "message": message},
		})
	}
}
