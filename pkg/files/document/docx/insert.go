package docx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// insert adds a paragraph or a row before the line at an index. It takes the look of the nearest one of its kind.
func (r *reviser) insert(index int, text string) error {
	neighbor, isAfter := r.neighborOf(index)
	if neighbor.node == nil {
		return errors.New("a line cannot be added there; add it after a paragraph")
	}
	anchor := neighbor.node
	if err := checkChangeable(anchor); err != nil {
		return err
	}
	var xml string
	if cells := splitRow(text); cells != nil {
		row, err := r.newRow(index, len(cells))
		if err != nil {
			return err
		}
		xml, anchor, isAfter = r.rowLike(neighbor.part, row.model, cells), row.anchor, row.isAfter
	} else {
		if table := anchor.Inside("tbl"); neighbor.isRow() {
			if isAfter && index < len(r.lines) && r.lines[index].node.Inside("tbl") == table {
				return errors.New("only a row, such as | a | b |, can go between the rows of a table")
			}
			anchor = table
		}
		model := r.modelFor(index, neighbor.part, text)
		own, _ := r.ownText(model, text)
		xml = r.paragraphLike(neighbor.part, model.node, anchor.Prefix(), own)
	}
	if isAfter {
		r.rewrite.Change(neighbor.part, anchor.After(xml))
	} else {
		r.rewrite.Change(neighbor.part, anchor.Before(xml))
	}
	return nil
}

// neighborOf returns the paragraph or row after which a new line at an index goes. If a section has none before the
// index, it returns the one before which the line goes, or the zero line.
func (r *reviser) neighborOf(index int) (neighbor line, isAfter bool) {
	for i := index - 1; i >= 0 && !r.lines[i].isMarker; i-- {
		if l := r.lines[i]; l.node != nil && l.node.Inside("txbxContent") == nil {
			return l, true
		}
	}
	if index < len(r.lines) {
		return r.lines[index], false
	}
	return line{}, false
}

// modelFor returns the paragraph of a part, nearest to an index, whose kind of prefix a text has. For a text with no
// such prefix it returns the nearest that has none. It returns the zero line if there is neither.
func (r *reviser) modelFor(index int, part *office.Part, text string) (plain line) {
	hasPrefix := r.hasKnownPrefix(text)
	for distance := range len(r.lines) + 1 {
		for _, i := range []int{index - 1 - distance, index + distance} {
			if i < 0 || i >= len(r.lines) {
				continue
			}
			l := r.lines[i]
			_, fits := r.ownText(l, text)
			if !fits || l.part != part || !l.node.Is("p") || checkChangeable(l.node) != nil {
				continue
			}
			if l.prefix.pattern != "" || !hasPrefix {
				return l
			}
			if plain.node == nil {
				plain = l
			}
		}
	}
	return plain
}

// paragraphLike returns a new paragraph that looks like a model, which may be nil.
func (r *reviser) paragraphLike(part *office.Part, model *xmltree.Node, prefix, text string) string {
	look := usualProperties(part, model)
	settings := childrenExcept(part, model.Child("pPr"), "rPr", "sectPr", "pPrChange", "pageBreakBefore")
	// The paragraph's end has properties of its own, which its number takes.
	end := r.marked(prefix, "ins", "") +
		childrenExcept(part, model.Child("pPr", "rPr"), "ins", "del", "moveFrom", "moveTo", "rPrChange")
	properties := element(prefix, "pPr", settings+element(prefix, "rPr", end))
	return element(prefix, "p", properties+r.newRun(prefix, look, text))
}

// usualProperties returns the properties that most of a paragraph's unmarked text has, or else those of its end.
func usualProperties(part *office.Part, paragraph *xmltree.Node) string {
	usual := withoutChildren(part, paragraph.Child("pPr", "rPr"), "ins", "del", "moveFrom", "moveTo", "rPrChange")
	lengths := map[string]int{}
	for text := range paragraph.Below("t") {
		if (look{}).with(runOf(text).Child("rPr")).style != 0 || text.Inside("hyperlink") != nil {
			continue
		}
		properties := propertiesOf(part, text)
		if lengths[properties] += len(text.Text); lengths[properties] > lengths[usual] {
			usual = properties
		}
	}
	return usual
}

// A rowPlace is where a new row goes, and the row whose look it takes.
type rowPlace struct {
	model, anchor *xmltree.Node
	isAfter       bool
}

// newRow returns the place for a row with so many cells before the line at an index.
func (r *reviser) newRow(index, cells int) (rowPlace, error) {
	var following *xmltree.Node
	if index < len(r.lines) && r.lines[index].isRow() {
		following = r.lines[index].node
	}
	place := rowPlace{model: following, anchor: following}
	if neighbor, isAfter := r.neighborOf(index); isAfter && neighbor.isRow() {
		place = rowPlace{model: neighbor.node, anchor: neighbor.node, isAfter: true}
		if isFirst := neighbor.node == neighbor.node.Inside("tbl").Find("tr"); isFirst && following != nil {
			place.model = following // The first row is likely a heading.
		}
	}
	own := slices.Collect(place.model.Below("tc"))
	switch {
	case place.model == nil:
		return place, errors.New("a row can only be added to a table that is there")
	case place.model.Find("vMerge") != nil, following.Find("vMerge") != nil,
		place.model.Find("gridSpan").Int("val", 1) > 1:
		return place, errors.New("a row cannot be added beside merged cells")
	case cells != len(own):
		return place, fmt.Errorf("the row needs %d cells", len(own))
	}
	return place, nil
}

// rowLike returns a new row that looks like a model.
func (r *reviser) rowLike(part *office.Part, model *xmltree.Node, texts []string) string {
	prefix := model.Prefix()
	settings := childrenExcept(part, model.Child("trPr"), "ins", "del", "trPrChange", "tblHeader")
	xml := element(prefix, "trPr", settings+r.marked(prefix, "ins", ""))
	for i, cell := range slices.Collect(model.Below("tc")) {
		properties := withoutChildren(part, cell.Child("tcPr"), "cellIns", "cellDel", "tcPrChange")
		xml += element(prefix, "tc", properties+r.paragraphLike(part, cell.Find("p"), prefix, texts[i]))
	}
	return element(prefix, "tr", xml)
}
