package page

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/text"
)

// refs name the elements of one document. No two pages or documents share a name, so an old one can reach nothing else.
type refs struct {
	byNode map[int64]string
	nodes  map[string]element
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
		p.refs = refs{map[int64]string{}, map[string]element{}}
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
	plainRoles   = []string{"none", "generic", "RootWebArea", "LabelText", "paragraph", "listitem", "group", "strong", "emphasis", "MenuListPopup", "rowgroup", "Section"}
	skippedRoles = []string{"InlineTextBox", "LineBreak", "ListMarker"}
	states       = []string{"checked", "selected", "expanded", "pressed", "disabled", "required", "invalid", "focused", "readonly", "level"}
)

type snapshot struct {
	*Page
	lines []string
}

// Snapshot gives the accessibility tree, a line for each element or text, with a reference for each.
func (p *Page) Snapshot(ctx context.Context) ([]string, error) {
	s := &snapshot{Page: p}
	err := s.addFrame(ctx, cdp.Params{}, 0)
	return s.lines, err
}

func (s *snapshot) addFrame(ctx context.Context, frame cdp.Params, depth int) error {
	tree, err := s.Call(ctx, "Accessibility.getFullAXTree", frame)
	all := tree.Get("nodes").Array()
	if err != nil || len(all) == 0 {
		return err
	}
	byID := make(map[string]gjson.Result, len(all))
	for _, node := range all {
		byID[node.Get("nodeId").Str] = node
	}
	s.add(ctx, byID, all[0], depth, "")
	return nil
}

// add leaves out text that only repeats what is said above it.
func (s *snapshot) add(ctx context.Context, byID map[string]gjson.Result, node gjson.Result, depth int, said string) {
	const deepest, longestText = 30, 1000
	role, name, value := node.Get("role.value").Str, strings.TrimSpace(node.Get("name.value").Str), node.Get("value.value").String()
	properties := map[string]string{}
	for _, property := range node.Get("properties").Array() {
		properties[property.Get("name").Str] = property.Get("value.value").String()
	}
	isPlain := role == "RootWebArea" || slices.Contains(plainRoles, role) && name == "" && properties["focusable"] != "true"
	switch {
	case slices.Contains(skippedRoles, role), role == "StaticText" && strings.Contains(said, name):
		return
	case !isPlain && !node.Get("ignored").Bool():
		line := strings.Repeat(" ", min(depth, deepest)) + strings.Replace(role, "StaticText", "text", 1)
		if name != "" {
			line += fmt.Sprintf(" %q", text.Clip(name, longestText))
		}
		if value != "" {
			line += fmt.Sprintf(" = %q", text.Clip(value, longestText))
		}
		for _, state := range states {
			if is := properties[state]; is != "" && is != "false" {
				line += " " + strings.TrimSuffix(state+"="+is, "=true")
			}
		}
		if id := node.Get("backendDOMNodeId").Int(); id != 0 {
			line += " [" + s.refFor(element{id, role}) + "]"
		}
		s.lines, depth, said = append(s.lines, line), depth+1, name+"\n"+value
		if role == "Iframe" {
			s.addInner(ctx, node.Get("backendDOMNodeId").Int(), depth)
		} else if properties["editable"] == "plaintext" {
			return
		}
	}
	for _, child := range node.Get("childIds").Array() {
		if inner, known := byID[child.Str]; known {
			delete(byID, child.Str)
			s.add(ctx, byID, inner, depth, said)
		}
	}
}

func (s *snapshot) addInner(ctx context.Context, owner int64, depth int) {
	described, err := s.Call(ctx, "DOM.describeNode", cdp.Params{"backendNodeId": owner})
	if !described.Get("node.contentDocument").Exists() || err != nil || s.addFrame(ctx, cdp.Params{"frameId": described.Get("node.frameId").Str}, depth) != nil {
		s.lines[len(s.lines)-1] += " (from another site, and not shown)"
	}
}
