package upstream

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

// maxQueued is how many bytes may wait for a process to read them. One larger message is taken when less waits.
const maxQueued = 16 << 20

var errClosed = errors.New("its input is closed")

// An input writes whole messages to a process, in order, and never leaves a caller waiting in a write.
// It is safe for concurrent use.
type input struct {
	to io.WriteCloser
	// failed is called once, when a write has failed.
	failed func()
	// writeNow writes as much as the pipe takes without waiting, and returns how much that was.
	writeNow func(data []byte) int

	mu      sync.Mutex
	queue   [][]byte // its first message is being written
	size    int
	failure error
	shrunk  chan struct{} // closed and replaced whenever size falls
}

func newInput(to io.WriteCloser, failed func()) *input {
	in := &input{to: to, failed: failed, writeNow: func([]byte) int { return 0 }, shrunk: make(chan struct{})}
	if file, isFile := to.(*os.File); isFile {
		in.writeNow = nonBlockingWriter(file)
	}
	return in
}

// send keeps data. It waits only while the queue is full, and then no longer than ctx lasts.
func (in *input) send(ctx context.Context, data []byte) error {
	in.mu.Lock()
	for in.size >= maxQueued && in.failure == nil {
		shrunk := in.shrunk
		in.mu.Unlock()
		select {
		case <-shrunk:
		case <-ctx.Done():
			return ctx.Err()
		}
		in.mu.Lock()
	}
	defer in.mu.Unlock()
	if in.failure != nil {
		return in.failure
	}
	if len(in.queue) == 0 {
		// Nearly every message fits in the pipe, and so needs no other goroutine.
		if data = data[in.writeNow(data):]; len(data) == 0 {
			return nil
		}
		go in.drain(data)
	}
	in.queue = append(in.queue, data)
	in.size += len(data)
	return nil
}

func (in *input) drain(first []byte) {
	for data := first; data != nil; {
		_, err := in.to.Write(data)
		data = in.advance(err)
		if err != nil {
			in.failed()
		}
	}
}

// advance takes the outcome of writing the first message, and returns the next one or nil.
func (in *input) advance(err error) []byte {
	in.mu.Lock()
	defer in.mu.Unlock()
	close(in.shrunk)
	in.shrunk = make(chan struct{})
	if err != nil {
		in.queue, in.size, in.failure = nil, 0, errClosed
		return nil
	}
	in.size -= len(in.queue[0])
	in.queue[0] = nil
	if in.queue = in.queue[1:]; len(in.queue) == 0 {
		return nil
	}
	return in.queue[0]
}
