package xlsx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// maxCellText is the most characters that Excel takes in a cell.
const maxCellText = 32767

// An editor makes one change to a workbook.
type editor struct {
	*book
	rewrite *office.Rewrite
	loaded  []*sheet
	// changed has the new XML of each cell that is set, and report a line about it.
	changed map[location]string
	report  []string
}

// SetCells writes a copy of a workbook in which some cells have new values, and returns remarks on what changed. A cell
// is named as "B2", on the sheet that sheetName picks, or as "Costs!B2".
//
// It calculates nothing. Each result that may depend on a changed cell is removed, so that no program reads it as true,
// and a spreadsheet calculates it when the file is next opened.
func SetCells(w io.Writer, main *office.Part, sheetName string, values map[string]any) (remarks string, err error) {
	e := &editor{book: openBook(main), changed: map[location]string{}}
	defer e.stop()
	if e.rewrite, err = main.Archive.Rewrite(); err != nil {
		return "", err
	}
	for i, name := range e.names {
		e.loaded = append(e.loaded, loadSheet(name, main.Follow(e.sheets[i].Attr(":id"))))
	}
	if err := cmp.Or(main.Archive.Err(), e.setAll(sheetName, values)); err != nil {
		return "", err
	}
	stale := findDependencies(main.Root(), e.loaded).staleAfter(slices.Collect(maps.Keys(e.changed)))
	stale = slices.DeleteFunc(stale, func(cell location) bool { return e.changed[cell] != "" })
	for _, s := range e.loaded {
		e.rewriteSheet(s, stale)
	}
	e.askForCalculation()
	return e.remarks(len(stale)), e.rewrite.Save(w)
}

// setAll checks each value and its cell, and fills in changed and report.
func (e *editor) setAll(sheetName string, values map[string]any) error {
	fixed := map[*sheet][]fixedArea{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		cell, err := e.locate(sheetName, name)
		if err != nil {
			return err
		}
		if _, isKnown := fixed[cell.sheet]; !isKnown {
			fixed[cell.sheet] = cell.sheet.fixedAreas()
		}
		if err = e.checkChangeable(cell, fixed[cell.sheet]); err == nil {
			err = e.set(cell, values[name])
		}
		if err != nil {
			return fmt.Errorf("cannot take that in %s: %w", name, err)
		}
	}
	return nil
}

// locate returns the cell of a name. With several sheets, one must be named.
func (e *editor) locate(sheetName, name string) (location, error) {
	named, rest := grid.CutSheet(strings.TrimSpace(name))
	sheetName = cmp.Or(named, sheetName)
	if sheetName == "" && len(e.names) > 1 {
		return location{}, fmt.Errorf("has the sheets %.2000q; name one with sheet", e.names)
	}
	index, err := grid.FindSheet(e.names, sheetName)
	if err != nil {
		return location{}, err
	}
	area, ok := grid.ParseArea(rest)
	if !ok || area.First != area.Last || e.loaded[index].Root().Child("sheetData") == nil {
		return location{}, fmt.Errorf("has no cell %.40q; name each one by itself, as in B2", name)
	}
	return location{sheet: e.loaded[index], Place: area.First}, nil
}

func (e *editor) checkChangeable(cell location, fixed []fixedArea) error {
	for _, area := range fixed {
		if area.Holds(cell.Place) && cell.Place != area.except {
			return errors.New(area.reason)
		}
	}
	switch isProtected := cell.sheet.Root().Child("sheetProtection").Flag("sheet"); {
	case isProtected && !e.isUnlocked[cell.sheet.styleFor(cell.Place)]:
		return errors.New("it is locked, and the person has to lift the sheet's protection")
	case e.changed[cell] != "":
		return errors.New("it is named twice")
	}
	return nil
}

// set makes the XML of a cell that holds a value.
func (e *editor) set(cell location, value any) error {
	style := cell.sheet.styleFor(cell.Place)
	kind, content, err := e.contentFor(value, e.look(style).Format)
	if err != nil {
		return err
	}
	xml := fmt.Sprintf(`<c r="%s" s="%d"%s>%s</c>`, cell.Place, style, kind, content)
	parsed, err := xmltree.Parse(strings.NewReader(xml))
	if err != nil {
		return err
	}
	show := func(n *xmltree.Node) string {
		held := e.readCell(n, cell.Place, cell.sheet.shared, true)
		return cmp.Or(held.Show(wire.Formulas, e.from1904), "(empty)")
	}
	before, after := show(cell.sheet.cells[cell.Place]), show(parsed)
	line := fmt.Sprintf("%s!%s: %.100s → %.100s", cell.sheet.name, cell.Place, before, after)
	if _, err := strconv.ParseFloat(after, 64); err == nil && kind != "" {
		line += " (as text, which formulas do not add up)"
	}
	prefix := cell.sheet.Root().Prefix()
	e.changed[cell] = strings.NewReplacer("</", "</"+prefix, "<", "<"+prefix).Replace(xml)
	e.report = append(e.report, line)
	return nil
}

// contentFor returns the type attribute and the content of a cell that holds a value, and that has a number format.
func (e *editor) contentFor(value any, format *numfmt.Format) (kind, content string, err error) {
	switch value := value.(type) {
	case nil:
		return "", "", nil
	case bool:
		if value {
			return ` t="b"`, "<v>1</v>", nil
		}
		return ` t="b"`, "<v>0</v>", nil
	case float64:
		return "", "<v>" + strconv.FormatFloat(value, 'g', -1, 64) + "</v>", nil
	case string:
		if days, isDate := numfmt.Days(value, e.from1904); isDate && format.IsDate() {
			return e.contentFor(days, format)
		}
		return contentForText(value)
	}
	return "", "", errors.New("a cell takes a number, a text, a formula, true, false or null")
}

// contentForText is contentFor for a formula, or for a text. As in Excel, an apostrophe before "=" makes it a text.
func contentForText(text string) (kind, content string, err error) {
	switch {
	case text == "":
		return "", "", nil
	case utf8.RuneCountInString(text) > maxCellText:
		return "", "", fmt.Errorf("a cell holds up to %d characters", maxCellText)
	case text[0] == '=':
		formula, err := storedFormula(text[1:])
		if err != nil {
			return "", "", fmt.Errorf("as a formula, %w; for a text, put ' before the =", err)
		}
		return "", "<f>" + xmltree.Escape(formula) + "</f>", nil
	case strings.HasPrefix(text, "'="):
		text = text[1:]
	}
	return ` t="inlineStr"`, `<is><t xml:space="preserve">` + xmltree.Escape(escape(text)) + "</t></is>", nil
}

// rewriteSheet puts a sheet's changed cells in place, and removes the results that are stale.
func (e *editor) rewriteSheet(s *sheet, stale []location) {
	var splices []xmltree.Splice
	cells := map[grid.Place]string{}
	for cell, xml := range e.changed {
		if cell.sheet == s {
			cells[cell.Place] = xml
		}
	}
	for _, cell := range stale {
		if n := s.cells[cell.Place]; cell.sheet == s && n.Child("v") != nil {
			splices = append(splices, n.Retag(xmltree.WithoutAttr(n.Tag, "t", "vm")), n.Child("v").Replace(""))
		}
	}
	if len(cells) > 0 {
		splices = slices.Concat(splices, s.put(cells), s.unshareFormulas(cells), s.widen(cells))
	}
	if splices != nil {
		e.rewrite.Change(s.Part, splices...)
	}
}

// unshareFormulas spells a formula out in each cell that shared it with a cell which is being replaced.
func (s *sheet) unshareFormulas(replaced map[grid.Place]string) (splices []xmltree.Splice) {
	for place, cell := range s.cells {
		formula := cell.Child("f")
		first := s.shared[formula.Attr("si")].place
		if formula.Attr("t") == "shared" && replaced[place] == "" && replaced[first] != "" {
			text := xmltree.Escape(s.shared.formulaOf(cell, place))
			splices = append(splices, formula.Replace(fmt.Sprintf("<%sf>%s</%[1]sf>", formula.Prefix(), text)))
		}
	}
	return splices
}

// widen makes the sheet's record of its used area take in some cells, since programs read no further than that.
func (s *sheet) widen(cells map[grid.Place]string) []xmltree.Splice {
	dimension := s.Root().Child("dimension")
	used, ok := grid.ParseArea(dimension.Attr("ref"))
	wider := used
	for place := range cells {
		wider = wider.With(place)
	}
	if !ok || wider == used {
		return nil
	}
	return []xmltree.Splice{dimension.Retag(xmltree.WithAttr(dimension.Tag, "ref", wider.String()))}
}

// askForCalculation has Excel calculate the workbook when it is opened. It drops the order of calculation if a formula
// has been replaced, since Excel takes a list that names a cell with no formula for damage.
func (e *editor) askForCalculation() {
	root := e.Root()
	switch settings := root.Child("calcPr"); {
	case settings == nil:
		// This is the last of the elements that the schema puts before it.
		last := cmp.Or(root.Child("definedNames"), root.Child("externalReferences"), root.Child("functionGroups"),
			root.Child("sheets"))
		e.rewrite.Change(e.Part, last.After("<"+root.Prefix()+`calcPr fullCalcOnLoad="1"/>`))
	case !e.awaitsCalculation:
		e.rewrite.Change(e.Part, settings.Retag(xmltree.WithAttr(settings.Tag, "fullCalcOnLoad", "1")))
	}
	for cell := range e.changed {
		if cell.sheet.cells[cell.Place].Child("f") != nil && e.First("calcChain") != nil {
			e.rewrite.RemoveLinked(e.Part, "calcChain")
			return
		}
	}
}

// remarks returns the first lines of the report, and says what has yet to be calculated.
func (e *editor) remarks(stale int) string {
	const maxLines = 50
	lines := slices.Clone(e.report[:min(len(e.report), maxLines)])
	if len(e.report) > maxLines {
		lines = append(lines, fmt.Sprintf("[and %d more]", len(e.report)-maxLines))
	}
	if stale > 0 {
		const note = "[results removed, as they may depend on these: %d; a spreadsheet calculates them on opening]"
		lines = append(lines, fmt.Sprintf(note, stale))
	}
	if e.Root().Child("pivotCaches") != nil {
		lines = append(lines, "[pivot tables keep their old figures until the person refreshes them]")
	}
	return "\n" + strings.Join(lines, "\n")
}
