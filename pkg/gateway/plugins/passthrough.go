package plugins

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

const (
	// listTimeout is how long a server may take to list its prompts or resources, before it is left out.
	listTimeout = 5 * time.Second
	// maxPassedSize is the size of the largest prompt or resource.
	maxPassedSize = 10 << 20
)

// ownSchemes are those of the bridges' pages, which no plugin may stand in for.
var ownSchemes = []string{"ui", "compliance"}

// A listed is one of a server's prompts, resources or templates of resources.
type listed[T any] struct {
	server *server
	item   T
}

// pass is the Host's bridge.PassThrough. It may be called at any time.
func (h *Host) pass(ctx context.Context, method mcp.MCPMethod, params gjson.Result) (json.RawMessage, error) {
	servers := *h.servers.Load()
	switch method {
	case mcp.MethodPromptsList:
		var prompts []listed[mcp.Prompt]
		for _, p := range listPrompts(ctx, servers) {
			p.item.Name = p.server.fullName(p.item.Name)
			prompts = append(prompts, p)
		}
		return encodeList("prompts", prompts)
	case mcp.MethodResourcesList:
		return encodeList("resources", listResources(ctx, servers))
	case mcp.MethodResourcesTemplatesList:
		return encodeList("resourceTemplates", listTemplates(ctx, servers))
	case mcp.MethodPromptsGet:
		return getPrompt(ctx, servers, params)
	default:
		return readResource(ctx, servers, params.Get("uri").Str)
	}
}

func getPrompt(ctx context.Context, servers []*server, params gjson.Result) (json.RawMessage, error) {
	name := params.Get("name").Str
	for _, p := range listPrompts(ctx, servers) {
		if p.server.fullName(p.item.Name) == name {
			own := upstream.Object{"name": p.item.Name, "arguments": upstream.Object{}}
			if arguments := params.Get("arguments"); arguments.IsObject() {
				own["arguments"] = arguments.Value()
			}
			return p.server.fetch(ctx, mcp.MethodPromptsGet, own)
		}
	}
	return nil, fmt.Errorf("no plugin has the prompt %.80q", name)
}

// readResource asks the first server that lists a resource, or else the first that has a template for it.
func readResource(ctx context.Context, servers []*server, uri string) (json.RawMessage, error) {
	for _, r := range listResources(ctx, servers) {
		if r.item.URI == uri {
			return r.server.fetch(ctx, mcp.MethodResourcesRead, upstream.Object{"uri": uri})
		}
	}
	for _, t := range listTemplates(ctx, servers) {
		if t.item.URITemplate.Regexp().MatchString(uri) {
			return t.server.fetch(ctx, mcp.MethodResourcesRead, upstream.Object{"uri": uri})
		}
	}
	return nil, fmt.Errorf("no plugin has the resource %.200q", uri)
}

// fetch returns a prompt or a resource as the server gives it.
func (s *server) fetch(ctx context.Context, method mcp.MCPMethod, params upstream.Object) (json.RawMessage, error) {
	result, err := s.Request(ctx, upstream.Request{Method: method, Params: params})
	if len(result.Raw) > maxPassedSize {
		return nil, fmt.Errorf("the answer of the plugin %s is over the limit of %d MB", s.Name, maxPassedSize>>20)
	}
	return json.RawMessage(result.Raw), s.program.withHint(err)
}

func listPrompts(ctx context.Context, servers []*server) []listed[mcp.Prompt] {
	return listAll(ctx, servers, mcp.MethodPromptsList, "prompts", func(p mcp.Prompt) bool { return p.Name != "" })
}

func listResources(ctx context.Context, servers []*server) []listed[mcp.Resource] {
	return listAll(ctx, servers, mcp.MethodResourcesList, "resources",
		func(r mcp.Resource) bool { return hasForeignScheme(r.URI) })
}

func listTemplates(ctx context.Context, servers []*server) []listed[mcp.ResourceTemplate] {
	return listAll(ctx, servers, mcp.MethodResourcesTemplatesList, "resourceTemplates",
		func(t mcp.ResourceTemplate) bool {
			return t.URITemplate != nil && hasForeignScheme(t.URITemplate.Raw())
		})
}

// hasForeignScheme reports whether a URI, or a template, starts with a fixed scheme that is not one of ownSchemes.
func hasForeignScheme(uri string) bool {
	before, _, _ := strings.Cut(uri, ":")
	start, err := url.Parse(before + ":")
	return err == nil && !slices.Contains(ownSchemes, start.Scheme)
}

// listAll returns the fit items under key in a list of each running server, in the servers' order.
func listAll[T any](
	ctx context.Context, servers []*server, method mcp.MCPMethod, key string, isFit func(T) bool,
) []listed[T] {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	capability, _, _ := strings.Cut(string(method), "/")
	lists := make([][]listed[T], len(servers))
	var listing sync.WaitGroup
	for i, s := range servers {
		// Whoever has named the tools to allow has not allowed anything else.
		if offered, err := s.Listing(); err != nil || !offered.Capabilities.Get(capability).Exists() || s.Allow != nil {
			continue
		}
		listing.Go(func() {
			items, _ := s.List(ctx, method, key) // Many have resources, and know no templates.
			for _, raw := range items[:min(len(items), maxTools)] {
				var item T
				if json.Unmarshal([]byte(raw.Raw), &item) == nil && isFit(item) && s.allows(raw.Get("name").Str) {
					lists[i] = append(lists[i], listed[T]{server: s, item: item})
				}
			}
		})
	}
	listing.Wait()
	return slices.Concat(lists...)
}

func encodeList[T any](key string, all []listed[T]) (json.RawMessage, error) {
	items := []T{}
	for _, l := range all {
		items = append(items, l.item)
	}
	return json.Marshal(map[string][]T{key: items})
}
