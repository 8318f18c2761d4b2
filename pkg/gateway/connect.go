package gateway

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

// Connect passes messages between a client on stdio and a remote server, until the client goes.
func Connect(ctx context.Context, url, token string, in io.Reader, out io.Writer) error {
	dial, err := upstream.Remote(url, token)
	if err != nil {
		return err
	}
	c := &connector{out: out, unanswered: map[string]int{}}
	if c.wire, err = dial(c.toClient, nil); err != nil {
		return err
	}
	defer c.wire.Close()
	ended := make(chan error, 1)
	go func() { ended <- upstream.ReadLines(in, func(message string) { c.toServer(ctx, message) }) }()
	select {
	case err = <-ended:
		c.settle(2 * time.Second)
	case <-ctx.Done():
	}
	return err
}

// A connector stands between the client and the remote server.
type connector struct {
	wire upstream.Wire

	// mu is held during each write to out, so no further call is taken from a client that does not read.
	mu         sync.Mutex
	out        io.Writer
	unanswered map[string]int // the size of each request, by its id
	load       bridge.Load
}

func (c *connector) toServer(ctx context.Context, message string) {
	m := gjson.Parse(message).Map()
	method, id := mcp.MCPMethod(m["method"].Str), m["id"]
	if method == mcp.MethodNotificationCancelled {
		c.release(m["params"].Get("requestId").Raw)
	} else if method != "" && id.Exists() {
		if err := c.admit(id.Raw, len(message)); errors.Is(err, errRepeatedID) {
			c.refuse("null", mcp.INVALID_REQUEST, err.Error())
			return
		} else if err != nil {
			c.refuse(id.Raw, mcp.INTERNAL_ERROR, err.Error())
			return
		}
	}
	if c.wire.Send(ctx, []byte(message)) != nil {
		if method != "" {
			c.release(id.Raw)
		}
		c.refuse("null", mcp.PARSE_ERROR, "the line is not a JSON-RPC message")
	} else if method == mcp.MethodInitialize {
		c.settle(time.Minute)
	}
}

var errRepeatedID = errors.New("that request id is already in use")

func (c *connector) admit(id string, size int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, isRepeated := c.unanswered[id]; isRepeated {
		return errRepeatedID
	}
	if err := c.load.CheckRoom(size); err != nil {
		return err
	}
	c.unanswered[id] = size
	c.load.Calls++
	c.load.Bytes += size
	return nil
}

func (c *connector) release(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.releaseLocked(id)
}

func (c *connector) releaseLocked(id string) {
	if size, found := c.unanswered[id]; found {
		delete(c.unanswered, id)
		c.load.Calls--
		c.load.Bytes -= size
	}
}

func (c *connector) refuse(id string, code int, reason string) {
	c.toClient(string(upstream.Failure(id, code, reason)))
}

func (c *connector) toClient(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = io.WriteString(c.out, message+"\n") // a client that has gone closes the input too
	if !gjson.Get(message, "method").Exists() {
		c.releaseLocked(gjson.Get(message, "id").Raw)
	}
}

// settle gives the server time to answer, for a script that pipes its messages in and does not wait.
func (c *connector) settle(limit time.Duration) {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		c.mu.Lock()
		left := len(c.unanswered)
		c.mu.Unlock()
		if left == 0 {
			return
		}
	}
}
