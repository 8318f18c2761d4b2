package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"sync"
	"time"
)

const (
	maxMessage = 256 << 20
	// A server is given up when more than maxUnread bytes wait for it and another message comes, or when it has owed an
	// answer and said nothing for maxSilence. One that loads a large project may be silent for minutes.
	maxUnread  = 128 << 20
	maxSilence = 5 * time.Minute
)

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Refusal        `json:"error"`
}

// A Refusal is a server's own no, such as to a name that is taken.
type Refusal struct {
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

var errEnded = errors.New("it has ended")

// A connection is JSON-RPC in LSP's framing.
type connection struct {
	// hear takes the server's notifications and requests, and gives the result of a request.
	hear  func(method string, params json.RawMessage) any
	ended chan struct{}
	// end closes ended. The connection's owner then stops the server.
	end func()

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan message
	// queue keeps a server that has stopped reading from holding up a call.
	queue  [][]byte
	queued chan struct{}
	unread int // the size of the messages that have not been written
	// silentSince is when the first call since the server's last message was made, or zero.
	silentSince time.Time
}

func connect(in io.Writer, out io.Reader, hear func(string, json.RawMessage) any) *connection {
	c := &connection{
		hear:    hear,
		ended:   make(chan struct{}),
		waiting: map[string]chan message{},
		queued:  make(chan struct{}, 1),
	}
	c.end = sync.OnceFunc(func() { close(c.ended) })
	go c.read(bufio.NewReader(out))
	go c.write(in)
	return c
}

func (c *connection) read(out *bufio.Reader) {
	defer c.end()
	for {
		header, err := textproto.NewReader(out).ReadMIMEHeader()
		size, _ := strconv.Atoi(header.Get("Content-Length"))
		if err != nil || size <= 0 || size > maxMessage {
			return
		}
		var m message
		body := make([]byte, size)
		if _, err := io.ReadFull(out, body); err != nil || json.Unmarshal(body, &m) != nil {
			return
		}
		c.mu.Lock()
		c.silentSince = time.Time{}
		c.mu.Unlock()
		if m.Method != "" {
			if result := c.hear(m.Method, m.Params); m.ID != nil {
				c.send(object{"id": m.ID, "result": result})
			}
			continue
		}
		c.mu.Lock()
		if answered, isWaiting := c.waiting[string(m.ID)]; isWaiting {
			answered <- m
			delete(c.waiting, string(m.ID))
		}
		c.mu.Unlock()
	}
}

func (c *connection) write(in io.Writer) {
	for {
		select {
		case <-c.queued:
		case <-c.ended:
			return
		}
		c.mu.Lock()
		queue := c.queue
		c.queue = nil
		c.mu.Unlock()
		for _, body := range queue {
			fmt.Fprintf(in, "Content-Length: %d\r\n\r\n%s", len(body), body) // a failure shows as the end of its output
			c.mu.Lock()
			c.unread -= len(body)
			c.mu.Unlock()
		}
	}
}

type object = map[string]any

func (c *connection) send(m object) {
	m["jsonrpc"] = "2.0"
	body, _ := json.Marshal(m) // of plain values only
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unread > maxUnread {
		c.end()
		return
	}
	c.queue = append(c.queue, body)
	c.unread += len(body)
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

func (c *connection) notify(method string, params object) {
	c.send(object{"method": method, "params": params})
}

func (c *connection) call(ctx context.Context, method string, params object, result any) error {
	answered := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[strconv.Itoa(id)] = answered
	if c.silentSince.IsZero() {
		c.silentSince = time.Now()
	}
	c.mu.Unlock()
	c.send(object{"id": id, "method": method, "params": params})
	select {
	case m := <-answered:
		if m.Error != nil {
			return m.Error
		}
		if m.Result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-c.ended:
		return errEnded
	case <-ctx.Done():
		c.mu.Lock()
		delete(c.waiting, strconv.Itoa(id))
		c.mu.Unlock()
		c.notify("$/cancelRequest", object{"id": id})
		return ctx.Err()
	}
}

// isStuck reports whether the server has owed an answer, and said nothing at all, for maxSilence.
func (c *connection) isStuck() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.silentSince.IsZero() && time.Since(c.silentSince) > maxSilence
}
