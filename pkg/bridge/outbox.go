package bridge

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// maxUnread is how many bytes of messages may wait for the client before no more of its requests are read.
const maxUnread = 8 << 20

// An outbox holds the lines that the client has not read yet, in order. It is safe for concurrent use.
//
// At most one goroutine waits for the client. The others leave their lines and go on, so that a call whose reply is
// unread holds no memory but the line.
type outbox struct {
	writer io.Writer
	onGone func() // called when the client has gone, as a failed write shows

	mu        sync.Mutex
	lines     [][]byte
	size      int // of those lines, and of the one that is being written
	isWriting bool
	shrunk    chan struct{} // closed when size falls; nil while no one waits for that
}

// write sends a line, and keeps no reference to it. If the client has read all earlier lines, the caller's own
// goroutine does the write, which spares a reply the wait for another thread.
func (o *outbox) write(line []byte) {
	o.mu.Lock()
	o.size += len(line)
	if o.isWriting {
		o.lines = append(o.lines, bytes.Clone(line))
		o.mu.Unlock()
		return
	}
	o.isWriting = true
	o.mu.Unlock()
	if next := o.deliver(line); next != nil {
		go o.drain(next)
	}
}

// post is like write, but never waits for the client.
func (o *outbox) post(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.size += len(line)
	if o.isWriting {
		o.lines = append(o.lines, bytes.Clone(line))
		return
	}
	o.isWriting = true
	go o.drain(bytes.Clone(line))
}

// drain delivers line, and then the waiting ones until there is none.
func (o *outbox) drain(line []byte) {
	for line != nil {
		line = o.deliver(line)
	}
}

// deliver writes a line and returns the next one, which the caller must deliver too, or nil if there is none.
func (o *outbox) deliver(line []byte) (next []byte) {
	if _, err := o.writer.Write(line); err != nil {
		o.onGone()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.size -= len(line)
	if o.shrunk != nil {
		close(o.shrunk)
		o.shrunk = nil
	}
	if len(o.lines) == 0 {
		o.isWriting = false
		return nil
	}
	next = o.lines[0]
	o.lines[0] = nil
	o.lines = o.lines[1:]
	return next
}

// isFull reports whether the client is so far behind that nothing optional should be added.
func (o *outbox) isFull() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.size > maxUnread
}

// awaitAtMost waits until no more than size bytes are unread, and returns false if ctx ends first.
func (o *outbox) awaitAtMost(ctx context.Context, size int) bool {
	for {
		o.mu.Lock()
		if o.size <= size {
			o.mu.Unlock()
			return true
		}
		if o.shrunk == nil {
			o.shrunk = make(chan struct{})
		}
		shrunk := o.shrunk
		o.mu.Unlock()
		select {
		case <-shrunk:
		case <-ctx.Done():
			return false
		}
	}
}
