package doctor

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// The range of protocol versions that clients accept from a server. They are dates, and so compare as strings.
const oldestProtocol, newestProtocol = "2024-10-07", "2025-11-25"

// outputGrace is how long a server's output is still read after it has exited, since a child may hold the pipe open.
const outputGrace = 200 * time.Millisecond

// A session is a running server, to which doctor speaks MCP by hand. A client library would pass over the very things
// that are looked for, such as stray lines on standard output. It is not safe for concurrent use.
type session struct {
	cmd   *exec.Cmd
	stdin io.WriteCloser
	// release gives up the ownership of the process that sandbox.StartOwned took.
	release func()
	// lines carries the server's standard output, and is closed at its end.
	lines chan []byte
	// exited is closed when the process has ended, and closing when no more lines are wanted.
	exited, closing chan struct{}
	stderrTail      reply.Tail
	// noise holds the first lines of standard output that were not JSON-RPC.
	noise []string
	// lastID is the id of the latest request.
	lastID int
	// refused counts the server's own requests, each of which is answered with an error.
	refused int
}

// errEnded says that the server exited, or closed its output, before it answered.
var errEnded = errors.New("it ended")

// A protocolError is an answer from the server that a client would not accept.
type protocolError string

func (e protocolError) Error() string { return string(e) }

// startSession starts a server apart from the terminal. The caller must call stop.
func startSession(cmd *exec.Cmd) (*session, error) {
	s := &session{cmd: cmd, lines: make(chan []byte), exited: make(chan struct{}), closing: make(chan struct{})}
	// The pipe is not cmd's own, so that Wait does not close it while lines are still to be read.
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writeEnd.Close()
	cmd.Stdout = writeEnd
	cmd.Stderr = &s.stderrTail
	cmd.WaitDelay = outputGrace
	sandbox.Isolate(cmd)
	s.stdin, err = cmd.StdinPipe()
	if err == nil {
		s.release, err = sandbox.StartOwned(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, readEnd.Close())
	}
	go func() {
		_ = cmd.Wait() // The exit status is read from cmd.ProcessState.
		close(s.exited)
	}()
	go s.readLines(readEnd)
	return s, nil
}

// readLines sends each line of the server's output to s.lines. Once the session is closing, it discards them.
func (s *session) readLines(output io.ReadCloser) {
	const maxLineBytes = 64 << 20
	defer output.Close()
	defer close(s.lines)
	scanner := bufio.NewScanner(output)
	scanner.Buffer(nil, maxLineBytes)
	for scanner.Scan() {
		select {
		case s.lines <- bytes.Clone(scanner.Bytes()):
		case <-s.closing:
		}
	}
}

// send writes one JSON-RPC message, as one line.
func (s *session) send(message map[string]any) {
	message["jsonrpc"] = "2.0"
	// A message may repeat a server's own id or cursor, whatever bytes that has.
	line, err := json.Marshal(message,
		json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		_, _ = s.stdin.Write(append(line, '\n')) // A server that is gone shows when it is read from.
	}
}

// request sends a request and returns its result. The error is a protocolError, errEnded or that of ctx.
func (s *session) request(ctx context.Context, method string, params map[string]any) (gjson.Result, error) {
	// Closing the input ends a write to a server that has stopped reading.
	stop := context.AfterFunc(ctx, func() { s.stdin.Close() })
	defer stop()
	s.lastID++
	s.send(map[string]any{"id": s.lastID, "method": method, "params": params})
	exited := s.exited
	var graceOver <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return gjson.Result{}, ctx.Err()
		case <-exited:
			exited = nil
			graceOver = time.After(outputGrace)
		case <-graceOver:
			return gjson.Result{}, errEnded
		case line, isOpen := <-s.lines:
			if !isOpen {
				return gjson.Result{}, errEnded
			}
			response := s.handleLine(line)
			if failure := response.Get("error"); failure.Exists() {
				text := fmt.Sprintf("%s (%s)", failure.Get("message"), failure.Get("code"))
				return gjson.Result{}, protocolError(text)
			}
			if response.Exists() {
				return response.Get("result"), nil
			}
		}
	}
}

// handleLine returns a line of output if it is the response to the latest request. Otherwise it notes noise or refuses
// the server's request, and returns a result that does not exist.
func (s *session) handleLine(line []byte) gjson.Result {
	const maxRefusals, methodNotFound = 100, -32601
	if len(bytes.TrimSpace(line)) == 0 {
		return gjson.Result{}
	}
	message := gjson.ParseBytes(line)
	if !gjson.ValidBytes(line) || message.Get("jsonrpc").Str != "2.0" {
		return s.handleNoise(line)
	}
	id, hasMethod := message.Get("id"), message.Get("method").Exists()
	if !hasMethod && id.Int() == int64(s.lastID) {
		return message
	}
	if hasMethod && id.Exists() && s.refused < maxRefusals {
		s.refused++
		refusal := map[string]any{"code": methodNotFound, "message": "Method not found"}
		s.send(map[string]any{"id": jsontext.Value(id.Raw), "error": refusal})
	}
	return gjson.Result{}
}

// handleNoise notes a line that is not JSON-RPC. A print with no newline spoils the message that follows it, for a
// client too; handleNoise passes such a message on to handleLine, so that the other checks can still run.
func (s *session) handleNoise(line []byte) gjson.Result {
	const maxLines, maxLineBytes = 5, 16 << 10
	if len(s.noise) < maxLines {
		s.noise = append(s.noise, string(reply.Prefix(line, maxLineBytes)))
	}
	at := bytes.Index(line, []byte(`{"`))
	if at <= 0 || !gjson.ValidBytes(line[at:]) {
		return gjson.Result{}
	}
	s.noise[len(s.noise)-1] = string(reply.Prefix(line[:at], maxLineBytes))
	return s.handleLine(line[at:])
}

// listTools shakes hands as Desktop does, and returns the tools of all pages with the size of those pages in bytes.
func (s *session) listTools(ctx context.Context) (tools []gjson.Result, size int, err error) {
	const maxListBytes = 64 << 20
	hasTools, err := s.initialize(ctx)
	if err != nil || !hasTools {
		return nil, 0, err
	}
	params := map[string]any{}
	for {
		page, err := s.request(ctx, "tools/list", params)
		if err != nil {
			return nil, 0, err
		}
		tools = append(tools, page.Get("tools").Array()...)
		size += len(page.Raw)
		cursor := page.Get("nextCursor").Str
		if cursor == "" || cursor == params["cursor"] || size >= maxListBytes {
			return tools, size, nil
		}
		params["cursor"] = cursor
	}
}

// initialize shakes hands, and reports whether the server says that it has tools.
func (s *session) initialize(ctx context.Context) (hasTools bool, err error) {
	result, err := s.request(ctx, "initialize", map[string]any{
		"protocolVersion": newestProtocol,
		"capabilities":    map[string]any{},
		"clientInfo":      map[string]any{"name": "drawbridge doctor", "version": version.Version},
	})
	if err != nil {
		return false, err
	}
	if agreed := result.Get("protocolVersion").Str; agreed < oldestProtocol || agreed > newestProtocol {
		text := fmt.Sprintf("protocol version %q, which clients do not take in a handshake", agreed)
		return false, protocolError(text)
	}
	s.send(map[string]any{"method": "notifications/initialized"})
	return result.Get("capabilities.tools").Exists(), nil
}

// stop closes the server's input, gives it grace to exit by itself, and then ends it with all that it started.
func (s *session) stop(grace time.Duration) {
	close(s.closing)
	s.stdin.Close()
	s.waitForExit(grace)
	if sandbox.AskToEnd(s.cmd.Process) { // A wrapper may have a container to stop.
		s.waitForExit(500 * time.Millisecond)
	}
	sandbox.KillTree(s.cmd.Process)
	s.release()
	<-s.exited
}

func (s *session) waitForExit(timeout time.Duration) {
	select {
	case <-s.exited:
	case <-time.After(timeout):
	}
}
