package cdp

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/chromedp/cdproto"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A frozenTransport takes a message only when the test does.
type frozenTransport struct {
	written chan string
	closed  chan struct{}
}

func (f frozenTransport) Read(context.Context, *cdproto.Message) error {
	<-f.closed
	return io.EOF
}

func (f frozenTransport) Write(_ context.Context, message *cdproto.Message) error {
	f.written <- string(message.Method)
	return nil
}

func (f frozenTransport) Close() error {
	close(f.closed)
	return nil
}

func TestACallThatWasGivenUpIsNotSentWhenTheFarEndThaws(t *testing.T) {
	far := frozenTransport{written: make(chan string), closed: make(chan struct{})}
	c := Open(far, func(Event) {})
	defer c.Close()
	c.Post("", "first", nil)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := c.Call(ctx, "", "click", nil)
	testkit.Fails(t, err, "deadline")
	c.Post("", "last", nil)
	testkit.Equal(t, <-far.written, "first")
	testkit.Equal(t, <-far.written, "last")
}
