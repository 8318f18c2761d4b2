package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

// A route says which child has a tool, a prompt or a resource. An unlisted tool has no definition.
type route struct {
	child      *upstream.Server
	definition gjson.Result
}

// noteListLocked remembers a list, and reports whether it differs from the last one. Only then is it registered, since
// that tells every client, which then lists again. The caller holds h.mu.
func (h *hub) noteListLocked(method mcp.MCPMethod, routes []route) bool {
	var all strings.Builder
	for _, r := range routes {
		all.WriteString(r.definition.Raw)
	}
	old := h.offered[method]
	h.offered[method] = all.String()
	return old != all.String()
}

// updateTools routes the tools that the children last listed, and offers them to clients unless the gateway is lazy.
func (h *hub) updateTools() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.routes = map[string]route{}
	var ordered []route
	var tools []server.ServerTool
	add := func(name string, r route) {
		if taken, isTaken := h.routes[name]; isTaken {
			h.Log.Warn("a tool is left out, since its name is taken",
				"tool", name, "of", r.child.Name, "by", taken.child.Name)
			return
		}
		h.routes[name] = r
		ordered = append(ordered, r)
		tools = append(tools, server.ServerTool{Tool: toolOf(name, r.definition), Handler: h.handleCall})
	}
	for _, child := range h.children {
		listing, _ := child.Listing()
		for _, definition := range listing.Tools {
			add(definition.Get("name").Str, route{child: child.Server, definition: definition})
		}
		for _, name := range listing.Meta.Get(bridge.UnlistedKey).Array() {
			add(name.Str, route{child: child.Server})
		}
	}
	if h.noteListLocked(mcp.MethodToolsList, ordered) && !h.Lazy {
		h.protocol.SetTools(tools...)
	}
}

// toolOf returns a child's definition of a tool as mcp-go takes it. It keeps the schema's bytes, and so the order of
// the arguments.
func toolOf(name string, definition gjson.Result) mcp.Tool {
	members := definition.Map()
	tool := mcp.NewToolWithRawSchema(name, members["description"].Str, json.RawMessage(members["inputSchema"].Raw))
	_ = json.Unmarshal([]byte(members["annotations"].Raw), &tool.Annotations) // each may be missing
	_ = json.Unmarshal([]byte(members["_meta"].Raw), &tool.Meta)
	return tool
}

// childWith returns the child that has a tool, or nil.
func (h *hub) childWith(tool string) *upstream.Server {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.routes[tool].child
}

// addListHooks hides unlisted tools from clients. It also has the children asked for their prompts and resources only
// when a client wants those, since skills-bridge reads its folders for that.
func (h *hub) addListHooks(hooks *server.Hooks) {
	isUnlisted := func(tool mcp.Tool) bool { return len(tool.RawInputSchema) == 0 }
	hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = slices.DeleteFunc(result.Tools, isUnlisted)
	})
	hooks.AddBeforeListPrompts(beforeHook[mcp.ListPromptsRequest](h.updatePrompts))
	hooks.AddBeforeGetPrompt(beforeHook[mcp.GetPromptRequest](h.updatePrompts))
	hooks.AddBeforeListResources(beforeHook[mcp.ListResourcesRequest](h.updateResources))
	hooks.AddBeforeListResourceTemplates(beforeHook[mcp.ListResourceTemplatesRequest](h.updateResources))
	hooks.AddBeforeReadResource(beforeHook[mcp.ReadResourceRequest](h.updateResources))
}

// beforeHook returns an mcp-go hook that calls update, whatever the request holds.
func beforeHook[Request any](update func(context.Context)) func(context.Context, any, *Request) {
	return func(ctx context.Context, _ any, _ *Request) { update(ctx) }
}

// gather returns the items of a list, from all children that have such a list. If one of them fails, it
// logs that and returns false.
func (h *hub) gather(ctx context.Context, method mcp.MCPMethod) (routes []route, isComplete bool) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, child := range h.children {
		definitions, err := child.list(ctx, method)
		if err != nil {
			h.Log.Warn("the last list stands", "list", method, "of", child.Name, "error", err)
			return nil, false
		}
		for _, definition := range definitions {
			routes = append(routes, route{child: child.Server, definition: definition})
		}
	}
	return routes, true
}

// updateList gathers a list from the children. If it has changed, each item is converted and all are registered.
func updateList[Item any](
	ctx context.Context, h *hub, method mcp.MCPMethod, convert func(route) Item, register func(...Item),
) {
	routes, isComplete := h.gather(ctx, method)
	if !isComplete {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.noteListLocked(method, routes) {
		return
	}
	items := make([]Item, len(routes))
	for i, r := range routes {
		items[i] = convert(r)
	}
	register(items...)
}

// updatePrompts offers the prompts that the children have now.
func (h *hub) updatePrompts(ctx context.Context) {
	updateList(ctx, h, mcp.MethodPromptsList, route.prompt, h.protocol.SetPrompts)
}

// updateResources offers the resources, and the templates of resources, that the children have now.
func (h *hub) updateResources(ctx context.Context) {
	updateList(ctx, h, mcp.MethodResourcesList, route.resource, h.protocol.SetResources)
	updateList(ctx, h, mcp.MethodResourcesTemplatesList, route.resourceTemplate,
		h.protocol.SetResourceTemplates)
}

func (r route) prompt() server.ServerPrompt {
	return server.ServerPrompt{Prompt: definitionAs[mcp.Prompt](r), Handler: promptHandler(r.child)}
}

func (r route) resource() server.ServerResource {
	return server.ServerResource{Resource: definitionAs[mcp.Resource](r), Handler: resourceHandler(r.child)}
}

func (r route) resourceTemplate() server.ServerResourceTemplate {
	template := definitionAs[mcp.ResourceTemplate](r)
	return server.ServerResourceTemplate{Template: template, Handler: resourceHandler(r.child)}
}

// definitionAs decodes a route's definition. That cannot fail, since a child encoded it from this very type.
func definitionAs[T any](r route) (definition T) {
	_ = json.Unmarshal([]byte(r.definition.Raw), &definition)
	return definition
}
