package document

import (
	"archive/zip"
	"bytes"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// zipOf returns an archive of files, which are given as pairs of a name and a content.
func zipOf(t testing.TB, files ...string) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i := 0; i < len(files); i += 2 {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: files[i], Method: zip.Store})
		testkit.Check(t, err)
		_, err = io.WriteString(file, files[i+1])
		testkit.Check(t, err)
	}
	testkit.Check(t, archive.Close())
	return data.Bytes()
}

func textOf(data []byte, options Options) (string, error) {
	var text strings.Builder
	err := WriteText(&text, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), options)
	return text.String(), err
}

// docxBodies has the XML of a document's body, and the text that it stands for.
var docxBodies = []struct{ xml, text string }{
	{`<p><t>a</t><tab/><t>b</t><noBreakHyphen/><br/><t>c &lt;</t></p><p/>`, "a\tb-\nc <\n"},
	{`<p><pStyle val="Heading3"/><t>a</t></p>`, "### a\n"},
	{`<p><pStyle val="Heading10"/><pStyle val="2"/><pStyle/><t>a</t></p>`, "a\n"},
	{`<p><ilvl val="-1"/><t>a</t></p><p><ilvl val="99"/><t>b</t></p>`, "- a\n                - b\n"},
	{`<p><del><t>a</t></del><moveFrom><t>b</t></moveFrom><ins><t>c</t></ins></p>`, "c\n"},
	{`<p><t>a</t><endnoteReference id="4"/></p>`, "a[endnote 4]\n"},
	{`<tr><tc><p><t>a</t></p><p><t>b</t></p></tc><tc><tr><tc><p><t>c</t></p></tc></tr></tc></tr>`, "| a b | | c |\n"},
}

func TestDocxElementsBecomeLines(t *testing.T) {
	for _, body := range docxBodies {
		text, err := textOf(zipOf(t, "word/document.xml", body.xml), Options{})
		testkit.Check(t, err)
		testkit.Equal(t, text, body.text)
	}
}

func TestDocxNotesFollowTheBody(t *testing.T) {
	text, err := textOf(zipOf(t,
		"word/footer1.xml", `<p><t>foot</t></p>`,
		"word/header1.xml", `<p/>`,
		"word/comments.xml", `<comment author="Ann"><p><t>why?</t></p></comment>`,
		"word/endnotes.xml", `<endnote type="separator"><t>-</t></endnote><endnote id="1"><p><t>end</t></p></endnote>`,
		"word/document.xml", `<p><t>body</t></p>`,
	), Options{})
	testkit.Check(t, err)
	const want = "body\n--- endnotes ---\n[endnote 1] end\n--- comments ---\nAnn: why?\n--- footer ---\nfoot\n"
	testkit.Equal(t, text, want)
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	docx := zipOf(t, "word/document.xml", "<p><t>a</t></p>")
	for _, c := range []struct {
		data    []byte
		options Options
		want    string
	}{
		{data: []byte(oldOfficeSignature), want: "older format"},
		{data: docx[:len(docx)/2], want: "damaged"},
		{data: zipOf(t, "word/document.xml", "<p><t>a"), want: "damaged"},
		{data: zipOf(t, "word/document.xml", "<p/>"), want: "has no text"},
		{data: zipOf(t, "notes.txt", "a"), want: "not a docx or xlsx"},
		{data: docx, options: Options{Pages: "1"}, want: "no pages"},
		{data: docx, options: Options{Sheet: "1"}, want: "no sheets"},
		{data: []byte("%PDF-1.4"), options: Options{Sheet: "1"}, want: "no sheets"},
	} {
		_, err := textOf(c.data, c.options)
		testkit.Fails(t, err, c.want)
	}
}

func TestDeclaredSizesCannotOverflowTheLimit(t *testing.T) {
	part := func(size uint64) *zip.File { return &zip.File{FileHeader: zip.FileHeader{UncompressedSize64: size}} }
	testkit.Check(t, checkUnpackedSize(&zip.Reader{File: []*zip.File{part(maxUnpacked)}}))
	testkit.Fails(t, checkUnpackedSize(&zip.Reader{File: []*zip.File{part(2), part(math.MaxUint64)}}), "512 MB")
}

func TestTextPastTheLimitIsCutWithANote(t *testing.T) {
	var text strings.Builder
	out := newOutput(&text)
	out.size = maxText
	out.writeLine("kept")
	out.writeLine("dropped")
	testkit.Check(t, out.finish())
	testkit.Equal(t, text.String(), "kept\n\n[the text is cut here, at 32 MB; pages or sheet picks a part]\n")
}

func TestPagesArePickedOnceInTheOrderGiven(t *testing.T) {
	for choice, want := range map[string][]int{
		" ":        {1, 2, 3, 4},
		"3-":       {3, 4},
		"2 – 99":   {2, 3, 4},
		"4;1..2,1": {4, 1, 2},
	} {
		pages, err := parsePages(choice, 4)
		testkit.Check(t, err)
		testkit.Equal(t, pages, want)
	}
	for _, choice := range []string{"0", "5", "3-2", "-2", "1,", "one", "1-2-3"} {
		_, err := parsePages(choice, 4)
		testkit.Fails(t, err, "has pages 1 to 4")
	}
}

func TestASheetIsPickedByNameBeforeNumber(t *testing.T) {
	names := []string{"Costs ", "1", "Sales"}
	for choice, want := range map[string][]string{"": names, "costs": {"Costs "}, "1": {"1"}, "3": {"Sales"}} {
		picked, err := pickSheets(names, choice)
		testkit.Check(t, err)
		testkit.Equal(t, picked, want)
	}
	for _, choice := range []string{"0", "-1", "4", "Wages"} {
		_, err := pickSheets(names, choice)
		testkit.Fails(t, err, "has no sheet", "Sales")
	}
}

func TestAHiddenSheetIsReadAndMarked(t *testing.T) {
	book := excelize.NewFile()
	_, err := book.NewSheet("Old")
	testkit.Check(t, err)
	testkit.Check(t, book.SetCellValue("Old", "B2", "a\tb"))
	testkit.Check(t, book.SetSheetVisible("Old", false))
	data, err := book.WriteToBuffer()
	testkit.Check(t, err)
	text, err := textOf(data.Bytes(), Options{Sheet: "2"})
	testkit.Check(t, err)
	testkit.Equal(t, text, "sheets: [\"Sheet1\" \"Old\"]\n--- sheet \"Old\", hidden ---\nrow 2:\t\ta b\n")
}

func TestAPipeThatEndsEarlyIsRefused(t *testing.T) {
	reader, writer, err := os.Pipe()
	testkit.Check(t, err)
	defer reader.Close()
	testkit.Check(t, writer.Close())
	_, err = Load(reader, 10)
	testkit.Fails(t, err, "changed while it was read")
}
