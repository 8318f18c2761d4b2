package docx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// anchors are the elements that something elsewhere in the file belongs to, with what to call them.
var anchors = map[string]string{
	"footnoteReference": "a footnote", "endnoteReference": "an endnote", "commentReference": "a comment",
	"commentRangeStart": "a comment", "footnoteRef": "a footnote", "endnoteRef": "an endnote",
	"annotationRef": "a comment", "sectPr": "the end of a section", "vMerge": "merged cells",
	"txbxContent": "a text box", "chart": "a chart", "relIds": "a diagram",
}

// remove deletes the paragraph or the row of the line at an index.
func (r *reviser) remove(index int) error {
	l, text := r.lines[index], r.texts[index]
	if strings.HasPrefix(text, markup.Rule(1)) && l.node == nil {
		return nil
	}
	if l.node == nil {
		return fmt.Errorf("%.60q stands for something other than text, and has to stay as it is", text)
	}
	if err := cmp.Or(checkChangeable(l.node), checkRemovable(l.node)); err != nil {
		return fmt.Errorf("%.60q cannot be removed: %w", text, err)
	}
	if r.isOn {
		r.rewrite.Change(l.part, r.trackRemoval(l.part, l.node)...)
	} else {
		r.rewrite.Change(l.part, l.node.Replace(r.remainsOf(l.part, l.node)))
	}
	return r.checkRowsRemain(l.node)
}

func checkRemovable(n *xmltree.Node) error {
	for name, what := range anchors {
		if n.Find(name) != nil {
			return fmt.Errorf("it holds %s; remove its other words, and leave the marks", what)
		}
	}
	open := 0
	for mark := range n.Below("fldChar") {
		open += map[string]int{"begin": 1, "end": -1}[mark.Attr("fldCharType")]
	}
	if open != 0 {
		return errors.New("a field, such as a table of contents, starts or ends in it")
	}
	return nil
}

// checkRowsRemain notes that a paragraph or a row goes, and refuses the last row of a table.
func (r *reviser) checkRowsRemain(n *xmltree.Node) error {
	r.removed[n] = true
	remains := func(row *xmltree.Node) bool { return !r.removed[row] }
	if n.Is("tr") && !r.isOn && !slices.ContainsFunc(slices.Collect(n.Inside("tbl").Below("tr")), remains) {
		return errors.New("a table has to keep one row, unless the change is tracked")
	}
	return nil
}

// remainsOf returns what stays of a removed paragraph or row: its bookmarks, to which other text may refer, and an
// empty paragraph where Word needs one, which is at the end of a header or a note, and between two tables.
func (r *reviser) remainsOf(part *office.Part, n *xmltree.Node) (xml string) {
	for _, name := range []string{"bookmarkStart", "bookmarkEnd"} {
		for bookmark := range n.Below(name) {
			xml += bookmark.In(part.XML)
		}
	}
	siblings := n.Parent.Children
	at := slices.Index(siblings, n)
	isBlock := func(n *xmltree.Node) bool { return (n.Is("p") || n.Is("tbl") || n.Is("sdt")) && !r.removed[n] }
	before := slices.DeleteFunc(slices.Clone(siblings[:at]), func(n *xmltree.Node) bool { return !isBlock(n) })
	next := slices.IndexFunc(siblings[at+1:], isBlock)
	followsNoParagraph := len(before) == 0 || !before[len(before)-1].Is("p")
	if n.Is("p") && followsNoParagraph && (next < 0 || (len(before) > 0 && siblings[at+1+next].Is("tbl"))) {
		return element(n.Prefix(), "p", xml)
	}
	return xml
}

// trackRemoval returns the splices that mark a paragraph or a row as deleted.
func (r *reviser) trackRemoval(part *office.Part, n *xmltree.Node) (splices []xmltree.Splice) {
	prefix := n.Prefix()
	for _, child := range n.Children {
		switch child.Name {
		case "pPr", "trPr", "tcPr", "del", "moveFrom":
		case "r":
			splices = append(splices, child.Replace(r.marked(prefix, "del", asDeleted(prefix, child.In(part.XML)))))
		default:
			splices = append(splices, r.trackRemoval(part, child)...)
		}
	}
	switch {
	case n.Is("p") && n.Child("pPr", "rPr", "del") == nil:
		old := n.Child("pPr")
		end := old.Child("rPr", "ins").In(part.XML) + r.marked(prefix, "del", "")
		end += childrenExcept(part, old.Child("rPr"), "ins")
		xml := childrenExcept(part, old, "rPr", "pPrChange") + element(prefix, "rPr", end)
		xml += old.Child("pPrChange").In(part.XML)
		splices = append(splices, withProperties(n, old, element(prefix, "pPr", xml)))
	case n.Is("tr") && n.Child("trPr", "del") == nil:
		old := n.Child("trPr")
		xml := childrenExcept(part, old, "trPrChange") + r.marked(prefix, "del", "")
		xml += old.Child("trPrChange").In(part.XML)
		splices = append(splices, withProperties(n, old, element(prefix, "trPr", xml)))
	}
	return splices
}

// asDeleted returns a run's XML with the names that its texts have inside a tracked deletion.
func asDeleted(prefix, run string) string {
	return strings.NewReplacer(
		"<"+prefix+"t>", "<"+prefix+"delText>",
		"<"+prefix+"t ", "<"+prefix+"delText ",
		"</"+prefix+"t>", "</"+prefix+"delText>",
		prefix+"instrText", prefix+"delInstrText",
	).Replace(run)
}

// withProperties returns the splice that gives a paragraph or a row new properties. The old ones may be nil.
func withProperties(n, old *xmltree.Node, xml string) xmltree.Splice {
	if old != nil {
		return old.Replace(xml)
	}
	if exceptions := n.Child("tblPrEx"); exceptions != nil {
		return exceptions.After(xml)
	}
	return n.Prepend(xml)
}
