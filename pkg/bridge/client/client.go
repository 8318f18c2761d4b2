// Package client starts an MCP server as a client does, and talks to it. Start returns the Session for one.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

const (
	// startTimeout bounds the handshake.
	startTimeout = 30 * time.Second
	// exitTimeout is how long a server may run after its input has been closed.
	exitTimeout = 10 * time.Second
)

// A Session is the connection to a running server.
type Session struct {
	// Instructions are what the server has told a model at the start.
	Instructions string
	Client       *mcpclient.Client

	cmd    *exec.Cmd
	stderr reply.Tail
	close  func() error
}

type nameKey struct{}

// WithName returns a context in which Start gives the client this name, which the audit chain then has.
func WithName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, nameKey{}, name)
}

// Start runs cmd and does the handshake in this protocol version, or in the one that Claude Desktop uses if it is
// empty. The caller must close the session.
func Start(
	ctx context.Context, cmd *exec.Cmd, protocolVersion string, options ...mcpclient.ClientOption,
) (*Session, error) {
	s := &Session{cmd: cmd}
	cmd.Stderr = &s.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if protocolVersion == "" {
		protocolVersion = mcp.LATEST_LEGACY_PROTOCOL_VERSION
	}
	options = append(options, mcpclient.WithProtocolVersion(protocolVersion))
	noStderr := io.NopCloser(strings.NewReader(""))
	s.Client = mcpclient.NewClient(transport.NewIO(stdout, stdin, noStderr), options...)
	s.close = sync.OnceValue(s.stop)

	if err := s.handshake(ctx, protocolVersion); err != nil {
		err = errors.Join(err, s.Close())
		return nil, fmt.Errorf("%s did not answer: %w\n%s", cmd.Path, err, s.Stderr())
	}
	return s, nil
}

// handshake starts the client, which then outlives ctx, and sends initialize.
func (s *Session) handshake(ctx context.Context, protocolVersion string) error {
	if err := s.Client.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	name, _ := ctx.Value(nameKey{}).(string)
	request := mcp.InitializeRequest{}
	request.Params.ProtocolVersion = protocolVersion
	request.Params.ClientInfo = mcp.Implementation{Name: cmp.Or(name, "drawbridge"), Version: version.Version}
	result, err := s.Client.Initialize(ctx, request)
	if err == nil {
		s.Instructions = result.Instructions
	}
	return err
}

// A Tool is a tool's definition.
type Tool = mcp.Tool

// Arguments returns the names of a tool's arguments: the required ones, then the others with a question mark.
func Arguments(tool Tool) []string {
	names := slices.Clone(tool.InputSchema.Required)
	for _, name := range slices.Sorted(maps.Keys(tool.InputSchema.Properties)) {
		if !slices.Contains(tool.InputSchema.Required, name) {
			names = append(names, name+"?")
		}
	}
	return names
}

// Tools returns the tools that the server lists.
func (s *Session) Tools(ctx context.Context) ([]mcp.Tool, error) {
	listed, err := s.Client.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	return listed.Tools, nil
}

// Names returns the names of a bridge's tools, also of those that READ_ONLY hides.
func (s *Session) Names(ctx context.Context) (names []string, err error) {
	response, err := s.Client.GetTransport().SendRequest(ctx, transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(rand.Text()), Method: string(mcp.MethodToolsList),
		Params: map[string]any{"_meta": map[string]bool{bridge.UnlistedKey: true}},
	})
	if err != nil {
		return nil, err
	}
	result := gjson.ParseBytes(response.Result)
	listed := result.Get("tools.#.name").Array()
	unlisted := result.Get("_meta").Get(bridge.UnlistedKey).Array()
	for _, name := range slices.Concat(listed, unlisted) {
		names = append(names, name.Str)
	}
	return names, nil
}

// A Result is a tool's answer.
type Result struct{ *mcp.CallToolResult }

// Call calls a tool. A tool's own failure is a Result with IsError, not an error.
func (s *Session) Call(ctx context.Context, tool string, arguments any) (Result, error) {
	request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments}}
	result, err := s.Client.CallTool(ctx, request)
	return Result{CallToolResult: result}, err
}

// Text returns the result's text, with a line for each image.
func (r Result) Text() string {
	var parts []string
	for _, content := range r.Content {
		switch content := content.(type) {
		case mcp.TextContent:
			parts = append(parts, content.Text)
		case mcp.ImageContent:
			parts = append(parts, "["+content.MIMEType+" image]")
		}
	}
	return strings.Join(parts, "\n")
}

// Record decodes the result's structured content.
func (r Result) Record(into any) error { return json.Unmarshal(r.RawStructuredContent, into) }

// Stderr returns the end of what the server has logged.
func (s *Session) Stderr() string { return s.stderr.String() }

// Close ends the server's input and waits for it to exit. One that does not is killed.
func (s *Session) Close() error { return s.close() }

// stop does the work of Close, which runs it only once.
func (s *Session) stop() error {
	overdue := time.AfterFunc(exitTimeout, func() { _ = s.cmd.Process.Kill() })
	defer overdue.Stop()
	_ = s.Client.Close() // The exit status says more.
	return s.cmd.Wait()
}
