// Package upstream keeps a connection to an MCP server behind the gateway.
//
// Start at Keep, which returns a Server that is started again whenever it is lost. A Server talks over a Wire, which
// carries whole messages to a process (Process.Wire) or to a URL (Remote).
package upstream

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

const (
	// maxQueued is how many bytes may wait for a process to read them before a sender has to wait.
	maxQueued = 16 << 20
	// drainTimeout is how long the output is read after a process has ended. A child of its own can hold the pipe.
	drainTimeout = 200 * time.Millisecond
	// exitTimeout is how long a process may run after its input is closed. A bridge ends its calls within it.
	exitTimeout = 5 * time.Second
)

// A Wire carries messages to a server. It is safe for concurrent use.
type Wire interface {
	// Send takes ownership of the message. It does not wait for the server to read it, but may wait for room until
	// ctx ends.
	Send(ctx context.Context, message []byte) error
	// Close ends the connection, and the server too if that is a process.
	Close()
}

// A Dial opens a wire, which calls onMessage with each message from the server, and onLost once if the server ends.
type Dial func(onMessage func(message string), onLost func(error)) (Wire, error)

// A Process is a running server that speaks MCP on its standard streams.
type Process struct {
	Input  io.WriteCloser
	Output io.ReadCloser
	// Wait waits for the process to end, and returns the reason.
	Wait func() error
	Kill func()
}

// A pipe is the Wire to a Process. mcp-go's own transport decodes each reply twice, and has no limit on a line.
type pipe struct {
	Process
	writer *rpc.Writer
	ended  chan struct{}
	// killReason is why the process was killed, if it was.
	killReason atomic.Pointer[error]
}

// Wire starts to read the process's output, and returns the wire to its input. The arguments are those of a Dial.
func (process Process) Wire(onMessage func(string), onLost func(error)) Wire {
	p := &pipe{Process: process, ended: make(chan struct{})}
	// A process is of no more use once either of its streams has failed.
	p.writer = rpc.NewWriter(process.Input, maxQueued, p.Close)
	drained := make(chan struct{})
	go func() {
		_ = rpc.ReadLines(p.Output, onMessage)
		close(drained)
		p.Close()
	}()
	go func() { onLost(p.awaitExit(drained)) }()
	return p
}

// awaitExit waits for the process to end and its output to be drained, closes its streams, and returns why it ended.
func (p *pipe) awaitExit(drained <-chan struct{}) error {
	err := p.Wait()
	select {
	case <-drained:
	case <-time.After(drainTimeout):
	}
	p.Output.Close()
	p.Input.Close()
	close(p.ended)
	if reason := p.killReason.Load(); reason != nil {
		return *reason
	}
	return err
}

// Send writes the message as one line.
func (p *pipe) Send(ctx context.Context, message []byte) error {
	return p.writer.Send(ctx, append(message, '\n'))
}

// killFor kills the process, and has reason reported in place of its exit status.
func (p *pipe) killFor(reason error) {
	p.killReason.Store(&reason)
	p.Kill()
}

// Close closes the process's input and waits for it to end. It kills the process after exitTimeout.
func (p *pipe) Close() {
	p.Input.Close()
	select {
	case <-p.ended:
	case <-time.After(exitTimeout):
		p.Kill()
		<-p.ended
	}
}
