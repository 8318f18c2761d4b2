package notebook

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// The actions of an Edit.
const (
	Add     = "add"
	Replace = "replace"
	Remove  = "remove"
)

// Last stands for the last cell, in an Edit.
const Last = -1

// An Edit adds, replaces or removes one cell.
type Edit struct {
	Action string
	// Cell counts from 1, in the notebook as it is before all the edits. A new cell goes after it, or first if it is 0.
	Cell int
	// Type is Code for a new cell, and the old one's for a replaced cell, unless it is given.
	Type, Source string
}

// Edit returns the notebook's text after the edits. A cell that keeps its type also keeps its outputs.
func (n *Notebook) Edit(edits []Edit) (string, error) {
	s := n.style()
	changed, added := map[int]string{}, map[int][]string{}
	for _, e := range edits {
		if e.Cell == Last {
			e.Cell = len(n.cells)
		}
		_, isChanged := changed[e.Cell]
		switch {
		case e.Cell > len(n.cells) || e.Cell < 0 || (e.Cell == 0 && e.Action != Add):
			return "", fmt.Errorf("there is no cell %d; the notebook has %d, counted from 1", e.Cell, len(n.cells))
		case e.Action == Add:
			added[e.Cell] = append(added[e.Cell], s.newCell(e, n.newID(), "{}"))
		case isChanged:
			return "", fmt.Errorf("cell %d is changed twice; numbers are those from before the call", e.Cell)
		case e.Action == Remove:
			changed[e.Cell] = ""
		default:
			changed[e.Cell] = s.replaced(n.cells[e.Cell-1], e)
		}
	}
	return n.withCells(s, changed, added), nil
}

// withCells returns the text with some cells changed, or removed where that is "", and others added after them.
func (n *Notebook) withCells(s style, changed map[int]string, added map[int][]string) string {
	start, end := n.list.Index, n.list.Index+len(n.list.Raw)
	opening, closing := "["+s.lineAt(cellDepth), s.lineAt(cellDepth-1)+"]"
	if n.cells != nil {
		last := n.cells[len(n.cells)-1]
		opening, closing = n.text[start:n.cells[0].Index], n.text[last.Index+len(last.Raw):end]
	}
	var list strings.Builder
	write := func(before, cell string) {
		if list.Len() == 0 {
			before = opening
		}
		list.WriteString(before)
		list.WriteString(cell)
	}
	for number := range len(n.cells) + 1 {
		before := "," + s.lineAt(cellDepth)
		if cell, isChanged := changed[number]; number > 0 && (cell != "" || !isChanged) {
			own, gap := n.cells[number-1], before
			if number > 1 {
				gap = n.text[n.cells[number-2].Index+len(n.cells[number-2].Raw) : own.Index]
			}
			write(gap, cmp.Or(cell, own.Raw))
		}
		for _, cell := range added[number] {
			write(before, cell)
		}
	}
	if list.Len() == 0 {
		closing = "[]"
	}
	return n.text[:start] + list.String() + closing + n.text[end:]
}

// newID returns the JSON of an id for a cell, or "" if the notebook's version forbids one.
func (n *Notebook) newID() string {
	const firstWithIDs, length = 5, 12
	if n.root.Get("nbformat_minor").Int() < firstWithIDs {
		return ""
	}
	return quoted(strings.ToLower(rand.Text()[:length]))
}

// cellDepth is how many indents a cell has.
const cellDepth = 2

// A style is how a notebook's JSON is laid out. Both fields are empty if it is all on one line.
type style struct{ newline, indent string }

func (n *Notebook) style() style {
	members := n.root.Raw[len("{"):]
	space := members[:strings.IndexByte(members, '"')]
	at := strings.LastIndexByte(space, '\n')
	switch {
	case at < 0:
		return style{}
	case strings.Contains(space, "\r"):
		return style{newline: "\r\n", indent: space[at+1:]}
	}
	return style{newline: "\n", indent: space[at+1:]}
}

// lineAt returns what starts a new line at a depth.
func (s style) lineAt(depth int) string { return s.newline + strings.Repeat(s.indent, depth) }

// block returns items between two brackets that stand at a depth.
func (s style) block(opening string, items []string, closing string, depth int) string {
	if items == nil {
		return opening + closing
	}
	return opening + s.lineAt(depth+1) + strings.Join(items, ","+s.lineAt(depth+1)) + s.lineAt(depth) + closing
}

// source returns the JSON of a cell's text in the form of its old JSON. A line that was there keeps its escapes.
func (s style) source(text string, old gjson.Result) string {
	if old.Type == gjson.String {
		return quoted(text)
	}
	spellings := map[string]string{}
	for _, line := range old.Array() {
		spellings[line.Str] = line.Raw
	}
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, cmp.Or(spellings[line], quoted(line)))
	}
	return s.block("[", lines, "]", cellDepth+1)
}

// newCell returns the JSON of a cell that has not been run, with its keys in Jupyter's order.
func (s style) newCell(e Edit, id, metadata string) string {
	kind := cmp.Or(e.Type, Code)
	members := []string{`"cell_type": ` + quoted(kind)}
	if kind == Code {
		members = append(members, `"execution_count": null`)
	}
	if id != "" {
		members = append(members, `"id": `+id)
	}
	members = append(members, `"metadata": `+metadata)
	if kind == Code {
		members = append(members, `"outputs": []`)
	}
	return s.block("{", append(members, `"source": `+s.source(e.Source, gjson.Result{})), "}", cellDepth)
}

// replaced returns the JSON of a cell with an edit's source and type.
func (s style) replaced(cell gjson.Result, e Edit) string {
	if e.Type != "" && e.Type != cell.Get("cell_type").Str {
		return s.newCell(e, cell.Get("id").Raw, cmp.Or(cell.Get("metadata").Raw, "{}"))
	}
	old := member(cell, "source")
	if joined(old) == e.Source {
		return cell.Raw
	}
	at := old.Index - cell.Index
	return cell.Raw[:at] + s.source(e.Source, old) + cell.Raw[at+len(old.Raw):]
}

func quoted(text string) string {
	encoded, _ := jsontext.AppendQuote(nil, text) // It only reports that it has replaced invalid UTF-8.
	return string(encoded)
}
