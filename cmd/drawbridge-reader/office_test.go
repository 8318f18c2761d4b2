package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// convert has LibreOffice save some files in another format, beside them or in a folder.
func convert(b *bridgetest.Bridge, format, folder string, names ...string) {
	b.T.Helper()
	office := testkit.HeavyProgram(b.T, "soffice", "LibreOffice")
	profile := "-env:UserInstallation=file://" + b.Home + "/office"
	run(b, append([]string{office, profile, "--headless", "--convert-to", format, "--outdir", folder}, names...)...)
}

// printed returns the text that LibreOffice prints for a file.
func printed(b *bridgetest.Bridge, name string) string {
	b.T.Helper()
	convert(b, "pdf", "printed", name)
	pdf := filepath.Join("printed", strings.TrimSuffix(name, filepath.Ext(name))+".pdf")
	return run(b, testkit.HeavyProgram(b.T, "pdftotext", "poppler-utils"), "-layout", pdf, "-")
}

var (
	word = regexp.MustCompile(`\pL+|\d+([.,:/]\d+)*`)
	// joiners are our marks that part what a page shows as one word.
	joiners = strings.NewReplacer("^", "", "--}{++", "", "~~two", "two")
)

func TestNoWordOrNumberThatLibreOfficeShowsIsMissing(t *testing.T) {
	testkit.HeavyProgram(t, "soffice", "LibreOffice")
	b := startWithSamples(t)
	convert(b, "odt", ".", "contract.docx")
	convert(b, "pdf", ".", "contract.docx")
	convert(b, "odp", ".", "deck.pptx")
	convert(b, "ods", ".", "formats.xlsx", "budget.xlsx")
	convert(b, "xls", ".", "formats.xlsx", "budget.xlsx")
	checkMeaning(b, "contract.odt", "deck.odp", "formats.ods", "budget.ods", "formats.xls", "budget.xls")
	testkit.Contains(t, text(b, "contract.pdf"), "~~$40~~ $35", "10^6 cells in H_(2)O", "| Boxes |  | 22 | 23 | 45 |")

	writeReport(b, "report.md")
	for _, name := range []string{"report.docx", "report.odt", "report.pptx", "report.html", "report.epub"} {
		run(
			b,
			testkit.HeavyProgram(t, "pandoc", "pandoc"),
			"-f",
			"gfm+footnotes",
			"-M",
			"title=Report",
			"report.md",
			"-o",
			name,
		)
	}
	for shown, saved := range map[string][]string{
		"contract.docx": {"contract.docx", "contract.odt", "contract.pdf"},
		"formats.xlsx":  {"formats.xlsx", "formats.xls", "formats.ods"},
		"deck.pptx":     {"deck.pptx", "deck.odp"},
		"report.docx":   {"report.docx", "report.odt", "report.pptx"},
		"report.html":   {"report.html", "report.epub"},
	} {
		wanted := word.FindAllString(printed(b, shown), -1)
		for _, name := range saved {
			ours := text(b, name)
			have := word.FindAllString(ours+" "+joiners.Replace(ours), -1)
			missing := slices.DeleteFunc(slices.Clone(wanted), func(w string) bool { return slices.Contains(have, w) })
			if len(missing) > 0 || len(wanted) < 10 {
				t.Errorf("of %d words, the text of %s lacks %q", len(wanted), name, missing)
			}
		}
	}
}

func TestLibreOfficeShowsJustTheIntendedChange(t *testing.T) {
	testkit.HeavyProgram(t, "soffice", "LibreOffice")
	b := startWithSamples(t)
	oneSpace := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	before := oneSpace(printed(b, "contract.docx"))
	b.OK("copy_file", args{"source": "contract.docx", "destination": "redline.docx"})
	b.OK("edit_file", args{"path": "contract.docx", "edits": contractEdits})
	testkit.Equal(t, oneSpace(printed(b, "contract.docx")), strings.NewReplacer(
		"thirty days of each", "sixty days of every", "(b) Duty is not.", "1.3 Interest is <5% & simple.",
		"Boxes", "Caps 1 2 3 6 Boxes").Replace(before))

	b.OK("edit_file", args{"path": "redline.docx", "edits": contractEdits, "trackChanges": true})
	convert(b, "odt", ".", "redline.docx")
	testkit.Contains(t, text(b, "redline.odt"), "{--thirty--}{++sixty++}", "by Claude, Reviewer")
	settled := func(how, name string) string { return run(b, "pandoc", "--track-changes="+how, "-t", "plain", name) }
	testkit.Contains(t, settled("accept", "redline.docx"), "sixty days of every", "Interest is", "Caps")
	testkit.Contains(t, settled("reject", "redline.docx"), "thirty days of each", "Duty is not")
	testkit.Omits(t, settled("reject", "redline.docx"), "sixty", "Interest", "Caps")

	b.OK("edit_cells", args{"path": "budget.xlsx", "sheet": "Costs", "cells": budgetEdits})
	testkit.Contains(t, oneSpace(printed(b, "budget.xlsx")), "Power 450.00 540.00", "Gas 10.00 12.00 2026-04-01",
		"2,040.00", "Net costs", "Prices exclude delivery")

	writeReport(b, "report.docx")
	testkit.Contains(
		t,
		oneSpace(printed(b, "report.docx")),
		"3. Rinse the flask 4. Fill it – to the mark",
		"5. Seal it",
		`<w:p> & "quotes"`,
		"Weir 1,204 a|b",
		"Counted under the microscope",
	)
	b.OK("write_file", args{"path": "list.xlsx", "content": "007,1.50,=1+1,2026-01-02\n"})
	testkit.Equal(t, oneSpace(printed(b, "list.xlsx")), "007 1.50 =1+1 2026-01-02")
}
