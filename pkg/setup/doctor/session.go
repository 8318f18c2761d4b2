package doctor

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A session reads a server's lines itself, since a client library would pass over the very things that are looked for.
type session struct {
	cmd             *exec.Cmd
	input           io.WriteCloser
	release         func() // from StartOwned
	lines           chan []byte
	exited          chan struct{}
	closing         chan struct{}
	stderr          reply.Tail
	noise           []string
	asked, answered int
}

var errEnded = errors.New("it ended")

// An rpcError is a server's own.
type rpcError string

func (e rpcError) Error() string { return string(e) }

func begin(cmd *exec.Cmd) (s *session, err error) {
	const longestLine = 64 << 20
	s = &session{cmd: cmd, lines: make(chan []byte), exited: make(chan struct{}), closing: make(chan struct{})}
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &s.stderr, 200*time.Millisecond
	sandbox.Isolate(cmd)
	if s.input, err = cmd.StdinPipe(); err == nil {
		s.release, err = sandbox.StartOwned(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	go func() {
		_ = cmd.Wait() // its state is read from cmd
		close(s.exited)
	}()
	go func() {
		defer output.Close()
		defer close(s.lines)
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, longestLine); lines.Scan(); {
			select {
			case s.lines <- bytes.Clone(lines.Bytes()):
			case <-s.closing:
			}
		}
	}()
	return s, nil
}

func (s *session) send(message map[string]any) {
	message["jsonrpc"] = "2.0"
	_ = json.NewEncoder(s.input).Encode(message) // a server that is gone shows when it is read from
}

func (s *session) request(ctx context.Context, method string, params map[string]any) (gjson.Result, error) {
	// This ends a write to a server that has stopped reading.
	stop := context.AfterFunc(ctx, func() { s.input.Close() })
	defer stop()
	s.asked++
	s.send(map[string]any{"id": s.asked, "method": method, "params": params})
	exited, gone := s.exited, (<-chan time.Time)(nil)
	for {
		select {
		case <-ctx.Done():
			return gjson.Result{}, ctx.Err()
		case <-exited: // something that it started may hold its output open
			exited, gone = nil, time.After(200*time.Millisecond)
		case <-gone:
			return gjson.Result{}, errEnded
		case line, isOpen := <-s.lines:
			if !isOpen {
				return gjson.Result{}, errEnded
			}
			if reply := s.hear(line); reply.Get("error").Exists() {
				return reply, rpcError(fmt.Sprintf("%s (%s)", reply.Get("error.message"), reply.Get("error.code")))
			} else if reply.Exists() {
				return reply.Get("result"), nil
			}
		}
	}
}

// hear gives a line back only if it is the reply that is due.
func (s *session) hear(line []byte) (answer gjson.Result) {
	const mostNoise = 5
	switch message := gjson.ParseBytes(line); {
	case len(bytes.TrimSpace(line)) == 0:
	case !gjson.ValidBytes(line) || message.Get("jsonrpc").Str != "2.0":
		if len(s.noise) < mostNoise {
			s.noise = append(s.noise, string(reply.Prefix(line, 16<<10)))
		}
		// A print with no newline spoils the message that follows it, for a client too.
		if at := bytes.Index(line, []byte(`{"`)); at > 0 && gjson.ValidBytes(line[at:]) {
			s.noise[len(s.noise)-1] = string(reply.Prefix(line[:at], 16<<10))
			return s.hear(line[at:])
		}
	case message.Get("method").Exists() && message.Get("id").Exists() && s.answered < 100:
		s.answered++
		s.send(
			map[string]any{
				"id":    json.RawMessage(message.Get("id").Raw),
				"error": map[string]any{"code": -32601, "message": "Method not found"},
			},
		)
	case !message.Get("method").Exists() && message.Get("id").Int() == int64(s.asked):
		return message
	}
	return answer
}

// listTools shakes hands as Desktop does.
func (s *session) listTools(ctx context.Context) (tools []gjson.Result, size int, err error) {
	hello, err := s.request(ctx, "initialize", map[string]any{
		"protocolVersion": "2025-11-25",
		"capabilities":    map[string]any{},
		"clientInfo":      map[string]any{"name": "drawbridge doctor", "version": version.Version},
	})
	if err != nil {
		return nil, 0, err
	} else if agreed := hello.Get("protocolVersion").Str; agreed < "2024-10-07" || agreed > "2025-11-25" {
		return nil, 0, rpcError(fmt.Sprintf("protocol version %q, which clients do not take in a handshake", agreed))
	}
	s.send(map[string]any{"method": "notifications/initialized"})
	for params, more := map[string]any{}, hello.Get("capabilities.tools").Exists(); more; {
		page, err := s.request(ctx, "tools/list", params)
		if err != nil {
			return nil, 0, err
		}
		tools, size = append(tools, page.Get("tools").Array()...), size+len(page.Raw)
		next := page.Get("nextCursor").Str
		more, params["cursor"] = next != "" && next != params["cursor"] && size < 64<<20, next
	}
	return tools, size, nil
}

// end gives it a moment to go by itself, and then ends it with all that it started.
func (s *session) end(patience time.Duration) {
	close(s.closing)
	s.input.Close()
	wait := func(limit time.Duration) {
		select {
		case <-s.exited:
		case <-time.After(limit):
		}
	}
	if wait(patience); sandbox.AskToEnd(s.cmd.Process) { // a wrapper may have a container to stop
		wait(500 * time.Millisecond)
	}
	sandbox.KillTree(s.cmd.Process)
	s.release()
	<-s.exited
}
