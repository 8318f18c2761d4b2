package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// xlsx gives each row that has a value: its number, then its cells as Excel shows them, with tabs between.
func (r request) xlsx() error {
	// With the two limits equal, nothing is unpacked into the shared temporary folder.
	book, err := excelize.OpenReader(
		r.file,
		excelize.Options{UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked, ShortDatePattern: "yyyy-mm-dd"},
	)
	if err != nil {
		return damaged(err)
	}
	names := book.GetSheetList()
	wanted := slices.IndexFunc(
		names,
		func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(r.sheet)) },
	)
	if number, err := strconv.Atoi(r.sheet); wanted < 0 && err == nil && number <= len(names) {
		wanted = number - 1
	}
	if wanted < 0 && r.sheet != "" {
		return fmt.Errorf("has no sheet %.80q; it has %.2000q", r.sheet, names)
	}
	if len(names) > 1 {
		r.out.line(fmt.Sprintf("sheets: %q", names))
	}
	for i, name := range names {
		if r.sheet == "" || i == wanted {
			note := ""
			if visible, _ := book.GetSheetVisible(name); !visible {
				note = ", hidden"
			}
			r.out.line(fmt.Sprintf("--- sheet %q%s ---", name, note))
			if err := r.rows(book, name); err != nil {
				return damaged(err)
			}
		}
	}
	return nil
}

var oneCell = strings.NewReplacer("\t", " ", "\r\n", `\n`, "\n", `\n`, "\r", `\n`)

func (r request) rows(book *excelize.File, sheet string) error {
	const mostLookups, largestLookedUp = 5000, 1 << 20
	rows, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	for number, lookups := 1, 0; rows.Next() && !r.out.isFull(); number++ {
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		for i, cell := range cells {
			// A program that writes a formula need not store its value.
			if cell == "" && lookups < mostLookups && r.file.Size() < largestLookedUp {
				name, _ := excelize.CoordinatesToCellName(i+1, number)
				if formula, _ := book.GetCellFormula(sheet, name); formula != "" {
					cell = "=" + strings.TrimPrefix(formula, "=")
				}
				lookups++
			}
			cells[i] = oneCell.Replace(cell)
		}
		if line := strings.TrimRight(strings.Join(cells, "\t"), "\t"); line != "" {
			r.out.line(fmt.Sprintf("row %d:\t%s", number, line))
		}
	}
	return rows.Error()
}
