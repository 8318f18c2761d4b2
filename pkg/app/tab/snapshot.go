package tab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// refs name the elements of one document. No two pages or documents share a name, so an old one can reach nothing else.
type refs struct {
	byNode map[int64]string
	nodes  map[string]element
	lines  []string // of the last snapshot
}

type element struct {
	node int64
	role string
}

var lastRef atomic.Int64

func (p *Page) refFor(e element) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refs.byNode == nil {
		p.refs = refs{byNode: map[int64]string{}, nodes: map[string]element{}}
	}
	if p.refs.byNode[e.node] == "" {
		p.refs.byNode[e.node] = fmt.Sprint("e", lastRef.Add(1))
	}
	p.refs.nodes[p.refs.byNode[e.node]] = e
	return p.refs.byNode[e.node]
}

func (p *Page) element(ref string) (element, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e, known := p.refs.nodes[strings.ToLower(strings.Trim(ref, "[] "))]
	return e, known
}

// Knows reports whether a reference is to this page as it is now.
func (p *Page) Knows(ref string) bool {
	_, known := p.element(ref)
	return known
}

var (
	// These give nothing but their content, unless they have a name or take the focus.
	plainRoles = []string{
		"none",
		"generic",
		"RootWebArea",
		"LabelText",
		"paragraph",
		"listitem",
		"group",
		"strong",
		"emphasis",
		"MenuListPopup",
		"rowgroup",
		"Section",
	}
	skippedRoles = []string{"InlineTextBox", "LineBreak", "ListMarker"}
	states       = []string{
		"checked",
		"selected",
		"expanded",
		"pressed",
		"disabled",
		"required",
		"invalid",
		"focused",
		"readonly",
		"level",
	}
)

type snapshot struct {
	*Page
	lines []string
}

// Snapshot gives the accessibility tree, a line for each element or text, with a reference for each.
// To go on reading is to get the last one again, so that no line is skipped.
func (p *Page) Snapshot(ctx context.Context, goOn bool) ([]string, error) {
	p.mu.Lock()
	last := p.refs.lines
	p.mu.Unlock()
	if goOn && last != nil {
		return last, nil
	}
	s := &snapshot{Page: p}
	err := s.addFrame(ctx, cdp.Params{}, 0)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refs.lines = s.lines
	return s.lines, err
}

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

type axValue struct {
	Value any `json:"value"`
}

func (v axValue) String() string {
	if words, isText := v.Value.(string); isText || v.Value == nil {
		return words
	}
	return fmt.Sprint(v.Value)
}

func (n *axNode) property(name string) string {
	for _, property := range n.Properties {
		if property.Name == name {
			return property.Value.String()
		}
	}
	return ""
}

// add leaves out text that only repeats what is said above it.
func (s *snapshot) add(ctx context.Context, byID map[string]*axNode, node *axNode, depth int, said string) {
	const deepest, longestText = 30, 1000
	role, name, value := node.Role.String(), strings.TrimSpace(node.Name.String()), node.Value.String()
	isPlain := role == "RootWebArea" ||
		slices.Contains(plainRoles, role) && name == "" && node.property("focusable") != "true"
	switch {
	case slices.Contains(skippedRoles, role), role == "StaticText" && strings.Contains(said, name):
		return
	case !isPlain && !node.Ignored:
		line := strings.Repeat(" ", min(depth, deepest)) + strings.Replace(role, "StaticText", "text", 1)
		if name != "" {
			line += fmt.Sprintf(" %q", reply.Clip(name, longestText))
		}
		if value != "" {
			line += fmt.Sprintf(" = %q", reply.Clip(value, longestText))
		}
		for _, state := range states {
			if is := node.property(state); is != "" && is != "false" {
				line += " " + strings.TrimSuffix(state+"="+is, "=true")
			}
		}
		if node.Element != 0 {
			line += " [" + s.refFor(element{node.Element, role}) + "]"
		}
		s.lines, depth, said = append(s.lines, line), depth+1, name+"\n"+value
		if role == "Iframe" {
			s.addInner(ctx, node.Element, depth)
		} else if node.property("editable") == "plaintext" {
			return
		}
	}
	for _, child := range node.Children {
		if inner, known := byID[child]; known {
			delete(byID, child)
			s.add(ctx, byID, inner, depth, said)
		}
	}
}

func (s *snapshot) addInner(ctx context.Context, owner int64, depth int) {
	described, err := s.Call(ctx, "DOM.describeNode", cdp.Params{"backendNodeId": owner})
	if !described.Get("node.contentDocument").Exists() || err != nil ||
		s.addFrame(ctx, cdp.Params{"frameId": described.Get("node.frameId").Str}, depth) != nil {
		s.lines[len(s.lines)-1] += " (from another site, and not shown)"
	}
}
