// Package cdp makes calls in the Chrome DevTools Protocol, over any of chromedp's transports.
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

// Params are a call's.
type Params = map[string]any

// An Event is from a page's session, or with none from the whole.
type Event struct {
	Session, Method string
	Params          gjson.Result
}

// An Error is the far end's answer.
type Error struct {
	Code    int64
	Message string
}

func (e *Error) Error() string { return e.Message }

// Refused is the Code with which an app's guards say no.
const Refused = 403

// ErrClosed ends the calls of a connection that has ended.
var ErrClosed = errors.New("the connection has ended")

// maxUnread is how many bytes of calls may wait for the far end. Beyond that it counts as gone.
const maxUnread = 128 << 20

// An outgoing message is dropped if its caller has given up before its turn comes.
type outgoing struct {
	*cdproto.Message
	abandoned <-chan struct{}
}

// A Conn is safe for concurrent use.
type Conn struct {
	transport chromedp.Transport
	outbox    chan outgoing
	unread    atomic.Int64 // the size of the params in outbox
	lastID    atomic.Int64
	waiting   sync.Map // a channel for the reply, by the call's id
	closed    chan struct{}
	close     func()
}

// Open calls hear for each event, in order. hear must not wait for a call.
func Open(transport chromedp.Transport, hear func(Event)) *Conn {
	c := &Conn{transport: transport, outbox: make(chan outgoing, 256), closed: make(chan struct{})}
	c.close = sync.OnceFunc(func() {
		close(c.closed)
		transport.Close()
	})
	go func() { // apart from the callers, since a far end that is frozen stops reading
		for {
			select {
			case message := <-c.outbox:
				c.write(message)
			case <-c.closed:
				return
			}
		}
	}()
	go func() {
		defer c.close()
		for message := new(cdproto.Message); transport.Read(context.Background(), message) == nil; message = new(cdproto.Message) {
			if message.Method != "" {
				hear(Event{string(message.SessionID), string(message.Method), gjson.ParseBytes(message.Params)})
			} else if reply, isAwaited := c.waiting.LoadAndDelete(message.ID); isAwaited {
				message.Result = bytes.Clone(message.Result)
				reply.(chan *cdproto.Message) <- message
			}
		}
	}()
	return c
}

func (c *Conn) write(message outgoing) {
	c.unread.Add(-int64(len(message.Params)))
	select {
	case <-message.abandoned: // a click that was reported as failed must not happen when the far end thaws
	default:
		if c.transport.Write(context.Background(), message.Message) != nil {
			c.close()
		}
	}
}

// queued counts a message that has gone into outbox.
func (c *Conn) queued(message *cdproto.Message) {
	if size := int64(len(message.Params)); c.unread.Add(size)-size > maxUnread {
		c.close()
	}
}

// Close ends the connection.
func (c *Conn) Close() { c.close() }

// Closed is closed when the connection has ended.
func (c *Conn) Closed() <-chan struct{} { return c.closed }

func (c *Conn) message(session, method string, params any) *cdproto.Message {
	m := &cdproto.Message{ID: c.lastID.Add(1), SessionID: target.SessionID(session), Method: cdproto.MethodType(method)}
	if params != nil {
		m.Params, _ = json.Marshal(params, jsontext.AllowInvalidUTF8(true)) // they are plain data
	}
	return m
}

// Post makes a call and does not wait. It is lost if the far end has stopped reading.
func (c *Conn) Post(session, method string, params any) {
	message := c.message(session, method, params)
	select {
	case c.outbox <- outgoing{Message: message}:
		c.queued(message)
	default:
	}
}

// Call gives the result, an *Error, ErrClosed, or the cause of ctx's end.
func (c *Conn) Call(ctx context.Context, session, method string, params any) (gjson.Result, error) {
	message, reply := c.message(session, method, params), make(chan *cdproto.Message, 1)
	c.waiting.Store(message.ID, reply)
	defer c.waiting.Delete(message.ID)
	for outbox := c.outbox; ctx.Err() == nil; {
		select {
		case outbox <- outgoing{Message: message, abandoned: ctx.Done()}:
			c.queued(message)
			outbox = nil
		case answer := <-reply:
			if answer.Error != nil {
				return gjson.Result{}, &Error{answer.Error.Code, answer.Error.Message}
			}
			return gjson.ParseBytes(answer.Result), nil
		case <-c.closed:
			return gjson.Result{}, ErrClosed
		case <-ctx.Done():
		}
	}
	return gjson.Result{}, context.Cause(ctx)
}
