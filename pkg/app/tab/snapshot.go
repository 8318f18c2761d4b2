package tab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

var (
	// A node with one of plainRoles gets no line of its own, unless it has a name or takes the focus.
	plainRoles = []string{
		"none", "generic", "RootWebArea", "LabelText", "paragraph", "listitem", "group", "strong", "emphasis",
		"MenuListPopup", "rowgroup", "Section",
	}
	// A node with one of skippedRoles is left out with all that is below it.
	skippedRoles = []string{"InlineTextBox", "LineBreak", "ListMarker"}
	// states are the properties that a node's line shows.
	states = []string{
		"checked", "selected", "expanded", "pressed", "disabled", "required", "invalid", "focused", "readonly", "level",
	}
)

// A snapshot collects the lines of one page's accessibility tree.
type snapshot struct {
	*Page
	lines []string
}

// Snapshot returns the accessibility tree, with a line and a reference for each element or text. With reuseLast it
// returns the last snapshot of this document if there is one, so that paging skips no line.
func (p *Page) Snapshot(ctx context.Context, reuseLast bool) ([]string, error) {
	p.mu.Lock()
	last := p.refs.lines
	p.mu.Unlock()
	if reuseLast && last != nil {
		return last, nil
	}
	s := &snapshot{Page: p}
	err := s.addFrame(ctx, cdp.Params{}, 0)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refs.lines = s.lines
	return s.lines, err
}

// addFrame adds the lines of the frame that the parameters name, or with none those of the top frame.
func (s *snapshot) addFrame(ctx context.Context, frame cdp.Params, depth int) error {
	tree, err := s.Call(ctx, "Accessibility.getFullAXTree", frame)
	var decoded struct {
		Nodes []*axNode `json:"nodes"`
	}
	if err == nil {
		err = json.Unmarshal(
			[]byte(tree.Raw),
			&decoded,
			jsontext.AllowInvalidUTF8(true),
			jsontext.AllowDuplicateNames(true),
		)
	}
	if err != nil || len(decoded.Nodes) == 0 {
		return err
	}
	byID := make(map[string]*axNode, len(decoded.Nodes))
	for _, node := range decoded.Nodes {
		byID[node.ID] = node
	}
	s.add(ctx, byID, decoded.Nodes[0], depth, "")
	return nil
}

// An axNode is a node of the protocol's accessibility tree.
type axNode struct {
	ID         string   `json:"nodeId"`
	Ignored    bool     `json:"ignored"`
	Role       axValue  `json:"role"`
	Name       axValue  `json:"name"`
	Value      axValue  `json:"value"`
	Children   []string `json:"childIds"`
	Element    int64    `json:"backendDOMNodeId"`
	Properties []struct {
		Name  string  `json:"name"`
		Value axValue `json:"value"`
	} `json:"properties"`
}

// An axValue is a node's role, name, value or property.
type axValue struct {
	Value any `json:"value"`
}

func (v axValue) String() string {
	if text, isText := v.Value.(string); isText || v.Value == nil {
		return text
	}
	return fmt.Sprint(v.Value)
}

// property returns the value of one of the node's properties, or "" if it lacks that.
func (n *axNode) property(name string) string {
	for _, property := range n.Properties {
		if property.Name == name {
			return property.Value.String()
		}
	}
	return ""
}

// isPlain reports whether the node only holds others, and so gets no line of its own.
func (n *axNode) isPlain(role, name string) bool {
	if n.Ignored || role == "RootWebArea" {
		return true
	}
	return slices.Contains(plainRoles, role) && name == "" && n.property("focusable") != "true"
}

// add adds the lines of a node and of those below it, each of which it removes from byID. It leaves out text that only
// repeats textAbove, the name and value on the parent's line.
func (s *snapshot) add(ctx context.Context, byID map[string]*axNode, node *axNode, depth int, textAbove string) {
	role := node.Role.String()
	name := strings.TrimSpace(node.Name.String())
	if slices.Contains(skippedRoles, role) || role == "StaticText" && strings.Contains(textAbove, name) {
		return
	}
	if !node.isPlain(role, name) {
		s.lines = append(s.lines, s.lineFor(node, role, name, depth))
		depth++
		textAbove = name + "\n" + node.Value.String()
		if role == "Iframe" {
			s.addIframe(ctx, node.Element, depth)
		} else if node.property("editable") == "plaintext" { // Its children only repeat its value.
			return
		}
	}
	for _, id := range node.Children {
		if child, known := byID[id]; known {
			delete(byID, id)
			s.add(ctx, byID, child, depth, textAbove)
		}
	}
}

// lineFor returns a node's line, such as: textbox "Name" = "Ada" required [e3].
func (s *snapshot) lineFor(node *axNode, role, name string, depth int) string {
	const maxIndent, maxQuoted = 30, 1000
	line := strings.Repeat(" ", min(depth, maxIndent)) + strings.Replace(role, "StaticText", "text", 1)
	if name != "" {
		line += fmt.Sprintf(" %q", reply.Clip(name, maxQuoted))
	}
	if value := node.Value.String(); value != "" {
		line += fmt.Sprintf(" = %q", reply.Clip(value, maxQuoted))
	}
	for _, state := range states {
		switch value := node.property(state); value {
		case "", "false":
		case "true":
			line += " " + state
		default:
			line += " " + state + "=" + value
		}
	}
	if node.Element != 0 {
		line += " [" + s.refFor(element{node: node.Element, role: role}) + "]"
	}
	return line
}

// addIframe adds the lines of the document in an <iframe>, or notes on the last line that it cannot be read.
func (s *snapshot) addIframe(ctx context.Context, owner int64, depth int) {
	described, err := s.Call(ctx, "DOM.describeNode", cdp.Params{"backendNodeId": owner})
	if !described.Get("node.contentDocument").Exists() || err != nil ||
		s.addFrame(ctx, cdp.Params{"frameId": described.Get("node.frameId").Str}, depth) != nil {
		s.lines[len(s.lines)-1] += " (from another site, and not shown)"
	}
}
