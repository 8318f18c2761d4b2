package docx

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A look is the formatting of a text that bears on its meaning.
type look struct {
	style markup.Style
	font  string
}

// with returns the look after the properties of a run or a style.
func (l look) with(properties *xmltree.Node) look {
	for _, n := range properties.All() {
		switch n.Name {
		case "strike":
			l.style = l.style.With(markup.Struck, n.IsOn())
		case "dstrike":
			l.style = l.style.With(markup.Struck, n.IsOn() || properties.Child("strike").IsOn())
		case "vanish":
			l.style = l.style.With(markup.Hidden, n.IsOn())
		case "highlight":
			l.style = l.style.With(markup.Highlighted, n.Attr("val") != "none" && n.Attr("val") != "white")
		case "vertAlign":
			l.style = l.style.With(markup.Raised, n.Attr("val") == "superscript").
				With(markup.Lowered, n.Attr("val") == "subscript")
		case "position": // It is in half points. A small shift only lines a text up with a picture.
			const leastShift = 6
			if shift := n.Int("val", 0); properties.Child("vertAlign") == nil {
				l.style = l.style.With(markup.Raised, shift >= leastShift).With(markup.Lowered, shift <= -leastShift)
			}
		case "rFonts":
			l.font = cmp.Or(n.Attr("ascii"), l.font)
		}
	}
	return l
}

// styles has each of a document's styles by its id, followed by the styles that it is based on.
type styles struct {
	chains map[string][]*xmltree.Node
}

func readStyles(root *xmltree.Node) *styles {
	const maxChain = 30 // A file may base a style on itself.
	byID := map[string]*xmltree.Node{}
	for style := range root.Each("style") {
		byID[style.Attr("styleId")] = style
	}
	delete(byID, "")
	s := &styles{chains: map[string][]*xmltree.Node{}}
	for id, style := range byID {
		for ; style != nil && len(s.chains[id]) < maxChain; style = byID[style.Child("basedOn").Attr("val")] {
			s.chains[id] = append(s.chains[id], style)
		}
	}
	return s
}

// look returns a look after the style of an id.
func (s *styles) look(l look, id string) look {
	for i := len(s.chains[id]) - 1; i >= 0; i-- {
		l = l.with(s.chains[id][i].Child("rPr"))
	}
	return l
}

// setting returns a setting of a paragraph, from its own properties or else from its style.
func (s *styles) setting(properties *xmltree.Node, path ...string) *xmltree.Node {
	found := properties.Child(path...)
	for _, style := range s.chains[properties.Child("pStyle").Attr("val")] {
		found = cmp.Or(found, style.Child("pPr").Child(path...))
	}
	return found
}

// headingLevel returns the level of a paragraph that is a title or a heading, from 1, or else 0. A style's name is
// English in every language, though its id is not.
func (s *styles) headingLevel(properties *xmltree.Node) int {
	name := properties.Child("pStyle").Attr("val")
	if chain := s.chains[name]; chain != nil {
		name = chain[0].Child("name").Attr("val")
	}
	name = strings.ToLower(name)
	if name == "title" {
		return 1
	}
	if number, isHeading := strings.CutPrefix(name, "heading"); isHeading {
		if level, err := strconv.Atoi(strings.TrimSpace(number)); err == nil {
			return level
		}
	}
	return s.setting(properties, "outlineLvl").Int("val", -1) + 1
}
