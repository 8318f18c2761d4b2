// Package upstream keeps a connection to an MCP server behind the gateway.
//
// A Wire carries whole messages to a process or a URL. Keep makes a Server of a way to dial one, and restarts it when it is lost.
package upstream

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync/atomic"
	"time"
)

// maxMessage is a bridge's limit too.
const maxMessage = 128 << 20

// A Wire is safe for concurrent use.
type Wire interface {
	// Send keeps the message. It does not wait for the server to read it, but may wait for room until ctx ends.
	Send(ctx context.Context, message []byte) error
	Close()
}

// A Dial gives a wire that calls hear with each message that comes, in order, and lost if it ends.
type Dial func(hear func(message string), lost func(error)) (Wire, error)

// A Process is a running server. Wait gives the reason for its end.
type Process struct {
	Input  io.WriteCloser
	Output io.ReadCloser
	Wait   func() error
	Kill   func()
}

// pipe stands in for mcp-go's transport, which decodes each reply twice and has no limit on a line.
type pipe struct {
	Process
	input *input
	ended chan struct{}
	// killedFor is the reason for which it was killed, if it was.
	killedFor atomic.Pointer[error]
}

// Wire starts to read the process.
func (process Process) Wire(hear func(string), lost func(error)) Wire {
	p := &pipe{Process: process, ended: make(chan struct{})}
	p.input = newInput(process.Input, p.Close) // one that has closed its input is of no more use
	drained := make(chan struct{})
	go func() {
		_ = ReadLines(p.Output, hear) // either way the process is of no more use
		close(drained)
		p.Close()
	}()
	go func() {
		err := p.Wait()
		select {
		case <-drained:
		case <-time.After(200 * time.Millisecond): // a child of its own can hold the pipe
		}
		p.Output.Close()
		p.Input.Close()
		close(p.ended)
		if reason := p.killedFor.Load(); reason != nil {
			err = *reason
		}
		lost(err)
	}()
	return p
}

// ReadLines passes on each line that is not blank.
func ReadLines(from io.Reader, hear func(string)) error {
	lines := bufio.NewScanner(from)
	for lines.Buffer(make([]byte, 64<<10), maxMessage); lines.Scan(); {
		if line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))); len(line) > 0 {
			hear(string(line))
		}
	}
	return lines.Err()
}

func (p *pipe) Send(ctx context.Context, message []byte) error {
	return p.input.send(ctx, append(message, '\n'))
}

func (p *pipe) killFor(reason error) {
	p.killedFor.Store(&reason)
	p.Kill()
}

// Close gives it the time in which a bridge ends its calls.
func (p *pipe) Close() {
	p.Input.Close()
	select {
	case <-p.ended:
	case <-time.After(5 * time.Second):
		p.Kill()
		<-p.ended
	}
}
