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

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/meaning"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	// maxToolsFound is how many tools find_tools describes at once.
	maxToolsFound = 6
	// maxQueryLength is how many bytes of a query count.
	maxQueryLength = 1000
)

// The two tools of a lazy gateway.
const (
	findToolsName        = "find_tools"
	findToolsDescription = "Find tools by what they do, such as reading files or running commands, " +
		"and get their arguments. With no query, list all names."
	findToolsSchema = `{"type":"object","properties":{"query":{"type":"string"}}}`

	callToolName        = "call_tool"
	callToolDescription = "Call a tool that find_tools has given."
	callToolSchema      = `{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},` +
		`"required":["name"]}`
)

// offerLazily registers find_tools and call_tool, which stand in for the children's tools.
func (h *hub) offerLazily() {
	findTools := mcp.NewToolWithRawSchema(findToolsName, findToolsDescription, json.RawMessage(findToolsSchema))
	findTools.Annotations.Title, findTools.Annotations.ReadOnlyHint = "Find tools", new(true)
	h.protocol.AddTool(findTools, h.handleFindTools)
	callTool := mcp.NewToolWithRawSchema(callToolName, callToolDescription, json.RawMessage(callToolSchema))
	callTool.Annotations.Title = "Call tool"
	h.protocol.AddTool(callTool, h.handleCallTool)
}

func (h *hub) handleFindTools(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	given, err := lazyArguments(ctx, "query")
	if err != nil {
		return h.refuse(ctx, findToolsName, err), nil
	}
	record := map[string]string{"bridge": auditName, "client": bridge.ClientName(ctx), "outcome": "ok"}
	if _, err := h.audit.Append(audit.KindCall, findToolsName, record); err != nil {
		h.Log.Error("call not recorded", "tool", findToolsName, "error", err)
	}
	return mcp.NewToolResultText(reply.Clip(h.findTools(given["query"].Str), reply.MaxSize-10)), nil
}

func (h *hub) handleCallTool(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	given, err := lazyArguments(ctx, "name", "arguments")
	if err != nil {
		return h.refuse(ctx, call.Params.Name, err), nil
	}
	// The inner arguments go on unchecked, since a bridge takes them in a string too.
	return h.forward(
		ctx,
		call,
		bridge.ListedName(given["name"].Str),
		jsontext.Value(cmp.Or(given["arguments"].Raw, "null")),
	), nil
}

// lazyArguments returns the arguments of a call to one of the two tools, and refuses any that is not known.
func lazyArguments(ctx context.Context, known ...string) (map[string]gjson.Result, error) {
	arguments, err := bridge.Arguments(ctx)
	given := gjson.ParseBytes(arguments).Map()
	for name := range given {
		if !slices.Contains(known, name) {
			return nil, errors.New("this tool takes only " + strings.Join(known, " and "))
		}
	}
	return given, err
}

// listedRoutes returns, by name, the routes of the tools that a client may learn of.
func (h *hub) listedRoutes() map[string]route {
	h.mu.Lock()
	routes := maps.Clone(h.routes)
	h.mu.Unlock()
	maps.DeleteFunc(routes, func(_ string, r route) bool { return !r.definition.Exists() })
	return routes
}

// findTools returns the definitions of the tools that fit a query best, one a line, or all names if none fits.
func (h *hub) findTools(query string) string {
	routes := h.listedRoutes()
	scores, wordsWorth := scoreTools(routes, query)
	note := ""
	if routes[strings.TrimSpace(query)].child == nil {
		note = h.joinMeaning(scores, wordsWorth, routes, query)
	}
	if len(scores) == 0 {
		names := slices.Sorted(maps.Keys(routes))
		return "The tools are these; give a name as the query for its arguments.\n" + strings.Join(names, ", ") + note
	}
	bestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), strings.Compare(a, b)) }
	names := slices.SortedFunc(maps.Keys(scores), bestFirst)
	var found []string
	for _, name := range names[:min(len(names), maxToolsFound)] {
		found = append(found, routes[name].definition.Get("{name,description,inputSchema}").Raw)
	}
	return strings.Join(found, "\n") + note
}

// joinMeaning adds to each tool's score how like the query it is. It returns a note after a line break, or "".
func (h *hub) joinMeaning(scores map[string]float64, wordsWorth float64, routes map[string]route, query string) string {
	const minSimilarity = 0.2
	names := slices.Collect(maps.Keys(routes))
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = strings.ReplaceAll(name, "_", " ") + ": " + routes[name].definition.Get("description").Str
	}
	similarities, note := h.descriptions.Similarities(reply.Prefix(query, maxQueryLength), texts)
	for i, similarity := range similarities {
		if name := names[i]; scores[name] > 0 || similarity >= minSimilarity {
			scores[name] = float64(meaning.Join(float32(scores[name]), float32(wordsWorth), similarity))
		}
	}
	if note != "" {
		return "\n[" + note + "]"
	}
	return ""
}

// scoreTools returns a score for each tool that has a word of the query. A word counts for more the fewer tools have
// it, and double in a name. The tool whose name is the query comes before all others. wordsWorth is the score of a
// description that has every word.
func scoreTools(routes map[string]route, query string) (scores map[string]float64, wordsWorth float64) {
	weights := map[string]map[string]float64{} // by term, and then by tool
	index := func(tool, text string, weight float64) {
		for _, term := range fulltext.Terms(text) {
			if weights[term] == nil {
				weights[term] = map[string]float64{}
			}
			weights[term][tool] = weight
		}
	}
	for name, r := range routes {
		index(name, r.child.Name+" "+r.definition.Get("description").Str, 1)
		index(name, strings.ReplaceAll(name, "_", " "), 2)
	}

	scores = map[string]float64{}
	for _, term := range fulltext.Question(reply.Prefix(query, maxQueryLength)) {
		rarity := math.Log(1 + float64(len(routes))/float64(max(len(weights[term]), 1)))
		wordsWorth += rarity
		for name, weight := range weights[term] {
			scores[name] += weight * rarity
		}
	}
	if name := strings.TrimSpace(query); routes[name].child != nil {
		scores[name] = math.Inf(1)
	}
	return scores, wordsWorth
}
