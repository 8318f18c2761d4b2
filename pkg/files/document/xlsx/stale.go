package xlsx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A location is a cell of one of the workbook's sheets.
type location struct {
	sheet *sheet
	grid.Place
}

// A dependent is a formula, and the cells that hold its result. An array formula has several.
type dependent struct {
	results []location
	isStale bool
}

// An areaReader is a formula that reads an area of some sheet.
type areaReader struct {
	area    grid.Area
	formula *dependent
}

// dependencies know which formulas read each cell. Where that cannot be told, a formula is taken to read every cell.
type dependencies struct {
	sheets map[string]*sheet
	// names has what each defined name stands for. A name has several meanings if sheets define it for themselves.
	names map[string][]string

	all, readAnything []*dependent
	readCell          map[location][]*dependent
	readArea          map[*sheet][]areaReader
}

// indirectFunctions read cells that their arguments do not name in full.
var indirectFunctions = []string{"INDIRECT", "OFFSET", "GETPIVOTDATA"}

// findDependencies goes through the formulas of all the sheets.
func findDependencies(workbook *xmltree.Node, sheets []*sheet) *dependencies {
	d := &dependencies{
		sheets:   map[string]*sheet{},
		names:    map[string][]string{},
		readCell: map[location][]*dependent{},
		readArea: map[*sheet][]areaReader{},
	}
	for name := range workbook.Child("definedNames").Each("definedName") {
		key := strings.ToUpper(name.Attr("name"))
		d.names[key] = append(d.names[key], name.Text)
	}
	for _, s := range sheets {
		d.sheets[strings.ToUpper(s.name)] = s
	}
	for _, s := range sheets {
		for place, cell := range s.cells {
			if cell.Child("f") == nil {
				continue
			}
			formula := &dependent{results: s.resultsOf(place)}
			d.all = append(d.all, formula)
			if text := s.shared.formulaOf(cell, place); text == "" || !d.addReads(formula, s, text, false) {
				d.readAnything = append(d.readAnything, formula)
			}
		}
	}
	return d
}

// addReads records what a formula's text, or that of a name in it, reads. It reports whether that is all.
func (d *dependencies) addReads(formula *dependent, home *sheet, text string, isName bool) (isKnown bool) {
	isKnown = true
	mapWords(strings.ToUpper(text), func(w word) string {
		sheetName, cells := grid.CutSheet(w.text)
		area, isArea := grid.ParseArea(cells)
		read := home
		if sheetName != "" {
			read = d.sheets[sheetName]
		}
		_, notNumber := strconv.ParseFloat(strings.TrimSuffix(w.text, "E"), 64)
		switch {
		case w.isFunction:
			isKnown = isKnown && !strings.Contains(w.text, ":") && !slices.Contains(indirectFunctions, w.text) &&
				d.names[w.text] == nil
		case notNumber == nil, w.text == "TRUE", w.text == "FALSE":
		case isArea && read != nil && (!isName || isFixed(cells)):
			d.addArea(formula, read, area)
		case d.names[w.text] != nil && !isName:
			for _, meaning := range d.names[w.text] {
				isKnown = d.addReads(formula, home, meaning, true) && isKnown
			}
		default:
			isKnown = false
		}
		return ""
	})
	// SUMIF adds up as many cells as it tests, even if it is given only the first of them.
	return isKnown && (!strings.Contains(strings.ToUpper(text), "IF(") || !hasShortSum(text))
}

// isFixed reports whether a reference reads the same cells from wherever it is used.
func isFixed(cells string) bool {
	for corner := range strings.SplitSeq(cells, ":") {
		place, _ := grid.ParsePlace(corner)
		if strings.Count(corner, "$") < min(place.Column, 1)+min(place.Row, 1) {
			return false
		}
	}
	return true
}

// hasShortSum reports whether a formula has a SUMIF or an AVERAGEIF, and areas of different heights or a single cell as
// a last argument.
func hasShortSum(formula string) bool {
	heights := map[int]bool{}
	hasSum, endsInCell := false, false
	mapWords(strings.ToUpper(formula), func(w word) string {
		_, cells := grid.CutSheet(w.text)
		hasSum = hasSum || w.text == "SUMIF" || w.text == "AVERAGEIF"
		if area, isArea := grid.ParseArea(cells); isArea && area.First != area.Last {
			heights[area.Last.Row-area.First.Row] = true
		} else if isArea {
			endsInCell = endsInCell || strings.Contains(strings.ToUpper(formula), w.text+")")
		}
		return ""
	})
	return hasSum && (len(heights) > 1 || endsInCell)
}

func (d *dependencies) addArea(formula *dependent, s *sheet, area grid.Area) {
	if area.First == area.Last {
		cell := location{sheet: s, Place: area.First}
		d.readCell[cell] = append(d.readCell[cell], formula)
		return
	}
	d.readArea[s] = append(d.readArea[s], areaReader{area: area, formula: formula})
}

// staleAfter returns the cells whose results no longer hold once some cells have changed. If following that takes too
// long, it returns the cells of every formula.
func (d *dependencies) staleAfter(changed []location) (stale []location) {
	const maxSteps = 200_000_000
	queue := slices.Clone(changed)
	spoil := func(formulas ...*dependent) {
		for _, formula := range formulas {
			if !formula.isStale {
				formula.isStale = true
				queue, stale = append(queue, formula.results...), append(stale, formula.results...)
			}
		}
	}
	spoil(d.readAnything...)
	for steps := 0; len(queue) > 0; queue = queue[1:] {
		cell := queue[0]
		if steps += len(d.readArea[cell.sheet]); steps > maxSteps {
			spoil(d.all...)
			break
		}
		spoil(d.readCell[cell]...)
		for _, reader := range d.readArea[cell.sheet] {
			if reader.area.Holds(cell.Place) {
				spoil(reader.formula)
			}
		}
	}
	return stale
}
