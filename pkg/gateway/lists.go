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

// A route says which child has something. An unlisted tool has no definition.
type route struct {
	child      *upstream.Server
	definition gjson.Result
}

// isNew notes a list, and reports whether it differs. Registering one tells every client, which then lists again. The lock is held.
func (h *hub) isNew(method mcp.MCPMethod, routes []route) bool {
	var all strings.Builder
	for _, r := range routes {
		all.WriteString(r.definition.Raw)
	}
	old := h.offered[method]
	h.offered[method] = all.String()
	return old != all.String()
}

func (h *hub) updateTools() {
	h.mu.Lock()
	defer h.mu.Unlock()
	routes := map[string]route{}
	var ordered []route
	var tools []server.ServerTool
	for _, child := range h.children {
		listing, _ := child.Listing()
		add := func(name string, definition gjson.Result) {
			if taken, isTaken := routes[name]; isTaken {
				h.Log.Warn(
					"a tool is left out, since its name is taken",
					"tool",
					name,
					"of",
					child.Name,
					"by",
					taken.child.Name,
				)
				return
			}
			routes[name] = route{child, definition}
			ordered, tools = append(
				ordered,
				routes[name],
			), append(
				tools,
				server.ServerTool{Tool: toolOf(name, definition), Handler: h.handleCall},
			)
		}
		for _, definition := range listing.Tools {
			add(definition.Get("name").Str, definition)
		}
		for _, name := range listing.Meta.Get(bridge.UnlistedKey).Array() {
			add(name.Str, gjson.Result{})
		}
	}
	if h.routes = routes; h.isNew(mcp.MethodToolsList, ordered) && !h.Lazy {
		h.protocol.SetTools(tools...)
	}
}

// toolOf keeps the schema's bytes, and so the order of its arguments.
func toolOf(name string, definition gjson.Result) mcp.Tool {
	m := definition.Map()
	tool := mcp.NewToolWithRawSchema(name, m["description"].Str, json.RawMessage(m["inputSchema"].Raw))
	_ = json.Unmarshal([]byte(m["annotations"].Raw), &tool.Annotations) // each may be missing
	_ = json.Unmarshal([]byte(m["_meta"].Raw), &tool.Meta)
	return tool
}

func (h *hub) route(tool string) (r route, known bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, known = h.routes[tool]
	return r, known
}

// addListHooks asks for prompts and resources only when a client does, since skills-bridge reads its folders for that.
func (h *hub) addListHooks(hooks *server.Hooks) {
	hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = slices.DeleteFunc(
			result.Tools,
			func(tool mcp.Tool) bool { return len(tool.RawInputSchema) == 0 },
		)
	})
	hooks.AddBeforeListPrompts(func(ctx context.Context, _ any, _ *mcp.ListPromptsRequest) { h.updatePrompts(ctx) })
	hooks.AddBeforeGetPrompt(func(ctx context.Context, _ any, _ *mcp.GetPromptRequest) { h.updatePrompts(ctx) })
	hooks.AddBeforeListResources(
		func(ctx context.Context, _ any, _ *mcp.ListResourcesRequest) { h.updateResources(ctx) },
	)
	hooks.AddBeforeListResourceTemplates(
		func(ctx context.Context, _ any, _ *mcp.ListResourceTemplatesRequest) { h.updateResources(ctx) },
	)
	hooks.AddBeforeReadResource(func(ctx context.Context, _ any, _ *mcp.ReadResourceRequest) { h.updateResources(ctx) })
}

// update gathers a list from the children that have it, and registers it if it has changed.
func update[Item, Served any](
	ctx context.Context,
	h *hub,
	method mcp.MCPMethod,
	key string,
	register func(...Served),
	serve func(Item, *upstream.Server) Served,
) {
	capability, _, _ := strings.Cut(string(method), "/")
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	var routes []route
	for _, child := range h.children {
		if listing, _ := child.Listing(); !listing.Capabilities.Get(capability).Exists() {
			continue
		}
		definitions, err := child.List(ctx, method, key)
		if err != nil {
			h.Log.Warn("the last list stands", "list", key, "of", child.Name, "error", err)
			return
		}
		for _, definition := range definitions {
			routes = append(routes, route{child, definition})
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isNew(method, routes) {
		all := make([]Served, len(routes))
		for i, r := range routes {
			var item Item
			_ = json.Unmarshal([]byte(r.definition.Raw), &item) // a bridge encoded it from this very type
			all[i] = serve(item, r.child)
		}
		register(all...)
	}
}

func (h *hub) updatePrompts(ctx context.Context) {
	update(
		ctx,
		h,
		mcp.MethodPromptsList,
		"prompts",
		h.protocol.SetPrompts,
		func(prompt mcp.Prompt, from *upstream.Server) server.ServerPrompt {
			return server.ServerPrompt{Prompt: prompt, Handler: promptOf(from)}
		},
	)
}

func (h *hub) updateResources(ctx context.Context) {
	update(
		ctx,
		h,
		mcp.MethodResourcesList,
		"resources",
		h.protocol.SetResources,
		func(resource mcp.Resource, from *upstream.Server) server.ServerResource {
			return server.ServerResource{Resource: resource, Handler: resourceOf(from)}
		},
	)
	update(ctx, h, mcp.MethodResourcesTemplatesList, "resourceTemplates", h.protocol.SetResourceTemplates,
		func(template mcp.ResourceTemplate, from *upstream.Server) server.ServerResourceTemplate {
			return server.ServerResourceTemplate{Template: template, Handler: resourceOf(from)}
		})
}
