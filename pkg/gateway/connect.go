package gateway

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

// Connect passes messages between a client on stdio and a remote server, until the client goes.
func Connect(ctx context.Context, url, token string, in io.Reader, out io.Writer) error {
	dial, err := upstream.Remote(url, token)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	unanswered := map[string]bool{}
	write := func(message string) {
		mu.Lock()
		defer mu.Unlock()
		if _, _ = io.WriteString(out, message+"\n"); !gjson.Get(message, "method").Exists() { // a client that has gone closes the input too
			delete(unanswered, gjson.Get(message, "id").Raw)
		}
	}
	// settle gives the server time to answer, for a script that pipes its messages in and does not wait.
	settle := func(patience time.Duration) {
		for deadline, left := time.Now().Add(patience), 1; left > 0 && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			mu.Lock()
			left = len(unanswered)
			mu.Unlock()
		}
	}
	wire, err := dial(write, nil)
	if err != nil {
		return err
	}
	defer wire.Close()
	ended := make(chan error, 1)
	go func() {
		ended <- upstream.ReadLines(in, func(message string) {
			m := gjson.Parse(message).Map()
			mu.Lock()
			if m["method"].Str == "notifications/cancelled" {
				delete(unanswered, m["params"].Get("requestId").Raw)
			} else if m["method"].Exists() && m["id"].Exists() {
				unanswered[m["id"].Raw] = true
			}
			mu.Unlock()
			if wire.Send([]byte(message)) != nil {
				write(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"the line is not a JSON-RPC message"}}`)
			} else if m["method"].Str == "initialize" {
				settle(time.Minute)
			}
		})
	}()
	select {
	case err = <-ended:
		settle(2 * time.Second)
	case <-ctx.Done():
	}
	return err
}
