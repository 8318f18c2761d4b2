package bridge

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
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
	// forwards says that the server is a gateway, which has no use for a call's arguments.
	forwards bool
	// passesOn says that its toolsets have a PassThrough.
	passesOn bool
	// askedAt has, by their hashes, when the open questions went to the client as results.
	askedAt sync.Map

	workTimeout, replyTimeout time.Duration
	onReply                   func()

	// current is the toolset that calls reach.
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

// newServer returns a server with the tools for the current policy. The caller closes it.
func newServer(name string, env Env, currentPolicy func() policy.Loaded, makeTools func(Env) []Tool) *Server {
	s := &Server{
		name:          name,
		env:           env,
		makeTools:     makeTools,
		currentPolicy: currentPolicy,
		hooks:         &server.Hooks{},
		session:       newSession(),
		trace:         trace.NewWriter(env.Policy.Home),
		workTimeout:   workTimeout,
		replyTimeout:  replyTimeout,
		onReply:       func() {},
	}
	s.hooks.AddBeforeListTools(func(context.Context, any, *mcp.ListToolsRequest) { s.toolset() })
	s.hooks.AddAfterListTools(s.hideUnlisted)
	RecordUnknownTools(s.hooks, name, env.Audit)
	s.protocol = server.NewMCPServer(
		name+"-bridge",
		version.Version,
		server.WithToolCapabilities(
			true,
		),
		server.WithHooks(s.hooks),
		server.WithInstructions(catalog.Instructions(name)),
	)
	s.protocol.AddNotificationHandler("notifications/initialized", s.enableSampling)
	s.protocol.AddNotificationHandler(MethodLendModel, s.enableSampling)

	// MCP fixes a server's capabilities at the start, so every later toolset has the same pages, and prompts or none.
	first := s.build(currentPolicy())
	if first.prompts != nil {
		s.offerPrompts()
	}
	if first.pass != nil {
		s.offerPassThrough()
	}
	for _, page := range first.pages {
		s.offerPage(page)
	}
	s.use(first)
	return s
}

// hideUnlisted takes the tools that the policy makes useless out of a list, and names them to a gateway that asks. A
// tool filter of mcp-go would also hide them from calls, which must get a refusal that says how to allow the tool.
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
		result.Meta = mcp.NewMetaFromMap(
			map[string]any{UnlistedKey: unlisted, MayRestKey: set.Err == nil && !set.keepsRunning},
		)
	}
}

// publish gives mcp-go the current tools if they differ from those that it has. It then tells the client.
func (s *Server) publish() {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	set := s.current.Load()
	set.offeredBy.Store(s.protocol)
	listings := map[string]listing{}
	var changed []server.ServerTool
	for name, tool := range set.tools() {
		listings[name] = listing{definition: tool.definition(), isUnlisted: set.isUnlisted(tool)}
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

// handler returns mcp-go's handler for a tool. It finds the tool by name at each call, so it outlasts any one toolset.
func (s *Server) handler(name string) server.ToolHandlerFunc {
	return func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		requestIn(ctx).inputResponses = call.Params.InputResponses
		return s.callInTime(ctx, name), nil
	}
}
