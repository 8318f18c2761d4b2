package gateway

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

// A script may pipe its messages in without waiting, so Connect waits for the server on its behalf.
const (
	// handshakeWait is how long later messages are held back until the handshake is answered.
	handshakeWait = time.Minute
	// lastAnswersWait is how long answers are still passed on after the client's input has ended.
	lastAnswersWait = 2 * time.Second
)

// Connect passes messages between a client on stdio and a remote server, until the client goes or ctx ends.
func Connect(ctx context.Context, url string, credentials upstream.Credentials, in io.Reader, out io.Writer) error {
	dial, err := upstream.Remote(url, credentials)
	if err != nil {
		return err
	}
	c := &connector{out: out, unanswered: map[string]int{}}
	c.wire, err = dial(c.toClient, nil) // A remote wire is never lost.
	if err != nil {
		return err
	}
	defer c.wire.Close()
	ended := make(chan error, 1)
	go func() { ended <- rpc.ReadLines(in, func(message string) { c.toServer(ctx, message) }) }()
	select {
	case err := <-ended:
		c.awaitAnswers(lastAnswersWait)
		return err
	case <-ctx.Done():
		return nil
	}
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

// toServer passes a message of the client on, unless it is a request that must be refused.
func (c *connector) toServer(ctx context.Context, message string) {
	members := gjson.Parse(message).Map()
	method := mcp.MCPMethod(members["method"].Str)
	id := members["id"]
	if method == mcp.MethodNotificationCancelled {
		c.release(members["params"].Get("requestId").Raw)
	} else if method != "" && id.Exists() {
		err := c.admit(id.Raw, len(message))
		if errors.Is(err, errRepeatedID) {
			c.refuse("null", mcp.INVALID_REQUEST, err.Error())
			return
		}
		if err != nil {
			c.refuse(id.Raw, mcp.INTERNAL_ERROR, err.Error())
			return
		}
	}
	if err := c.wire.Send(ctx, []byte(message)); err != nil {
		if method != "" {
			c.release(id.Raw)
		}
		c.refuse("null", mcp.PARSE_ERROR, "the line is not a JSON-RPC message")
		return
	}
	if method == mcp.MethodInitialize {
		c.awaitAnswers(handshakeWait)
	}
}

var errRepeatedID = errors.New("that request id is already in use")

// admit counts a request as unanswered. It returns an error if its id is in use or there is no room for it.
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

// release stops counting the request with this id, if it is counted.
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

// refuse sends the client a JSON-RPC error. id is JSON.
func (c *connector) refuse(id string, code int, reason string) {
	c.toClient(string(rpc.EncodeError(id, code, reason)))
}

// toClient writes a message to the client, and releases the request that it answers, if any.
func (c *connector) toClient(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = io.WriteString(c.out, message+"\n") // a client that has gone closes the input too
	if !gjson.Get(message, "method").Exists() {
		c.releaseLocked(gjson.Get(message, "id").Raw)
	}
}

// awaitAnswers waits until no request is unanswered, or until timeout has passed.
func (c *connector) awaitAnswers(timeout time.Duration) {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		c.mu.Lock()
		left := len(c.unanswered)
		c.mu.Unlock()
		if left == 0 {
			return
		}
	}
}
