package odf

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A styleName names a style of a family, such as "paragraph". Lists and number formats are families here too.
type styleName struct{ family, name string }

// styles has a file's styles.
type styles struct {
	byName map[styleName]*xmltree.Node
	// outline numbers the headings.
	outline *xmltree.Node
	// effects has what each style that has been used does to a text.
	effects map[styleName]effect
}

// An effect turns some styles on, and others off.
type effect struct{ on, off markup.Style }

func newStyles() *styles { return &styles{byName: map[styleName]*xmltree.Node{}} }

// add takes in the styles in an element, in the place of any that have the same names.
func (s *styles) add(parent *xmltree.Node) {
	s.effects = map[styleName]effect{}
	for _, n := range parent.All() {
		switch {
		case n.Is("style"):
			s.byName[styleName{family: n.Attr("family"), name: n.Attr("name")}] = n
		case n.Is("outline-style"):
			s.outline = n
		case n.Is("list-style"):
			s.byName[styleName{family: "list", name: n.Attr("name")}] = n
		case strings.HasSuffix(n.Name, "-style"):
			s.byName[styleName{family: "number", name: n.Attr("name")}] = n
		}
	}
}

// property returns an attribute of a style or of its properties, from the style itself or those that it is based on.
func (s *styles) property(family, name, attribute string) string {
	const maxChain = 30 // A file may base a style on itself.
	for range maxChain {
		style := s.byName[styleName{family: family, name: name}]
		if style == nil {
			break
		}
		for _, n := range append([]*xmltree.Node{style}, style.Children...) {
			if value := n.Attr(attribute); value != "" {
				return value
			}
		}
		name = style.Attr("parent-style-name")
	}
	return ""
}

// apply returns a text's style after that of a family and a name.
func (s *styles) apply(around markup.Style, family, name string) markup.Style {
	key := styleName{family: family, name: name}
	e, isKnown := s.effects[key]
	if !isKnown {
		e = s.effectOf(family, name)
		s.effects[key] = e
	}
	return around&^e.off | e.on
}

func (s *styles) effectOf(family, name string) (e effect) {
	set := func(style markup.Style, value string, isOn bool) {
		if value != "" {
			e.on, e.off = e.on.With(style, isOn), e.off.With(style, !isOn)
		}
	}
	line := s.property(family, name, "text-line-through-style")
	set(markup.Struck, line, line != "none")
	display := s.property(family, name, "display")
	set(markup.Hidden, display, display == "none")
	position, _, _ := strings.Cut(s.property(family, name, "text-position"), " ")
	isLowered := position == "sub" || strings.HasPrefix(position, "-")
	set(markup.Lowered, position, isLowered)
	set(markup.Raised, position, !isLowered && strings.Trim(position, "0%") != "")
	if family == "text" {
		color := s.property(family, name, "background-color")
		set(markup.Highlighted, color, color != "transparent" && color != "#ffffff")
	}
	return e
}

// scales reports whether a cell's style shows its number in thousands or millions.
func (s *styles) scales(cellStyle string) bool {
	format := s.byName[styleName{family: "number", name: s.property("table-cell", cellStyle, "data-style-name")}]
	formats := []*xmltree.Node{format}
	for condition := range format.Each("map") {
		formats = append(formats, s.byName[styleName{family: "number", name: condition.Attr("apply-style-name")}])
	}
	for _, format := range formats {
		if factor := format.Child("number").Attr("display-factor"); factor != "" && factor != "1" {
			return true
		}
	}
	return false
}
