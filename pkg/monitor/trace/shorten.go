package trace

import (
	"encoding/json"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// masked returns a text with its secrets masked, cut to maxText.
func masked(text string) string { return redact.Clip(text, maxText) }

// shownRequest returns a call's arguments as indented JSON. It masks before it shortens, since what is cut may be the
// sign that the rest is a secret.
func shownRequest(arguments any) string {
	request, _ := json.MarshalIndent(shortened(redact.Value(arguments, masked), 0), "", "  ")
	return reply.Clip(string(request), 2*maxText)
}

// shortened returns a copy of a JSON value with its strings, lists and objects cut, the more the deeper they are.
func shortened(value any, depth int) any {
	const maxItems, maxDepth = 30, 6
	switch value := value.(type) {
	case string:
		return reply.Clip(value, maxText>>min(depth, 4))
	case []any:
		kept := []any{}
		for i, item := range value {
			if i == maxItems || depth > maxDepth {
				return append(kept, "…")
			}
			kept = append(kept, shortened(item, depth+1))
		}
		return kept
	case map[string]any:
		kept := map[string]any{}
		for name, item := range value {
			if len(kept) < maxItems && depth <= maxDepth {
				kept[reply.Clip(name, 100)] = shortened(item, depth+1)
			}
		}
		return kept
	}
	return value
}
