package bridge

import (
	"context"
	"log/slog"
	"slices"
	"sync"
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
	// Vary, likewise, lets the list of tools change. It gives the function that says which there are now, beside the fixed ones.
	Vary func() (set func([]Tool))
	// WhenSampling, likewise, takes what is to run, until ctx ends, if the client lends its model.
	WhenSampling func(use func(ctx context.Context, sample Sample))
}

// A Server offers one bridge's tools to one client.
type Server struct {
	name        string
	env         Env
	settingsErr error
	tools       sync.Map // by name
	varying     []string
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
		name: name, env: env, settingsErr: settingsErr, session: newSession(), trace: trace.NewWriter(env.Policy.Home),
		workLimit: workLimit, replyLimit: replyLimit, replied: func() {},
	}
	s.hooks = &server.Hooks{}
	// Not a tool filter: a call to an unlisted tool must get a refusal that says how to turn writing on.
	s.hooks.AddAfterListTools(func(_ context.Context, _ any, request *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		var unlisted []string
		result.Tools = slices.DeleteFunc(result.Tools, func(listed mcp.Tool) bool {
			tool, _ := s.tool(listed.Name)
			if !s.unlisted(tool) {
				return false
			}
			unlisted = append(unlisted, tool.Name)
			return true
		})
		if meta := request.Params.Meta; meta != nil && meta.AdditionalFields[UnlistedKey] != nil {
			result.Meta = mcp.NewMetaFromMap(map[string]any{UnlistedKey: unlisted})
		}
	})
	RecordUnknownTools(s.hooks, name, env.Audit)
	s.protocol = server.NewMCPServer(name+"-bridge", version.Version, server.WithToolCapabilities(false), server.WithHooks(s.hooks))
	for _, tool := range tools {
		if _, repeated := s.tool(tool.Name); repeated {
			panic("bridge: two tools are named " + tool.Name)
		}
		s.protocol.AddTools(s.take(tool))
	}
	return s
}

func (s *Server) tool(name string) (Tool, bool) {
	stored, _ := s.tools.Load(name)
	tool, known := stored.(Tool)
	return tool, known
}

func (s *Server) take(tool Tool) server.ServerTool {
	s.tools.Store(tool.Name, tool)
	return server.ServerTool{Tool: tool.definition(), Handler: func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		requestIn(ctx).inputResponses = call.Params.InputResponses
		return s.handle(ctx, tool), nil
	}}
}

// vary replaces the tools of its last call, and tells the client. None can take the name of a fixed one.
func (s *Server) vary(tools []Tool) {
	s.protocol.DeleteTools(s.varying...)
	for _, name := range s.varying {
		s.tools.Delete(name)
	}
	s.varying = nil
	var added []server.ServerTool
	for _, tool := range tools {
		if _, isTaken := s.tool(tool.Name); !isTaken {
			added, s.varying = append(added, s.take(tool)), append(s.varying, tool.Name)
		}
	}
	if added != nil {
		s.protocol.AddTools(added...)
	}
}

func (s *Server) unlisted(tool Tool) bool { return tool.WritesFiles && s.env.Policy.ReadOnly }
