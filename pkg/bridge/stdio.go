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

// exitGrace is how long calls get to finish when the client goes. They are then cancelled, and get as long to stop.
const exitGrace = 2 * time.Second

var errCancelledByClient = errors.New("cancelled by the client")

// A connection is the stdio loop. It owns reading, cancelling and writing, and leaves the protocol to mcp-go.
type connection struct {
	*Server
	in  *bufio.Reader
	out *output

	// hasSpareReader says that a goroutine waits on turn, to take over the reading.
	hasSpareReader atomic.Bool
	turn           chan struct{}

	mu       sync.Mutex
	closed   bool                               // no further request is begun
	inFlight map[string]context.CancelCauseFunc // by the JSON of each request's id
	load     Load
	replies  sync.WaitGroup // the requests that an exit waits for
}

// serve answers messages until the input ends, the output fails or ctx is done.
func (s *Server) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if err := s.protocol.RegisterSession(ctx, s.session); err != nil {
		return err
	}
	callsCtx, cancelCalls := context.WithCancel(s.protocol.WithContext(ctx, s.session))
	defer cancelCalls()
	clientCtx, clientGone := context.WithCancel(ctx)
	defer clientGone()
	c := &connection{
		Server:   s,
		in:       bufio.NewReaderSize(in, 64<<10),
		out:      &output{outbox: outbox{writer: out, onGone: clientGone}, log: s.env.Log},
		turn:     make(chan struct{}, 1),
		inFlight: map[string]context.CancelCauseFunc{},
	}
	s.session.out = c.out
	go c.read(callsCtx)
	c.forwardNotifications(clientCtx)
	c.shutDown(context.WithoutCancel(ctx), cancelCalls)
	return nil
}

// forwardNotifications sends mcp-go's notifications to the client until ctx ends.
func (c *connection) forwardNotifications(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case notification := <-c.session.notifications:
			c.out.postMessage(notification)
			c.out.awaitAtMost(ctx, maxUnread)
		case <-ctx.Done():
		}
	}
}

// shutDown begins no more requests, and waits until the running ones have been answered or their grace has passed.
func (c *connection) shutDown(ctx context.Context, cancelCalls func()) {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	grace, cancelGrace := context.WithTimeout(ctx, 2*exitGrace)
	defer cancelGrace()
	idle := make(chan struct{})
	go func() {
		c.replies.Wait()
		c.out.awaitAtMost(grace, 0)
		close(idle)
	}()
	overdue := time.AfterFunc(exitGrace, cancelCalls)
	defer overdue.Stop()
	select {
	case <-idle:
	case <-grace.Done():
		c.env.Log.Warn("exiting with calls unfinished")
	}
}

// read takes messages until one needs an answer. It then passes the reading on and
// answers that one itself, so that the call does not wait for a thread to wake.
// Afterwards it stands by to read again, which spares a new stack for each call.
//
// Nothing is read while the client is far behind with its own reading. That wait
// depends on the client alone, and never on a call that waits for a later message.
func (c *connection) read(ctx context.Context) {
	for c.out.awaitAtMost(ctx, maxUnread) {
		r, err := readRequest(c.in, c.forwards)
		var answer func()
		if r != nil {
			answer = c.accept(ctx, r)
		}
		switch {
		case err != nil:
			c.out.onGone()
		case answer == nil:
			continue
		default:
			c.passReadingOn(ctx)
		}
		if answer != nil {
			answer()
		}
		if err != nil || !c.hasSpareReader.CompareAndSwap(false, true) {
			return
		}
		select {
		case <-c.turn:
		case <-ctx.Done():
			return
		}
	}
}

// passReadingOn wakes the spare reader, or starts a reader if there is none.
func (c *connection) passReadingOn(ctx context.Context) {
	if c.hasSpareReader.CompareAndSwap(true, false) {
		c.turn <- struct{}{}
		return
	}
	go c.read(ctx)
}

// accept does what must happen in the order of the messages. It returns the rest of the work, or nil if there is none.
func (c *connection) accept(ctx context.Context, r *request) (answer func()) {
	switch {
	case r.method == "" && r.decodeErr != nil:
		code := mcp.INVALID_REQUEST
		if r.id.Kind() == 'n' {
			code = mcp.PARSE_ERROR
		}
		c.out.refuse(r.id, code, r.decodeErr)
	case r.method == "" && c.session.deliverResponse(r.message): // It answered a request of ours.
	case r.method == mcp.MethodNotificationCancelled:
		c.cancel(gjson.GetBytes(r.message, "params.requestId").Raw)
	case r.id == nil, r.method == mcp.MethodInitialize:
		r.answer(ctx, c.respond(ctx, r))
	default:
		return c.track(ctx, r)
	}
	return nil
}

// track counts a request as running, so that it can be cancelled. It returns the function that answers it, or refuses
// it if its id is in use or there is no room. After shutDown it returns nil.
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
		c.onReply()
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

// respond returns the response to a request. A plain call goes straight to its tool, since mcp-go would decode it four
// times more. If the gateway's tool then returns a question, the call goes through mcp-go after all, which asks it.
func (c *connection) respond(ctx context.Context, r *request) mcp.JSONRPCMessage {
	r.out = c.out
	ctx = context.WithValue(ctx, requestKey{}, r)
	if tool := c.protocol.GetTool(r.tool); tool != nil && r.isPlain {
		result, err := tool.Handler(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: r.tool}})
		if err == nil && (!result.NeedsInput() || r.caller.Exists()) {
			id := mcp.NewRequestId(gjson.ParseBytes(r.id).Value())
			return mcp.JSONRPCResponse{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Result: result}
		}
	}
	if c.isPassedOn(r) {
		return c.passOn(ctx, r)
	}
	return c.protocol.HandleMessage(ctx, r.message)
}

// cancel stops the request whose id has this JSON, if it is running. That request gets no answer.
func (c *connection) cancel(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel, running := c.inFlight[id]; running {
		cancel(errCancelledByClient)
	}
}
