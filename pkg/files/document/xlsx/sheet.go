package xlsx

import (
	"fmt"
	"maps"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A sheet is a worksheet that is held whole, to be changed.
type sheet struct {
	*office.Part
	name   string
	rows   map[int]*xmltree.Node
	cells  map[grid.Place]*xmltree.Node
	shared sharedFormulas
	// arrays are the areas that one formula fills.
	arrays map[grid.Place]grid.Area
}

func loadSheet(name string, part *office.Part) *sheet {
	s := &sheet{
		Part:   part,
		name:   name,
		rows:   map[int]*xmltree.Node{},
		cells:  map[grid.Place]*xmltree.Node{},
		shared: sharedFormulas{},
		arrays: map[grid.Place]grid.Area{},
	}
	number := 0
	for row := range part.Root().Child("sheetData").Each("row") {
		number = row.Int("r", number+1)
		s.rows[number] = row
		for place, cell := range cellsOf(row, number) {
			s.cells[place] = cell
			s.shared.note(cell, place)
			if area, ok := grid.ParseArea(cell.Child("f").Attr("ref")); ok && cell.Child("f").Attr("t") != "shared" {
				s.arrays[place] = area
			}
		}
	}
	return s
}

// resultsOf returns the cells that hold the result of the formula at a place.
func (s *sheet) resultsOf(place grid.Place) (results []location) {
	area, isArray := s.arrays[place]
	if !isArray {
		return []location{{sheet: s, Place: place}}
	}
	for row := area.First.Row; row <= area.Last.Row && s.rows[row] != nil; row++ {
		for filled := range cellsOf(s.rows[row], row) {
			if area.Holds(filled) {
				results = append(results, location{sheet: s, Place: filled})
			}
		}
	}
	return results
}

// A fixedArea is where no cell can be changed, and why.
type fixedArea struct {
	grid.Area
	// except is the one cell of the area that can, if there is one.
	except grid.Place
	reason string
}

// fixedAreas returns where a change would damage the workbook, or would not show.
func (s *sheet) fixedAreas() (fixed []fixedArea) {
	add := func(area grid.Area, except grid.Place, reason string) {
		fixed = append(fixed, fixedArea{Area: area, except: except, reason: fmt.Sprintf(reason, area)})
	}
	for merged := range s.Root().Child("mergeCells").Each("mergeCell") {
		area, _ := grid.ParseArea(merged.Attr("ref"))
		add(area, area.First, "it is merged into %s, which shows only its first cell")
	}
	for _, area := range s.arrays {
		if area.First != area.Last {
			add(area, grid.Place{}, "one formula fills all of %s")
		}
	}
	for _, table := range s.Linked("table") {
		if area, ok := grid.ParseArea(table.Root().Attr("ref")); ok && table.Root().Int("headerRowCount", 1) > 0 {
			area.Last.Row = area.First.Row
			add(area, grid.Place{}, "%s is a table's heading, which formulas use by name")
		}
	}
	for _, pivot := range s.Linked("pivotTable") {
		area, _ := grid.ParseArea(pivot.Root().Child("location").Attr("ref"))
		add(area, grid.Place{}, "a pivot table fills %s")
	}
	return fixed
}

// styleFor returns the style of a cell. A new cell takes that of its row or its column or, as in Excel, the one that
// the two cells above it share.
func (s *sheet) styleFor(place grid.Place) int {
	if cell := s.cells[place]; cell != nil {
		return cell.Int("s", 0)
	}
	if row := s.rows[place.Row]; row.Flag("customFormat") {
		return row.Int("s", 0)
	}
	above := place
	for above.Row > 1 && s.rows[above.Row] == nil { // Several rows may be added at once.
		above.Row--
	}
	if s.cells[above] == nil {
		above.Row--
	}
	style := s.cells[above].Int("s", 0)
	if style != 0 && style == s.cells[grid.Place{Column: place.Column, Row: above.Row - 1}].Int("s", 0) {
		return style
	}
	for column := range s.Root().Child("cols").Each("col") {
		if place.Column >= column.Int("min", 0) && place.Column <= column.Int("max", 0) {
			return column.Int("style", 0)
		}
	}
	return 0
}

// put returns the splices that give cells new XML, and that add the cells and the rows which are missing.
func (s *sheet) put(cells map[grid.Place]string) (splices []xmltree.Splice) {
	added := map[int]map[int]string{}
	for place, xml := range cells {
		if old := s.cells[place]; old != nil {
			splices = append(splices, old.Replace(xml))
			continue
		}
		if added[place.Row] == nil {
			added[place.Row] = map[int]string{}
		}
		added[place.Row][place.Column] = xml
	}
	newRows := map[int]string{}
	for number, newCells := range added {
		row := s.rows[number]
		if row == nil {
			newRows[number] = fmt.Sprintf(`<%srow r="%d">%s</%[1]srow>`, s.Root().Prefix(), number, inOrder(newCells))
			continue
		}
		present := map[int]*xmltree.Node{}
		for place, cell := range cellsOf(row, number) {
			present[place.Column] = cell
		}
		splices = append(splices, insertAmong(row, present, newCells)...)
	}
	return append(splices, insertAmong(s.Root().Child("sheetData"), s.rows, newRows)...)
}

// insertAmong returns the splices that put new rows or cells among those that are present, by their numbers.
func insertAmong(parent *xmltree.Node, present map[int]*xmltree.Node, added map[int]string) (splices []xmltree.Splice) {
	if len(present) == 0 && len(added) > 0 {
		return []xmltree.Splice{parent.Prepend(inOrder(added))}
	}
	numbers := slices.Sorted(maps.Keys(present))
	for _, number := range slices.Sorted(maps.Keys(added)) {
		if at, _ := slices.BinarySearch(numbers, number); at > 0 {
			splices = append(splices, present[numbers[at-1]].After(added[number]))
		} else {
			splices = append(splices, present[numbers[0]].Before(added[number]))
		}
	}
	return splices
}

func inOrder(parts map[int]string) (xml string) {
	for _, number := range slices.Sorted(maps.Keys(parts)) {
		xml += parts[number]
	}
	return xml
}
