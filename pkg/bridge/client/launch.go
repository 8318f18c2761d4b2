// Package client starts an MCP server as a client does, and talks to it.
package client

import (
	"context"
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

	"github.com/mark3labs/mcp-go/client"
	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

const startLimit = 30 * time.Second

// A Session is a running server.
type Session struct {
	Client *mcpclient.Client

	cmd    *exec.Cmd
	stderr reply.Tail
	close  func() error
}

// Start runs cmd and shakes hands in this protocol version, or in the one that
// Claude Desktop uses if it is empty.
func Start(
	ctx context.Context,
	cmd *exec.Cmd,
	protocolVersion string,
	options ...client.ClientOption,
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
	s.Client = mcpclient.NewClient(transport.NewIO(stdout, stdin, io.NopCloser(strings.NewReader(""))), options...)
	s.close = sync.OnceValue(s.stop)

	handshake, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	hello := mcp.InitializeRequest{}
	hello.Params.ProtocolVersion = protocolVersion
	hello.Params.ClientInfo = mcp.Implementation{Name: "drawbridge", Version: version.Version}
	if err = s.Client.Start(context.WithoutCancel(ctx)); err == nil {
		_, err = s.Client.Initialize(handshake, hello)
	}
	if err != nil {
		return nil, fmt.Errorf("%s did not answer: %w\n%s", cmd.Path, errors.Join(err, s.Close()), s.Stderr())
	}
	return s, nil
}

// A Tool is a tool's definition.
type Tool = mcp.Tool

// Arguments names a tool's arguments: the required ones, then the others with a question mark.
func Arguments(tool Tool) []string {
	names := slices.Clone(tool.InputSchema.Required)
	for _, name := range slices.Sorted(maps.Keys(tool.InputSchema.Properties)) {
		if !slices.Contains(tool.InputSchema.Required, name) {
			names = append(names, name+"?")
		}
	}
	return names
}

// Tools lists the server's tools.
func (s *Session) Tools(ctx context.Context) ([]mcp.Tool, error) {
	listed, err := s.Client.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	return listed.Tools, nil
}

// Names gives those of a bridge's tools, also the ones that READ_ONLY hides.
func (s *Session) Names(ctx context.Context) (names []string, err error) {
	response, err := s.Client.GetTransport().SendRequest(ctx, transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId("names"), Method: string(mcp.MethodToolsList),
		Params: map[string]any{"_meta": map[string]bool{bridge.UnlistedKey: true}},
	})
	if err != nil {
		return nil, err
	}
	result := gjson.ParseBytes(response.Result)
	for _, name := range append(result.Get("tools.#.name").Array(), result.Get("_meta").Get(bridge.UnlistedKey).Array()...) {
		names = append(names, name.Str)
	}
	return names, nil
}

// A Result is a tool's answer.
type Result struct{ *mcp.CallToolResult }

// Call calls a tool. A tool's own failure is a Result with IsError, not an error.
func (s *Session) Call(ctx context.Context, tool string, arguments any) (Result, error) {
	request := mcp.CallToolRequest{}
	request.Params.Name, request.Params.Arguments = tool, arguments
	result, err := s.Client.CallTool(ctx, request)
	return Result{result}, err
}

// Text gives the result's text, with a line for each image.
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

// Stderr gives the end of what the server has logged.
func (s *Session) Stderr() string { return s.stderr.String() }

// Close ends the server's input and waits for it to exit. One that does not is killed.
func (s *Session) Close() error { return s.close() }

func (s *Session) stop() error {
	const patience = 10 * time.Second
	defer time.AfterFunc(patience, func() { _ = s.cmd.Process.Kill() }).Stop()
	_ = s.Client.Close() // the exit status says more
	return s.cmd.Wait()
}
