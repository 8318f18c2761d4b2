package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const toolsFound = 6

func (h *hub) offerLazily() {
	find := mcp.NewToolWithRawSchema(
		"find_tools",
		"Find tools by what they do, such as reading files or running commands, and get their arguments. With no query, list all names.",
		json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}}}`),
	)
	find.Annotations.ReadOnlyHint = new(true)
	h.protocol.AddTool(find, func(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		given, err := lazyArguments(ctx, "query")
		if err != nil {
			return h.refuse(ctx, find.Name, err), nil
		}
		query, _ := given["query"].(string)
		if _, err := h.audit.Append(
			audit.KindCall,
			find.Name,
			map[string]string{"bridge": "gateway", "client": bridge.Client(ctx), "outcome": "ok"},
		); err != nil {
			h.Log.Error("call not recorded", "tool", find.Name, "error", err)
		}
		return mcp.NewToolResultText(reply.Clip(h.findTools(query), reply.MaxSize-10)), nil
	})
	h.protocol.AddTool(mcp.NewToolWithRawSchema(
		"call_tool",
		"Call a tool that find_tools has given.",
		json.RawMessage(
			`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"]}`,
		),
	), func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		given, err := lazyArguments(ctx, "name", "arguments")
		if err != nil {
			return h.refuse(ctx, call.Params.Name, err), nil
		}
		name, _ := given["name"].(string)
		return h.forward(
			ctx,
			call,
			bridge.Listed(name),
			given["arguments"],
		), nil // a bridge takes arguments in a string too
	})
}

func lazyArguments(ctx context.Context, known ...string) (map[string]any, error) {
	arguments, err := bridge.Arguments(ctx)
	given, _ := arguments.(map[string]any)
	for name := range given {
		if !slices.Contains(known, name) {
			return nil, errors.New("this tool takes only " + strings.Join(known, " and "))
		}
	}
	return given, err
}

// findTools weighs a word by how few tools have it, and more in a name.
func (h *hub) findTools(query string) string {
	h.mu.Lock()
	routes := maps.Clone(h.routes)
	h.mu.Unlock()
	maps.DeleteFunc(routes, func(_ string, r route) bool { return !r.definition.Exists() })
	names, asked := slices.Sorted(maps.Keys(routes)), fulltext.Question(reply.Prefix(query, 1000))
	weights := map[string]map[string]float64{}
	for name, r := range routes {
		for weight, source := range []string{r.child.Name + " " + r.definition.Get("description").Str, strings.ReplaceAll(name, "_", " ")} {
			for _, term := range fulltext.Terms(source) {
				if weights[term] == nil {
					weights[term] = map[string]float64{}
				}
				weights[term][name] = float64(1 + weight)
			}
		}
	}
	scores := map[string]float64{}
	for _, term := range asked {
		for name, weight := range weights[term] {
			scores[name] += weight * math.Log(1+float64(len(names))/float64(len(weights[term])))
		}
	}
	if exact := strings.TrimSpace(query); routes[exact].child != nil {
		scores[exact] = math.Inf(1)
	}
	if len(scores) == 0 {
		return "The tools are these; give a name as the query for its arguments.\n" + strings.Join(names, ", ")
	}
	var found []string
	best := slices.SortedFunc(
		maps.Keys(scores),
		func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), strings.Compare(a, b)) },
	)
	for _, name := range best[:min(len(best), toolsFound)] {
		found = append(found, routes[name].definition.Get("{name,description,inputSchema}").Raw)
	}
	return strings.Join(found, "\n")
}
