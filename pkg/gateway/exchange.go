package gateway

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

const (
	// A client that takes nothing of a response for this long loses its connection.
	writeTimeout = 30 * time.Second
	// A body up to this size is read however busy its token is, since it may be what ends a call.
	smallBodySize = 64 << 10
)

var errBody = fmt.Errorf("the body is cut short, or over the limit of %d MB", maxBodySize>>20)

// A busyError refuses a request because its token has too much under way.
type busyError struct{ error }

// A sharedLoad is the load of one token over all of its connections. It is safe for concurrent use.
type sharedLoad struct {
	mu sync.Mutex
	bridge.Load
}

// add changes the load by these amounts, which may be negative.
func (l *sharedLoad) add(calls, bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Calls += calls
	l.Bytes += bytes
}

// reserve is like add, but only if there is room.
func (l *sharedLoad) reserve(calls, bytes int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.CheckRoom(bytes); err != nil {
		return busyError{error: err}
	}
	l.Calls += calls
	l.Bytes += bytes
	return nil
}

// An exchange is one request and its response. It counts the body, and whatever of the response the client has not
// taken yet, in the load of its token. The caller must call release at the end.
type exchange struct {
	http.ResponseWriter
	load     *sharedLoad
	reserved bridge.Load
}

// reserve adds to the token's load until release, or returns a busyError.
func (e *exchange) reserve(calls, bytes int) error {
	err := e.load.reserve(calls, bytes)
	if err == nil {
		e.reserved.Calls += calls
		e.reserved.Bytes += bytes
	}
	return err
}

// release gives back all that the exchange has reserved.
func (e *exchange) release() {
	e.load.add(-e.reserved.Calls, -e.reserved.Bytes)
	e.renewDeadline() // for what the server sends after the handler, such as the end of a stream
}

// admit reads the request's body and reserves room for it. The error is a busyError or errBody.
func (e *exchange) admit(r *http.Request) ([]byte, error) {
	if r.ContentLength > maxBodySize {
		return nil, errBody
	}
	limited := http.MaxBytesReader(e.ResponseWriter, r.Body, maxBodySize)
	body, err := io.ReadAll(&reservingReader{Reader: limited, exchange: e})
	if _, isBusy := errors.AsType[busyError](err); isBusy {
		return nil, err
	}
	if err != nil {
		return nil, errBody
	}
	// A cancellation, or the answer to a question, always passes.
	if gjson.GetBytes(body, "method").Exists() && gjson.GetBytes(body, "id").Exists() {
		err = e.reserve(1, min(len(body), smallBodySize))
	}
	return body, err
}

// A reservingReader reserves room for all that it reads beyond smallBodySize.
type reservingReader struct {
	io.Reader
	exchange *exchange
	size     int // how much has been read
}

func (r *reservingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.size += n
	if beyond := min(n, r.size-smallBodySize); beyond > 0 {
		if busy := r.exchange.reserve(0, beyond); busy != nil {
			return 0, busy
		}
	}
	return n, err
}

// Write sends data in pieces, each with a deadline, so that a slow client is told from one that has stopped reading.
func (e *exchange) Write(data []byte) (written int, err error) {
	const pieceSize = 256 << 10
	e.load.add(0, len(data))
	defer e.load.add(0, -len(data))
	for err == nil && written < len(data) {
		var n int
		e.renewDeadline()
		n, err = e.ResponseWriter.Write(data[written:min(written+pieceSize, len(data))])
		written += n
	}
	return written, err
}

// Flush lets mcp-go stream its events.
func (e *exchange) Flush() {
	e.renewDeadline()
	_ = http.NewResponseController(e.ResponseWriter).Flush() // the next write fails too
}

// Unwrap lets an http.ResponseController reach the connection.
func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

// renewDeadline gives the client writeTimeout from now to take the next write.
func (e *exchange) renewDeadline() {
	// Only a connection that has ended takes no deadline.
	_ = http.NewResponseController(e.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
}
