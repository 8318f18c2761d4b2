// Package rpc is the calling side of JSON-RPC 2.0, for the gateway's servers and for language servers.
//
// Start at Conn, which numbers calls and matches them with their responses. It does no input or output itself: its
// owner reads messages with ReadLines or ReadFrames and hands them to Conn.Receive, and writes them with a Writer.
package rpc

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// ErrLost is the error of a call whose peer went away before it answered.
var ErrLost = errors.New("it ended")

// A Peer tells a Conn how to reach the other side, and what to do where protocols differ. All fields are required.
type Peer struct {
	// Send encodes and sends a message. It may wait for room until ctx ends, but not for the peer to read.
	Send func(ctx context.Context, message Object) error
	// OnMessage gets each notification and request of the peer, on the goroutine that called Receive.
	OnMessage func(Incoming)
	// OnAbandon gets the id of each call whose context has ended, so that the peer can be told to stop.
	OnAbandon func(id int64)
}

// An Incoming is a request from the peer or, if its ID does not exist, a notification.
type Incoming struct {
	Method     string
	ID, Params gjson.Result
}

// A Response is the peer's answer to a call. A member that the peer left out does not exist.
type Response struct{ Result, Error gjson.Result }

// A Conn is a connection to one peer. It is safe for concurrent use, and starts no goroutine.
type Conn struct {
	peer    Peer
	lastID  atomic.Int64
	pending sync.Map // a chan Response for each unanswered call, by its id

	loseOnce sync.Once
	lost     chan struct{}
	cause    error // set before lost is closed
}

// NewConn returns a connection to peer.
func NewConn(peer Peer) *Conn { return &Conn{peer: peer, lost: make(chan struct{})} }

// NextID reserves the id for a call. Ids start at 1 and rise.
func (c *Conn) NextID() int64 { return c.lastID.Add(1) }

// LastID returns the highest id that has been reserved.
func (c *Conn) LastID() int64 { return c.lastID.Load() }

// Call sends a request under an id from NextID, and waits for the response. The error is ErrLost or that of ctx.
// An error that the peer reports is in the Response.
func (c *Conn) Call(ctx context.Context, id int64, method string, params Object) (Response, error) {
	answered := make(chan Response, 1)
	c.pending.Store(id, answered)
	defer c.pending.Delete(id)

	err := c.peer.Send(ctx, Object{"id": id, "method": method, "params": params})
	if err != nil && ctx.Err() == nil {
		return Response{}, ErrLost
	}
	select {
	case response := <-answered:
		return response, nil
	case <-ctx.Done():
		c.peer.OnAbandon(id)
		return Response{}, ctx.Err()
	case <-c.lost:
		if len(answered) > 0 { // The peer answered just before it went.
			return <-answered, nil
		}
		return Response{}, ErrLost
	}
}

// Receive hands a message from the peer to the call that waits for it, or else to Peer.OnMessage. A response that no
// call waits for is dropped.
func (c *Conn) Receive(message string) {
	members := gjson.Parse(message).Map()
	if method := members["method"].Str; method != "" {
		c.peer.OnMessage(Incoming{Method: method, ID: members["id"], Params: members["params"]})
		return
	}
	if answered, found := c.pending.LoadAndDelete(members["id"].Int()); found {
		answered.(chan Response) <- Response{Result: members["result"], Error: members["error"]}
	}
}

// HasPendingUpTo reports whether a call with an id of at most lastID still waits for its response.
func (c *Conn) HasPendingUpTo(lastID int64) bool {
	for id := range c.pending.Range {
		if id.(int64) <= lastID {
			return true
		}
	}
	return false
}

// Lose records that the peer has gone, which fails all present and later calls. Only the first cause is kept, and it
// may be nil.
func (c *Conn) Lose(cause error) {
	c.loseOnce.Do(func() {
		c.cause = errors.Join(ErrLost, cause)
		close(c.lost)
	})
}

// Lost returns a channel that is closed once the peer has gone.
func (c *Conn) Lost() <-chan struct{} { return c.lost }

// Err returns nil until the peer has gone, and then ErrLost joined with the cause.
func (c *Conn) Err() error {
	select {
	case <-c.lost:
		return c.cause
	default:
		return nil
	}
}
