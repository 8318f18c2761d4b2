package gateway

import (
	"context"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

// greeting connects to a server, and gives the answer of its one tool.
func greeting(t *testing.T, url string) string {
	t.Helper()
	in, stdin := io.Pipe()
	stdout, out := io.Pipe()
	ended := make(chan error)
	go func() { ended <- Connect(t.Context(), url, upstream.Credentials{}, in, out) }()
	person := bridgetest.Person(
		func(string) (string, map[string]any) { return "accept", map[string]any{"name": "you"} },
	)
	c := client.NewClient(transport.NewIO(stdout, stdin, io.NopCloser(strings.NewReader(""))), person.Option())
	testkit.Check(t, c.Start(t.Context()))
	_, err := c.Initialize(t.Context(), mcp.InitializeRequest{})
	testkit.Check(t, err)
	result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "greet"}})
	testkit.Check(t, c.Close())
	testkit.Check(t, <-ended)
	if err != nil {
		return err.Error()
	}
	return mcp.GetTextFromContent(result.Content[0])
}

func TestConnectReachesAnSSEServer(t *testing.T) {
	s := server.NewMCPServer("old", "1")
	s.AddTool(mcp.NewTool("greet"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("hello"), nil
	})
	site := httptest.NewServer(server.NewSSEServer(s))
	defer site.Close()
	testkit.Equal(t, greeting(t, site.URL+"/sse"), "hello")
}

func TestACallFailsWhenItsSSEStreamEnds(t *testing.T) {
	s := server.NewMCPServer("old", "1")
	site := httptest.NewServer(server.NewSSEServer(s))
	defer site.Close()
	s.AddTool(mcp.NewTool("greet"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		site.CloseClientConnections()
		return mcp.NewToolResultText("too late"), nil
	})
	testkit.Contains(t, greeting(t, site.URL+"/sse"), "did not answer")
}

func TestConnectPassesTheServersQuestionOn(t *testing.T) {
	s := server.NewMCPServer("new", "1", server.WithElicitation())
	s.AddTool(mcp.NewTool("greet"), func(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		answer, err := s.RequestElicitation(
			ctx,
			mcp.ElicitationRequest{
				Params: mcp.ElicitationParams{Message: "Who?", RequestedSchema: map[string]any{"type": "object"}},
			},
		)
		if err != nil {
			return nil, err
		}
		return mcp.NewToolResultText("hello " + answer.Content.(map[string]any)["name"].(string)), nil
	})
	site := httptest.NewServer(server.NewStreamableHTTPServer(s))
	defer site.Close()
	testkit.Equal(t, greeting(t, site.URL), "hello you")
}

func TestATokenIsNotSentInTheClear(t *testing.T) {
	testkit.Fails(
		t,
		Connect(
			t.Context(),
			"http://far.invalid/mcp",
			upstream.Credentials{Token: "secret"},
			strings.NewReader(""),
			io.Discard,
		),
		"TLS",
	)
}
