package rpc

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

// The reasons for which a Writer does not take a message.
var (
	ErrClosed = errors.New("its input is closed")
	ErrFull   = errors.New("it has left too much unread")
)

// A Writer writes whole messages to a process, in order, and never leaves a caller waiting in a write. What the
// process has not read yet waits in a bounded queue. It is safe for concurrent use.
type Writer struct {
	to        io.Writer
	maxQueued int
	onFailure func()
	// writeNow writes as much as the pipe takes without waiting, and returns how much that was.
	writeNow func(data []byte) int

	mu        sync.Mutex
	queue     [][]byte // its first message is being written
	size      int      // the bytes in queue
	hasFailed bool
	shrunk    chan struct{} // closed and replaced whenever size falls
}

// NewWriter returns a Writer that takes a message of any size while fewer than maxQueued bytes wait. It calls
// onFailure once, on a goroutine of its own, if a write fails.
func NewWriter(to io.Writer, maxQueued int, onFailure func()) *Writer {
	w := &Writer{
		to:        to,
		maxQueued: maxQueued,
		onFailure: onFailure,
		writeNow:  writeNothing,
		shrunk:    make(chan struct{}),
	}
	if file, isFile := to.(*os.File); isFile {
		w.writeNow = nonBlockingWriter(file)
	}
	return w
}

// writeNothing is the writeNow of a destination to which any write may block.
func writeNothing([]byte) int { return 0 }

// Send takes ownership of data. It waits only while the queue is full, and then no longer than ctx lasts.
func (w *Writer) Send(ctx context.Context, data []byte) error {
	for {
		shrunk, err := w.enqueue(data)
		if !errors.Is(err, ErrFull) {
			return err
		}
		select {
		case <-shrunk:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// TrySend is like Send, but returns ErrFull where Send would wait.
func (w *Writer) TrySend(data []byte) error {
	_, err := w.enqueue(data)
	return err
}

// enqueue writes or queues data. With ErrFull it returns a channel that is closed when another try is worthwhile.
func (w *Writer) enqueue(data []byte) (shrunk <-chan struct{}, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasFailed {
		return nil, ErrClosed
	}
	if w.size >= w.maxQueued {
		return w.shrunk, ErrFull
	}
	if len(w.queue) == 0 {
		// Nearly every message fits in the pipe, and so needs no other goroutine.
		data = data[w.writeNow(data):]
		if len(data) == 0 {
			return nil, nil
		}
		go w.drain(data)
	}
	w.queue = append(w.queue, data)
	w.size += len(data)
	return nil, nil
}

// drain writes the queue, which starts with data, until it is empty or a write fails.
func (w *Writer) drain(data []byte) {
	for data != nil {
		_, err := w.to.Write(data)
		data = w.advance(err)
		if err != nil {
			w.onFailure()
		}
	}
}

// advance takes the outcome of writing the first message, and returns the next one or nil.
func (w *Writer) advance(writeErr error) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.shrunk)
	w.shrunk = make(chan struct{})
	if writeErr != nil {
		w.hasFailed = true
		w.queue = nil
		w.size = 0
		return nil
	}
	w.size -= len(w.queue[0])
	w.queue[0] = nil
	w.queue = w.queue[1:]
	if len(w.queue) == 0 {
		return nil
	}
	return w.queue[0]
}
