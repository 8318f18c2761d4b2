package docx

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// author is who Word says has made a tracked change.
const author = "Claude"

// A tracker writes the elements that mark tracked changes.
type tracker struct {
	isOn   bool
	date   string
	lastID int
}

// avoidIDsIn makes the ids of new changes higher than those below an element.
func (t *tracker) avoidIDsIn(n *xmltree.Node) {
	for _, child := range n.All() {
		if slices.Contains([]string{"ins", "del", "moveFrom", "moveTo", "bookmarkStart", "commentRangeStart",
			"rPrChange", "pPrChange", "moveFromRangeStart", "moveToRangeStart"}, child.Name) {
			t.lastID = max(t.lastID, child.Int("id", 0))
		}
		t.avoidIDsIn(child)
	}
}

func (t *tracker) newID() string {
	t.lastID++
	return strconv.Itoa(t.lastID)
}

// marked returns XML inside an element named ins or del. Unless changes are tracked, it returns only the XML.
func (t *tracker) marked(prefix, name, xml string) string {
	if !t.isOn {
		return xml
	}
	return fmt.Sprintf(`<%[1]s%[2]s %[1]sid="%[3]s" %[1]sauthor="%[4]s" %[1]sdate="%[5]s">%[6]s</%[1]s%[2]s>`,
		prefix, name, t.newID(), author, t.date, xml)
}

// inPlaceOf marks the XML of a run that takes the place of an old one. Insertions do not nest, so an earlier one
// around the old run is ended before the new, and begun again after it.
func (t *tracker) inPlaceOf(old *xmltree.Node, of fate, xml string) string {
	switch around := old.Parent; {
	case of == kept:
		return xml
	case of == deleted:
		return t.marked(old.Prefix(), "del", xml)
	case around.Is("ins") || around.Is("moveTo"):
		return "</" + around.Prefix() + around.Name + ">" + t.marked(old.Prefix(), "ins", xml) +
			xmltree.WithAttr(around.Tag, "id", t.newID())
	}
	return t.marked(old.Prefix(), "ins", xml)
}

// newRun returns a run with a new text, or "" for no text.
func (t *tracker) newRun(prefix, properties, text string) string {
	if text == "" {
		return ""
	}
	return t.marked(prefix, "ins", element(prefix, "r", properties+runContent(prefix, text)))
}

func element(prefix, name, xml string) string {
	return "<" + prefix + name + ">" + xml + "</" + prefix + name + ">"
}

// childrenExcept returns the XML of an element's children, without those of some names.
func childrenExcept(part *office.Part, n *xmltree.Node, names ...string) (xml string) {
	for _, child := range n.All() {
		if !slices.Contains(names, child.Name) {
			xml += child.In(part.XML)
		}
	}
	return xml
}

// withoutChildren returns an element's XML without the children of some names, or "" for nil.
func withoutChildren(part *office.Part, n *xmltree.Node, names ...string) string {
	if !slices.ContainsFunc(names, func(name string) bool { return n.Child(name) != nil }) {
		return n.In(part.XML)
	}
	return n.Around(childrenExcept(part, n, names...))
}
