package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

var built string

func TestMain(m *testing.M) {
	var err error
	built, err = testkit.Build("filesystem-bridge", "search-bridge", "drawbridge-reader")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(built)
	m.Run()
}

type args = bridgetest.Args

func start(t *testing.T) *bridgetest.Bridge {
	t.Helper()
	return startAlso(testkit.NewWorld(t), "filesystem")
}

// engines holds the compiled PDF engine, once a test has needed it, so that the others do not wait for one.
func engines() string { return filepath.Join(built, "engines") }

// startAlso starts a bridge of a name in a world.
func startAlso(w *testkit.World, name string, env ...string) *bridgetest.Bridge {
	w.T.Helper()
	cache := filepath.Join(w.State(), "cache")
	_ = os.CopyFS(cache, os.DirFS(engines())) // There may be none yet, or the world has it.
	w.T.Cleanup(func() {
		compiled, _ := filepath.Glob(filepath.Join(cache, "pdf-engine-*"))
		for _, folder := range compiled {
			_ = os.CopyFS(filepath.Join(engines(), filepath.Base(folder)), os.DirFS(folder))
		}
	})
	cmd := exec.Command(filepath.Join(built, name+"-bridge"), w.Dir)
	cmd.Env = append(append(w.Env(), "READ_ONLY=false"), env...)
	return bridgetest.Connect(w, cmd, "")
}

// pdfOf gives a page for each text. One with none has a drawing, as a scan would.
func pdfOf(trailer string, texts ...string) string {
	objects, kids := []string{
		"<</Type/Catalog/Pages 2 0 R>>",
		"",
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
	}, ""
	for _, text := range texts {
		content := "BT /F 12 Tf 72 700 Td (" + text + ") Tj ET"
		if text == "" {
			content = "0 0 99 99 re f"
		}
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(
			objects,
			fmt.Sprintf(
				"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>",
				len(objects)+2,
			),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content),
		)
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(texts), kids)
	file, table := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf(
		"%s%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n",
		file,
		table,
		len(objects)+1,
		trailer,
		len(file),
	)
}

func TestPDFsAreReadByPage(t *testing.T) {
	b := start(t)
	b.Write("report.pdf", pdfOf("", `Caf\351 opens`, "", "The end"))
	testkit.Contains(
		t,
		b.OK("read_file", args{"path": "report.pdf"}),
		"1\t--- page 1 of 3 ---\n2\tCafé opens\n",
		"blank or scanned",
		"6\tThe end",
	)
	for _, pages := range []any{3, "3-", " 2 - 9"} {
		page := b.OK("read_file", args{"path": "report.pdf", "pages": pages})
		testkit.Contains(t, page, "The end")
		testkit.Omits(t, page, "opens")
	}
	testkit.Contains(t, b.OK("read_multiple_files", args{"paths": []string{"report.pdf"}}), "The end")
	b.Fails("read_file", args{"path": "report.pdf", "pages": "4"}, "pages 1 to 3")
	b.Fails("read_file", args{"path": "report.pdf", "sheet": "A"}, "no sheets")
	b.Write("report.pdf", pdfOf("", `Caf\351 shuts`, "", "The end"))
	testkit.Contains(t, b.OK("read_file", args{"path": "report.pdf"}), "Café shuts")

	key := "<" + strings.Repeat("ab", 32) + ">"
	for problem, content := range map[string]string{
		"scanned": pdfOf("", "", ""), "damaged": pdfOf("", "cut")[:60],
		"encrypted": pdfOf("/ID["+key+key+"]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+key+"/U"+key+">>", "secret"),
	} {
		b.Fails("read_file", args{"path": b.Write("bad.pdf", content)}, "bad.pdf", problem)
	}
}

func zipOf(t *testing.T, parts map[string]string) string {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range parts {
		part, err := archive.Create(name)
		testkit.Check(t, err)
		fmt.Fprint(part, content)
	}
	testkit.Check(t, archive.Close())
	return file.String()
}

func TestAFileIsReadByWhatItIs(t *testing.T) {
	b := start(t)
	const body = "<w:document><w:body><w:p><w:r><w:t>Terms</w:t></w:r></w:p></w:body></w:document>"
	letter := zipOf(t, map[string]string{"word/document.xml": body})
	for _, name := range []string{"Letter.DOCX", "letter.pdf", "download"} {
		testkit.Equal(t, b.OK("read_file", args{"path": b.Write(name, letter)}), "1\tTerms")
	}
	b.Fails("read_file", args{"path": b.Write("cut.docx", letter[:len(letter)-30])}, "cut.docx", "damaged")
	testkit.Contains(
		t,
		b.OK("read_file", args{"path": b.Write("a.zip", zipOf(t, map[string]string{"a": "b"}))}),
		"\ta\t1\t",
	)
	b.Fails("read_file", args{"path": b.Write("a.txt", "text"), "pages": "1"}, "no pages")
	page := b.Write("page.html", "<h1>Hello</h1>")
	testkit.Equal(t, b.OK("read_file", args{"path": page}), "1\t<h1>Hello</h1>")
	testkit.Equal(t, b.OK("read_file", args{"path": page, "as": "text"}), "1\t# Hello")

	testkit.Check(t, os.Truncate(b.Write("huge.pdf", "%PDF-1.4\n"), 513<<20))
	b.Fails("read_file", args{"path": "huge.pdf"}, "limit of 512 MB")
}

func TestATableThatIsDrawnColumnByColumnIsReadRowByRow(t *testing.T) {
	var content string
	for column, texts := range [][]string{{"Name", "item"}, {"Debit", ""}, {"Credit", "5.00"}} {
		for row := range 12 {
			content += fmt.Sprintf(") Tj 1 0 0 1 %d %d Tm (%s", 72+100*column, 700-15*row, texts[min(row, 1)])
		}
	}
	b := start(t)
	b.Write("table.pdf", pdfOf("", content))
	testkit.Equal(t, text(b, "table.pdf"),
		"--- page 1 of 1 ---\n| Name | Debit | Credit |"+strings.Repeat("\n| item |  | 5.00 |", 11))
}

func TestWorkbooksAreReadBySheet(t *testing.T) {
	b, book := start(t), excelize.NewFile()
	_, err := book.NewSheet("Costs 2026")
	testkit.Check(t, err)
	shortDate, err := book.NewStyle(&excelize.Style{NumFmt: 14})
	testkit.Check(t, err)
	for _, err := range []error{
		book.SetCellValue("Sheet1", "A1", "first"),
		book.SetSheetRow("Costs 2026", "B3", &[]any{"two\nlines", 1.5, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)}),
		book.SetCellStyle("Costs 2026", "D3", "D3", shortDate), book.SetCellFormula("Costs 2026", "C4", "SUM(C3:C3)"),
		book.SaveAs(b.Path("book.xlsx")), book.SaveAs(b.Path("locked.xlsx"), excelize.Options{Password: "word"}),
	} {
		testkit.Check(t, err)
	}
	testkit.Contains(t, b.OK("read_file", args{"path": "book.xlsx"}), "row 1:\tfirst", `--- sheet "Costs 2026" ---`)
	for _, sheet := range []any{"costs 2026", 2} {
		one := b.OK("read_file", args{"path": "book.xlsx", "sheet": sheet})
		testkit.Contains(t, one, "row 3:\t\ttwo\\nlines\t1.5\t2026-03-04\n", "row 4:\t\t\t=SUM(C3:C3) [not calculated]")
		testkit.Omits(t, one, "first")
	}
	b.Fails("read_file", args{"path": "book.xlsx", "sheet": "Sales"}, "Costs 2026")
	b.Fails("read_file", args{"path": "locked.xlsx"}, "encrypted")
}
