package bridge

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/pkg/trace"
	"github.com/drawbridge-mcp/drawbridge/pkg/version"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Env is what a bridge's tools are built from.
type Env struct {
	Policy *policy.Policy
	Audit  *audit.Log
	Log    *slog.Logger
	// OnExit takes what must be done when the client has gone. Call it only from Bridge.Tools.
	OnExit func(do func())
	// Offer, likewise, gives the bridge prompts.
	Offer func(Prompts)
	// Show, likewise, gives it a page.
	Show func(Page)
}

// A Server offers one bridge's tools to one client.
type Server struct {
	name        string
	env         Env
	settingsErr error
	tools       map[string]Tool
	protocol    *server.MCPServer
	hooks       *server.Hooks
	session     *session
	trace       *trace.Writer

	workLimit, replyLimit time.Duration
	replied               func()
}

// newServer panics on a repeated tool name, which mcp-go would let replace the first.
func newServer(name string, env Env, tools []Tool, settingsErr error) *Server {
	s := &Server{
		name: name, env: env, settingsErr: settingsErr, tools: map[string]Tool{}, session: newSession(), trace: trace.NewWriter(env.Policy.Home),
		workLimit: workLimit, replyLimit: replyLimit, replied: func() {},
	}
	s.hooks = &server.Hooks{}
	// Not a tool filter: a call to an unlisted tool must get a refusal that says how to turn writing on.
	s.hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = slices.DeleteFunc(result.Tools, func(listed mcp.Tool) bool { return s.unlisted(s.tools[listed.Name]) })
	})
	s.protocol = server.NewMCPServer(name+"-bridge", version.Version, server.WithToolCapabilities(false), server.WithHooks(s.hooks))
	for _, tool := range tools {
		if _, repeated := s.tools[tool.Name]; repeated {
			panic("bridge: two tools are named " + tool.Name)
		}
		s.tools[tool.Name] = tool
		s.protocol.AddTool(tool.definition(), func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			requestIn(ctx).inputResponses = call.Params.InputResponses
			return s.handle(ctx, tool), nil
		})
	}
	return s
}

func (s *Server) unlisted(tool Tool) bool { return tool.WritesFiles && s.env.Policy.ReadOnly }
