package main

import (
	"archive/zip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// run runs a program in the bridge's folder, and returns what it prints.
func run(b *bridgetest.Bridge, argv ...string) string {
	b.T.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = b.Dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		b.T.Fatalf("%s: %v: %s", argv[0], err, &complaints)
	}
	return string(output)
}

func python(b *bridgetest.Bridge, arguments ...string) string {
	b.T.Helper()
	program := os.Getenv("DOCUMENTS_PYTHON")
	if program == "" {
		testkit.Unavailable(
			b.T,
			"python-docx and the like; set DOCUMENTS_PYTHON as use_document_libraries in .ci/tools does",
		)
	}
	return run(b, append([]string{program}, arguments...)...)
}

// startWithSamples starts a bridge in a folder with the documents that testdata/samples.py makes.
func startWithSamples(t *testing.T) *bridgetest.Bridge {
	t.Helper()
	b := start(t)
	script, err := filepath.Abs("testdata/samples.py")
	testkit.Check(t, err)
	python(b, script)
	return b
}

// text returns a document's first page without the numbers of its lines.
func text(b *bridgetest.Bridge, name string) string {
	b.T.Helper()
	var lines []string
	for line := range strings.Lines(b.OK("read_file", args{"path": b.Path(name), "as": "text"})) {
		_, own, _ := strings.Cut(line, "\t")
		lines = append(lines, own)
	}
	return strings.Join(lines, "")
}

// meanings has what the text of each sample must show, whatever format it is saved in.
var meanings = map[string][]string{
	"contract": {
		"# 1. Payment\n  1.1 The buyer pays within thirty days",
		"Is that long enough?",
		"1.2 The price is ~~$40~~ $35 a vial.[hidden:  Floor price $31.]\n    (a) Freight is included.\n    (b) Duty",
		"2.1 Each vial holds 10^6 cells in H_(2)O.",
		"{--one year--}{++two full years++}",
		"[x] Cold chain\n[ ] Insurance",
		"| Item | Quarter one | ← | ← | Total |",
		"| Vials | 11 |  | 13 | 24 |",
		"[picture: A blue swatch]",
		"draft",
	},
	"formats": {
		"row 1:\t-500\nrow 2:\t1,235 [=1234567]\n", "row 14:\t7 CR [=-7]", "C, hidden", "Dose 10^6\tTRUE [comment",
		"Checked twice", "row 2, hidden:\tWithdrawn offer", "~~Cancelled~~",
	},
	"budget": {
		"row 2:\tRent\t1,200.00\t1,440.00\t2026-03-01",
		"[text box: Prices exclude delivery]",
		"chart",
		"1,860.00",
	},
	"deck": {
		"--- slide 1 of 2 ---\n# Results\n- Yield rose to 10^6\n  - Mostly in spring\n[notes: Mention the drought]",
		"| Region | ← | Share |", "| Spring | 71.5 |",
	},
	"statement": {
		"[attachment: receipt.txt]",
		"| 03 Jan | Rent | 700.00 |  | 200.00 |\n| 09 Jan | Salary |  | 2,100.00 | 2,300.00 |",
		"[Surname: Example]",
		"[x] (resident)",
		"[comment: Query the rent]",
		"blank or scanned",
	},
	"message": {"From: Büro <", "Subject: Größe", "10^6 cells à la carte", "[attachment: Übersicht.pdf"},
}

func checkMeaning(b *bridgetest.Bridge, names ...string) {
	b.T.Helper()
	for _, name := range names {
		testkit.Contains(b.T, text(b, name), meanings[strings.TrimSuffix(name, filepath.Ext(name))]...)
	}
}

func TestWhatThePythonLibrariesMakeKeepsItsMeaning(t *testing.T) {
	b := startWithSamples(t)
	checkMeaning(b, "contract.docx", "formats.xlsx", "budget.xlsx", "deck.pptx", "statement.pdf", "message.eml")
	testkit.Contains(t, b.OK("read_file", args{"path": "message.eml", "as": "source"}), "Content-Type: multipart/mixed")
	testkit.Contains(t, b.OK("read_file", args{"path": "budget.xlsx", "range": "B2:C2", "cells": "formulas"}),
		"row 2:\t1200\t=B2*1.2")

	scan := b.Picture("read_file", args{"path": "statement.pdf", "pages": 2, "as": "image"})
	red, green, blue, _ := scan.At(scan.Bounds().Dx()/2, scan.Bounds().Dy()/2).RGBA()
	testkit.Equal(t, []uint32{red >> 8, green >> 8, blue >> 8}, []uint32{70, 130, 180})
	b.Fails("read_file", args{"path": "contract.docx", "as": "image"}, "not a PDF")
}

// changedParts returns the names of the parts whose stored bytes differ between two archives.
func changedParts(t *testing.T, before, after string) (names []string) {
	t.Helper()
	stored := map[string]string{}
	for _, content := range []string{before, after} {
		archive, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
		testkit.Check(t, err)
		for _, part := range archive.File {
			raw, err := part.OpenRaw()
			testkit.Check(t, err)
			data, err := io.ReadAll(raw)
			testkit.Check(t, err)
			if old, isKnown := stored[part.Name]; isKnown && old != string(data) {
				names = append(names, part.Name)
			}
			stored[part.Name] = string(data)
		}
	}
	return names
}

var contractEdits = []args{
	{"oldText": "within thirty days of each", "newText": "within sixty days of every"},
	{"oldText": "    (b) Duty is not.", "newText": "  1.3 Interest is <5% & simple."},
	{"oldText": "| Boxes |", "newText": "| Caps | 1 | 2 | 3 | 6 |\n| Boxes |"},
}

var budgetEdits = args{"B3": 450, "A5": "Gas", "B5": 10, "C5": "=B5*1.2", "D5": "2026-04-01"}

func TestEditsChangeOnlyWhatIsMeantAndCanBeUndone(t *testing.T) {
	b := startWithSamples(t)
	contract, budget := b.Read("contract.docx"), b.Read("budget.xlsx")
	testkit.Contains(t, b.OK("edit_file", args{"path": "contract.docx", "edits": contractEdits}), "+  1.3 Interest is")
	testkit.Equal(t, changedParts(t, contract, b.Read("contract.docx")), []string{"word/document.xml"})
	testkit.Equal(t, python(b, "-c", `import docx
document = docx.Document("contract.docx")
print([(run.text, run.bold) for run in document.paragraphs[1].runs if run.text])
print(document.paragraphs[4].text, [cell.text for cell in document.tables[0].rows[2].cells])`),
		"[('The buyer pays within ', None), ('sixty days', True), (' of every invoice.', None)]\n"+
			"Interest is <5% & simple. ['Caps', '1', '2', '3', '6']\n")
	b.OK("undo_change", nil)
	b.Holds("contract.docx", contract)
	testkit.Contains(t, b.OK("edit_file", args{"path": "contract.docx", "edits": contractEdits, "trackChanges": true}),
		"within {--thirty--}{++sixty++} days", "| {++Caps++} |")

	b.Fails("edit_cells", args{"path": "budget.xlsx", "cells": budgetEdits}, `["Costs" "Sum"]`)
	b.Fails("edit_file", args{"path": "budget.xlsx", "edits": contractEdits}, "edit_cells")
	testkit.Contains(t, b.OK("edit_cells", args{"path": "budget.xlsx", "sheet": "Costs", "cells": budgetEdits}),
		"Costs!B3: 300 → 450", "results removed, as they may depend on these: 2")
	testkit.Equal(t, changedParts(t, budget, b.Read("budget.xlsx")),
		[]string{"xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"})
	testkit.Equal(t, python(b, "-c", `import openpyxl
book = openpyxl.load_workbook("budget.xlsx", data_only=True)
costs = book["Costs"]
print([cell.value for cell in costs["C"]], book["Sum"]["A1"].value, costs["B5"].number_format, costs["D5"].value)`),
		"['Gross', 1440.0, None, 60.0, None] None #,##0.00 2026-04-01 00:00:00\n")
	b.OK("undo_change", nil)
	b.Holds("budget.xlsx", budget)
}

func writeReport(b *bridgetest.Bridge, name string) {
	b.T.Helper()
	markdown, err := os.ReadFile("testdata/report.md")
	testkit.Check(b.T, err)
	b.OK("write_file", args{"path": name, "content": string(markdown)})
}

func TestWrittenDocumentsAreReal(t *testing.T) {
	b := startWithSamples(t)
	writeReport(b, "report.docx")
	b.OK("write_file", args{"path": "list.xlsx", "content": "old"})
	b.OK("write_file", args{"path": "list.xlsx", "content": "007,1.50,=1+1,2026-01-02\n"})
	testkit.Equal(t, python(b, "-c", `import docx, openpyxl
document = docx.Document("report.docx")
print(document.paragraphs[0].style.name, document.tables[0].cell(1, 2).text)
print([(str(cell.value), cell.data_type) for cell in openpyxl.load_workbook("list.xlsx").active[1]])`),
		"Heading 1 a | b\n[('007', 's'), ('1.5', 'n'), ('=1+1', 's'), ('2026-01-02 00:00:00', 'd')]\n")

	before := b.Snapshot(".")
	b.Fails("write_file", args{"path": "contract.docx", "content": "text"}, "would lose its formatting", "edit_file")
	b.Fails("write_file", args{"path": "report.docx", "content": "more", "append": true}, "edit_file")
	b.Fails("write_file", args{"path": "slides.pptx", "content": "text"}, "would only be text")
	b.Matches(".", before)
}
