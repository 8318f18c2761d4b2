// Package cdp makes calls in the Chrome DevTools Protocol, over any of chromedp's transports. Start at Dial and Open.
//
// chromedp's own Browser is not used: it closes the tabs that it has used, and these are the person's.
package cdp

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Params are the parameters of a call.
type Params = map[string]any

// An Event is a notification from the far end. Session is empty unless it comes from one page.
type Event struct {
	Session, Method string
	Params          gjson.Result
}

// An Error is the far end's answer to a call that failed.
type Error struct {
	Code    int64
	Message string
}

func (e *Error) Error() string { return e.Message }

// Refused is the Code with which an app's guards say no.
const Refused = 403

// IsFailure reports whether an error is the far end's answer that a call has failed, and no refusal.
func IsFailure(err error) bool {
	answer, isAnswer := errors.AsType[*Error](err)
	return isAnswer && answer.Code != Refused
}

// ErrClosed is returned by the calls of a connection that has ended.
var ErrClosed = errors.New("the connection has ended")

// ErrFrozen is the cause to give a context whose timeout means that the far end has stopped answering.
var ErrFrozen = errors.New("the app does not answer; it may be frozen, or paused in a debugger")

// maxUnread is how many bytes of calls may wait for the far end. Beyond that it counts as gone.
const maxUnread = 128 << 20

// maxQueued is how many calls may wait for the far end. It leaves room for a Post while all the keys of a text wait.
const maxQueued = 1024

// An outgoing message is dropped if its caller has given up before its turn comes.
type outgoing struct {
	*cdproto.Message
	abandoned <-chan struct{}
}

// A Conn is a connection to a debugger. It is safe for concurrent use.
type Conn struct {
	transport chromedp.Transport
	outbox    chan outgoing
	unread    atomic.Int64 // the size of the params in outbox
	lastID    atomic.Int64
	waiting   sync.Map // a channel for the reply, by the call's id
	closed    chan struct{}
	close     func() // closes the transport, once
}

// Open starts to use a transport. It calls onEvent for each event, in order, on the goroutine that also reads replies,
// so onEvent must not wait for a call.
func Open(transport chromedp.Transport, onEvent func(Event)) *Conn {
	c := &Conn{transport: transport, outbox: make(chan outgoing, maxQueued), closed: make(chan struct{})}
	c.close = sync.OnceFunc(func() {
		close(c.closed)
		transport.Close()
	})
	go c.writeLoop()
	go c.readLoop(onEvent)
	return c
}

// readLoop hands out events and replies until the transport fails, and then closes the connection.
func (c *Conn) readLoop(onEvent func(Event)) {
	defer c.close()
	for {
		message := new(cdproto.Message)
		if c.transport.Read(context.Background(), message) != nil {
			return
		}
		if message.Method != "" {
			onEvent(Event{
				Session: string(message.SessionID),
				Method:  string(message.Method),
				Params:  gjson.ParseBytes(message.Params),
			})
		} else if reply, isAwaited := c.waiting.LoadAndDelete(message.ID); isAwaited {
			message.Result = bytes.Clone(message.Result)
			reply.(chan *cdproto.Message) <- message
		}
	}
}

// writeLoop sends what is in the outbox. Callers do not write themselves, since a frozen far end would block them.
func (c *Conn) writeLoop() {
	for {
		select {
		case message := <-c.outbox:
			c.write(message)
		case <-c.closed:
			return
		}
	}
}

// write sends one message, unless its caller has given up.
func (c *Conn) write(message outgoing) {
	c.unread.Add(-int64(len(message.Params)))
	select {
	case <-message.abandoned: // A click that was reported as failed must not happen when the far end thaws.
	default:
		if c.transport.Write(context.Background(), message.Message) != nil {
			c.close()
		}
	}
}

// countQueued counts a message that has gone into the outbox, and closes the connection if too much was there already.
func (c *Conn) countQueued(message *cdproto.Message) {
	size := int64(len(message.Params))
	unreadBefore := c.unread.Add(size) - size
	if unreadBefore > maxUnread {
		c.close()
	}
}

// Close ends the connection.
func (c *Conn) Close() { c.close() }

// Closed returns a channel that is closed when the connection has ended.
func (c *Conn) Closed() <-chan struct{} { return c.closed }

// newMessage returns a call with the next id.
func (c *Conn) newMessage(session, method string, params any) *cdproto.Message {
	m := &cdproto.Message{ID: c.lastID.Add(1), SessionID: target.SessionID(session), Method: cdproto.MethodType(method)}
	if params != nil {
		m.Params, _ = json.Marshal(params, jsontext.AllowInvalidUTF8(true)) // Plain data always encodes.
	}
	return m
}

// Post makes a call and does not wait. It is lost if the far end has stopped reading.
func (c *Conn) Post(session, method string, params any) {
	message := c.newMessage(session, method, params)
	select {
	case c.outbox <- outgoing{Message: message}:
		c.countQueued(message)
	default:
	}
}

// Call makes a call, in a page's session or with "" in none, and waits for its result. Its error is an *Error,
// ErrClosed, or the cause of ctx's end.
func (c *Conn) Call(ctx context.Context, session, method string, params any) (gjson.Result, error) {
	results, err := c.CallAll(ctx, session, Command{Method: method, Params: params})
	return results[0], err
}

// A Command is one of the calls that CallAll makes.
type Command struct {
	Method string
	Params any
}

// CallAll is like Call for several calls, which it sends in order without waiting in between. It returns a result for
// each, which is empty from the first error on.
func (c *Conn) CallAll(ctx context.Context, session string, commands ...Command) ([]gjson.Result, error) {
	results := make([]gjson.Result, len(commands))
	replies := make([]chan *cdproto.Message, len(commands))
	for i, command := range commands {
		message := c.newMessage(session, command.Method, command.Params)
		replies[i] = make(chan *cdproto.Message, 1)
		c.waiting.Store(message.ID, replies[i])
		defer c.waiting.Delete(message.ID)
		select {
		case c.outbox <- outgoing{Message: message, abandoned: ctx.Done()}:
			c.countQueued(message)
		case <-c.closed:
			return results, ErrClosed
		case <-ctx.Done():
			return results, context.Cause(ctx)
		}
	}
	for i, reply := range replies {
		select {
		case answer := <-reply:
			if answer.Error != nil {
				return results, &Error{Code: answer.Error.Code, Message: answer.Error.Message}
			}
			results[i] = gjson.ParseBytes(answer.Result)
		case <-c.closed:
			return results, ErrClosed
		case <-ctx.Done():
			return results, context.Cause(ctx)
		}
	}
	return results, nil
}
