package bridge

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// When the client goes, calls get this long to finish, and as long again to stop.
const exitGrace = 2 * time.Second

var errCancelledByClient = errors.New("cancelled by the client")

// A connection is the stdio loop. It owns reading, cancelling and writing, and leaves the protocol to mcp-go.
type connection struct {
	*Server
	in  *bufio.Reader
	out *output

	standingBy atomic.Bool
	turn       chan struct{}

	mu       sync.Mutex
	closed   bool
	inFlight map[string]context.CancelCauseFunc
	load     Load
	replies  sync.WaitGroup
}

// serve answers messages until the input ends, the output fails or ctx is done.
func (s *Server) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if err := s.protocol.RegisterSession(ctx, s.session); err != nil {
		return err
	}
	calls, cancelCalls := context.WithCancel(s.protocol.WithContext(ctx, s.session))
	defer cancelCalls()
	client, clientGone := context.WithCancel(ctx)
	defer clientGone()
	c := &connection{
		Server: s, in: bufio.NewReaderSize(in, 64<<10), inFlight: map[string]context.CancelCauseFunc{},
		out: &output{outbox: outbox{writer: out, gone: clientGone}, log: s.env.Log}, turn: make(chan struct{}, 1),
	}
	s.session.out = c.out
	go c.read(calls)
	for client.Err() == nil {
		select {
		case notification := <-s.session.notifications:
			c.out.tell(notification)
			c.out.awaitAtMost(client, maxUnread)
		case <-client.Done():
		}
	}

	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	grace, cancelGrace := context.WithTimeout(context.WithoutCancel(ctx), 2*exitGrace)
	defer cancelGrace()
	idle := make(chan struct{})
	go func() {
		c.replies.Wait()
		c.out.awaitAtMost(grace, 0)
		close(idle)
	}()
	defer time.AfterFunc(exitGrace, cancelCalls).Stop()
	select {
	case <-idle:
	case <-grace.Done():
		s.env.Log.Warn("exiting with calls unfinished")
	}
	return nil
}

// read takes messages until one needs an answer. It then passes the reading on and
// answers that one itself, so that the call does not wait for a thread to wake.
// Afterwards it stands by to read again, which spares a new stack for each call.
//
// Nothing is read while the client is far behind with its own reading. That wait
// depends on the client alone, and never on a call that waits for a later message.
func (c *connection) read(ctx context.Context) {
	for c.out.awaitAtMost(ctx, maxUnread) {
		r, err := readRequest(c.in)
		var answer func()
		if r != nil {
			answer = c.accept(ctx, r)
		}
		switch {
		case err != nil:
			c.out.gone()
		case answer == nil:
			continue
		case c.standingBy.CompareAndSwap(true, false):
			c.turn <- struct{}{}
		default:
			go c.read(ctx)
		}
		if answer != nil {
			answer()
		}
		if err != nil || !c.standingBy.CompareAndSwap(false, true) {
			return
		}
		select {
		case <-c.turn:
		case <-ctx.Done():
			return
		}
	}
}

// accept does what must happen in the order of the messages, and gives the rest, if any.
func (c *connection) accept(ctx context.Context, r *request) (answer func()) {
	switch {
	case r.method == "" && r.unusable != nil:
		code := mcp.INVALID_REQUEST
		if r.id.Kind() == 'n' {
			code = mcp.PARSE_ERROR
		}
		c.out.refuse(r.id, code, r.unusable)
	case r.method == "" && c.session.hear(r.message):
	case r.method == mcp.MethodNotificationCancelled:
		c.cancel(gjson.GetBytes(r.message, "params.requestId").Raw)
	case r.id == nil, r.method == mcp.MethodInitialize:
		r.answer(ctx, c.respond(ctx, r))
	default:
		return c.track(ctx, r)
	}
	return nil
}

func (c *connection) track(ctx context.Context, r *request) (answer func()) {
	id := string(r.id)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, repeated := c.inFlight[id]
	switch {
	case c.closed:
		return nil
	case repeated:
		return func() { c.out.refuse(nil, mcp.INVALID_REQUEST, errors.New("that request id is already in use")) }
	}
	if err := c.load.CheckRoom(r.size); err != nil {
		return func() { c.out.refuse(r.id, mcp.INTERNAL_ERROR, err) }
	}
	c.load.Calls++
	c.load.Bytes += r.size
	ctx, cancel := context.WithCancelCause(ctx)
	c.inFlight[id] = cancel
	holdsExit := r.method != mcp.MethodSubscriptionsListen // that one lasts as long as the client
	if holdsExit {
		c.replies.Add(1)
	}
	return func() {
		response := c.respond(ctx, r)
		c.release(r)
		r.answer(ctx, response)
		cancel(nil)
		c.replied()
		if holdsExit {
			c.replies.Done()
		}
	}
}

// release forgets a call before its reply goes out, since the client may use the id again as soon as it has that.
func (c *connection) release(r *request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.inFlight, string(r.id))
	c.load.Calls--
	c.load.Bytes -= r.size
}

// respond takes a plain call straight to its tool, since mcp-go would decode it four times more. A question in a gateway's result is mcp-go's to ask.
func (c *connection) respond(ctx context.Context, r *request) mcp.JSONRPCMessage {
	r.out = c.out
	ctx = context.WithValue(ctx, requestKey{}, r)
	if tool := c.protocol.GetTool(r.tool); tool != nil && r.isPlain {
		result, err := tool.Handler(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: r.tool}})
		if err == nil && (!result.NeedsInput() || r.caller.Exists()) {
			return mcp.JSONRPCResponse{
				JSONRPC: mcp.JSONRPC_VERSION,
				ID:      mcp.NewRequestId(gjson.ParseBytes(r.id).Value()),
				Result:  result,
			}
		}
	}
	return c.protocol.HandleMessage(ctx, r.message)
}

func (c *connection) cancel(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel, running := c.inFlight[id]; running {
		cancel(errCancelledByClient)
	}
}
