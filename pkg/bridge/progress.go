package bridge

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

const progressInterval = 250 * time.Millisecond

// progress sends a call's progress notifications, if the client asked for them.
type progress struct {
	token jsontext.Value

	mu   sync.Mutex
	out  *output // nil once the call is answered
	done int64
	sent time.Time
}

// Progress gives the function through which a tool says how much it has done so
// far. It may be called often and from any goroutine: the client hears only
// values that rise, a few times a second, and none after the reply.
func Progress(ctx context.Context) func(done int64, message string) {
	p := &requestIn(ctx).progress
	return func(done int64, message string) {
		if len(p.token) == 0 {
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.out == nil || ctx.Err() != nil || done <= p.done || time.Since(p.sent) < progressInterval {
			return
		}
		p.done, p.sent = done, time.Now()
		p.out.send(map[string]any{
			"jsonrpc": mcp.JSONRPC_VERSION, "method": "notifications/progress",
			"params": map[string]any{"progressToken": p.token, "progress": done, "message": message},
		})
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out = nil
}
