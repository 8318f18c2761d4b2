package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

const (
	// maxUnread is how many bytes may wait for a server. It is given up if another message then comes.
	maxUnread = 128 << 20
	// maxSilence is how long a server may owe an answer and say nothing. One that loads a large project may be silent
	// for minutes.
	maxSilence = 5 * time.Minute
)

type object = rpc.Object

// A Refusal is an error that the server answered with, such as for a new name that is taken.
type Refusal struct {
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

var errEnded = errors.New("it has ended")

// A connection makes calls to a language server, and answers the server's own. It is safe for concurrent use.
type connection struct {
	conn   *rpc.Conn
	writer *rpc.Writer
	// ended is closed when the server's output ends or the server is given up. The owner then stops the server.
	ended <-chan struct{}

	mu sync.Mutex
	// silentSince is when the first call since the server's last message was made, or zero.
	silentSince time.Time
}

// connect starts to read a server's output. onMessage gets the server's notifications and requests, and returns the
// result of a request.
func connect(in io.Writer, out io.Reader, onMessage func(method string, params json.RawMessage) any) *connection {
	c := &connection{writer: rpc.NewWriter(in, maxUnread, func() {})} // A failed write shows as the end of the output.
	c.conn = rpc.NewConn(rpc.Peer{
		Send: func(_ context.Context, message object) error {
			c.send(message)
			return nil
		},
		OnMessage: func(message rpc.Incoming) {
			result := onMessage(message.Method, json.RawMessage(message.Params.Raw))
			if message.ID.Exists() {
				c.send(object{"id": json.RawMessage(message.ID.Raw), "result": result})
			}
		},
		OnAbandon: func(id int64) { c.notify("$/cancelRequest", object{"id": id}) },
	})
	c.ended = c.conn.Lost()
	go func() { c.conn.Lose(rpc.ReadFrames(out, c.receive)) }()
	return c
}

// receive takes a message from the server, which ends its silence.
func (c *connection) receive(message string) {
	c.mu.Lock()
	c.silentSince = time.Time{}
	c.mu.Unlock()
	c.conn.Receive(message)
}

// send queues a message without waiting, and ends the connection if the server has left too much unread.
func (c *connection) send(message object) {
	message["jsonrpc"] = rpc.Version
	encoded, _ := json.Marshal(message) // It holds only plain values, whose tags are written for encoding/json.
	if err := c.writer.TrySend(rpc.Frame(encoded)); errors.Is(err, rpc.ErrFull) {
		c.conn.Lose(err)
	}
}

// notify sends a notification.
func (c *connection) notify(method string, params object) {
	c.send(object{"method": method, "params": params})
}

// call sends a request and decodes the answer into result. The error is a *Refusal if the server answered with one,
// and errEnded if the connection ended first.
func (c *connection) call(ctx context.Context, method string, params object, result any) error {
	c.mu.Lock()
	if c.silentSince.IsZero() {
		c.silentSince = time.Now()
	}
	c.mu.Unlock()

	response, err := c.conn.Call(ctx, c.conn.NextID(), method, params)
	for err == nil && isOvertaken(response.Error) {
		time.Sleep(20 * time.Millisecond)
		response, err = c.conn.Call(ctx, c.conn.NextID(), method, params)
	}
	switch {
	case errors.Is(err, rpc.ErrLost):
		return errEnded
	case err != nil:
		return err
	case response.Error.Type != gjson.Null:
		return &Refusal{Message: response.Error.Get("message").Str}
	case !response.Result.Exists():
		return nil
	}
	return json.Unmarshal([]byte(response.Result.Raw), result)
}

// isOvertaken reports whether an error only says that the server's files changed while it worked, so that the request
// should be sent again.
func isOvertaken(failure gjson.Result) bool {
	const contentModified, serverCancelled = -32801, -32802
	code := failure.Get("code").Int()
	return code == contentModified || code == serverCancelled
}

// isStuck reports whether the server has owed an answer, and said nothing at all, for maxSilence.
func (c *connection) isStuck() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.silentSince.IsZero() && time.Since(c.silentSince) > maxSilence
}
