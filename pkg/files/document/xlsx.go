package document

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Looking up a cell's formula loads its whole sheet, so it is done only in a small file, and so often in each sheet.
const (
	maxFormulaLookups  = 5000
	maxSizeForFormulas = 1 << 20
)

// cellEscaper keeps a cell's text on one line and in one column.
var cellEscaper = strings.NewReplacer("\t", " ", "\r\n", `\n`, "\n", `\n`, "\r", `\n`)

// writeWorkbook writes the sheet that choice names or, if choice is empty, every sheet, each after its name.
func writeWorkbook(out *output, file *io.SectionReader, choice string) error {
	book, err := excelize.OpenReader(file, excelize.Options{
		// With the two limits equal, nothing is unpacked into the shared temporary folder.
		UnzipSizeLimit:    maxUnpacked,
		UnzipXMLSizeLimit: maxUnpacked,
		ShortDatePattern:  "yyyy-mm-dd",
	})
	if err != nil {
		return damaged(err)
	}
	names := book.GetSheetList()
	picked, err := pickSheets(names, choice)
	if err != nil {
		return err
	}
	if len(names) > 1 {
		out.writeLine(fmt.Sprintf("sheets: %q", names))
	}
	formulaLookups := 0
	if file.Size() < maxSizeForFormulas {
		formulaLookups = maxFormulaLookups
	}
	for _, name := range picked {
		note := ""
		if visible, _ := book.GetSheetVisible(name); !visible {
			note = ", hidden"
		}
		out.writeLine(fmt.Sprintf("--- sheet %q%s ---", name, note))
		if err := writeRows(out, book, name, formulaLookups); err != nil {
			return damaged(err)
		}
	}
	return nil
}

// pickSheets returns the sheet that choice names, in any letter case or else by its number from 1. An empty choice
// picks every sheet.
func pickSheets(names []string, choice string) ([]string, error) {
	if choice == "" {
		return names, nil
	}
	isChosen := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(choice)) }
	if i := slices.IndexFunc(names, isChosen); i >= 0 {
		return names[i : i+1], nil
	}
	if number, err := strconv.Atoi(choice); err == nil && number >= 1 && number <= len(names) {
		return names[number-1 : number], nil
	}
	return nil, fmt.Errorf("has no sheet %.80q; it has %.2000q", choice, names)
}

// writeRows writes each row that has a value: its number, then its cells as Excel shows them, with tabs between.
// A program that writes a formula need not store its value, so up to formulaLookups empty cells show their formula.
func writeRows(out *output, book *excelize.File, sheet string, formulaLookups int) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	for number := 1; rows.Next() && !out.isFull(); number++ {
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		for i, cell := range cells {
			if cell == "" && formulaLookups > 0 {
				cell = formulaAt(book, sheet, i+1, number)
				formulaLookups--
			}
			cells[i] = cellEscaper.Replace(cell)
		}
		if line := strings.TrimRight(strings.Join(cells, "\t"), "\t"); line != "" {
			out.writeLine(fmt.Sprintf("row %d:\t%s", number, line))
		}
	}
	return rows.Error()
}

// formulaAt returns a cell's formula with a leading "=", or "" if it has none. Columns and rows count from 1.
func formulaAt(book *excelize.File, sheet string, column, row int) string {
	cell, _ := excelize.CoordinatesToCellName(column, row)
	formula, _ := book.GetCellFormula(sheet, cell)
	if formula == "" {
		return ""
	}
	return "=" + strings.TrimPrefix(formula, "=")
}
