package bridge

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Server offers one bridge's tools to one client.
type Server struct {
	name string
	// env has the logs that all toolsets share. Its Policy is the one at the start.
	env           Env
	makeTools     func(Env) []Tool
	currentPolicy func() policy.Loaded
	protocol      *server.MCPServer
	hooks         *server.Hooks
	session       *session
	trace         *trace.Writer
	sampling      sampling

	workLimit, replyLimit time.Duration
	replied               func()

	current atomic.Pointer[toolset]
	// following guards the replacing of toolsets. Those in replaced still have work.
	following sync.Mutex
	replaced  []*toolset
	isClosed  bool

	// publishing guards published, which is what mcp-go has been told of each tool.
	publishing sync.Mutex
	published  map[string]listing
}

// A listing is what a client can learn of a tool.
type listing struct {
	definition mcp.Tool
	isUnlisted bool
}

// newServer makes the tools for the current policy. The caller closes the server.
func newServer(name string, env Env, currentPolicy func() policy.Loaded, makeTools func(Env) []Tool) *Server {
	s := &Server{
		name: name, env: env, makeTools: makeTools, currentPolicy: currentPolicy,
		hooks: &server.Hooks{}, session: newSession(), trace: trace.NewWriter(env.Policy.Home),
		workLimit: workLimit, replyLimit: replyLimit, replied: func() {},
	}
	s.hooks.AddBeforeListTools(func(context.Context, any, *mcp.ListToolsRequest) { s.toolset() })
	s.hooks.AddAfterListTools(s.hideUnlisted)
	RecordUnknownTools(s.hooks, name, env.Audit)
	s.protocol = server.NewMCPServer(name+"-bridge", version.Version,
		server.WithToolCapabilities(true), server.WithHooks(s.hooks))
	s.awaitSampling()

	// MCP fixes a server's capabilities at the start, so every later toolset has the same pages, and prompts or none.
	first := s.build(currentPolicy())
	if first.prompts != nil {
		s.offerPrompts()
	}
	for _, page := range first.pages {
		s.show(page)
	}
	s.use(first)
	return s
}

// hideUnlisted is no tool filter, because a call to an unlisted tool must get a refusal that says how to allow it.
func (s *Server) hideUnlisted(_ context.Context, _ any, request *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	set := s.current.Load()
	var unlisted []string
	result.Tools = slices.DeleteFunc(result.Tools, func(listed mcp.Tool) bool {
		if !set.isUnlisted(set.tools()[listed.Name]) {
			return false
		}
		unlisted = append(unlisted, listed.Name)
		return true
	})
	if meta := request.Params.Meta; meta != nil && meta.AdditionalFields[UnlistedKey] != nil {
		result.Meta = mcp.NewMetaFromMap(map[string]any{UnlistedKey: unlisted})
	}
}

// publish gives mcp-go the current tools if they differ from those that it has. It then tells the client.
func (s *Server) publish() {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	set := s.current.Load()
	listings := map[string]listing{}
	var changed []server.ServerTool
	for name, tool := range set.tools() {
		listings[name] = listing{tool.definition(), set.isUnlisted(tool)}
		if old, known := s.published[name]; !known || !reflect.DeepEqual(old, listings[name]) {
			changed = append(changed, server.ServerTool{Tool: listings[name].definition, Handler: s.handler(name)})
		}
		delete(s.published, name)
	}
	if len(s.published) > 0 {
		s.protocol.DeleteTools(slices.Collect(maps.Keys(s.published))...)
	}
	if len(changed) > 0 {
		s.protocol.AddTools(changed...)
	}
	s.published = listings
}

func (s *Server) handler(name string) server.ToolHandlerFunc {
	return func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		requestIn(ctx).inputResponses = call.Params.InputResponses
		return s.handle(ctx, name), nil
	}
}

// callByName makes a call with the tool that has this name under the policy in force.
func (s *Server) callByName(ctx context.Context, name string) *mcp.CallToolResult {
	set := s.toolset()
	callCtx, leave := set.enter(ctx)
	if leave == nil { // It was replaced just now.
		s.follow()
		set = s.current.Load()
		callCtx, leave = set.enter(ctx)
	}
	if leave == nil {
		return errorResult(errNarrowed)
	}
	defer leave()
	tool, known := set.tools()[name]
	if !known {
		return errorResult(fmt.Errorf("there is no tool %q now", name))
	}
	return s.call(callCtx, set, tool)
}
