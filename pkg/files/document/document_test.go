package document

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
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

// links returns the part that has a link for each pair of a kind and a target. The kind is also the link's id, unless
// a space and an id follow it.
func links(pairs ...string) string {
	xml := "<Relationships>"
	for i := 0; i < len(pairs); i += 2 {
		words, mode := strings.Fields(pairs[i]), ""
		if strings.Contains(pairs[i+1], "://") {
			mode = "External"
		}
		xml += fmt.Sprintf(`<Relationship Id="%s" Type="a/%s" Target="%s" TargetMode="%s"/>`,
			words[len(words)-1], words[0], pairs[i+1], mode)
	}
	return xml + "</Relationships>"
}

func partOf(t testing.TB, data []byte, name string) string {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	testkit.Check(t, err)
	part, err := archive.Open(name)
	if err != nil {
		return ""
	}
	content, err := io.ReadAll(part)
	testkit.Check(t, err)
	return string(content)
}

func ask(request wire.Request, data []byte) ([]byte, wire.Outcome, error) {
	var answer bytes.Buffer
	outcome := new(server).answer(&answer, request, data)
	if outcome.Refusal != "" {
		return nil, outcome, errors.New(outcome.Refusal)
	}
	return answer.Bytes(), outcome, nil
}

func textOf(data []byte, part wire.Part) (string, error) {
	text, _, err := ask(wire.Request{Action: wire.ReadText, Part: part}, data)
	return string(text), err
}

func read(t testing.TB, data []byte) string {
	t.Helper()
	text, err := textOf(data, wire.Part{})
	testkit.Check(t, err)
	return text
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	docx := docxOf(t, p(r("a")))
	odt := "application/vnd.oasis.opendocument.text"
	for _, c := range []struct {
		data []byte
		part wire.Part
		want string
	}{
		{data: []byte("\xD0\xCF\x11\xE0"), want: "damaged"},
		{data: docx[:len(docx)/2], want: "damaged"},
		{data: docxOf(t, "<w:p><w:t>a</w:p>"), want: "damaged"},
		{data: docxOf(t, strings.Repeat("<a>", 2000)), want: "nests more than 1000 deep"},
		{data: docxOf(t, p(r("a")), "footnotes", "<cut"), want: "damaged"},
		{data: docxOf(t, p()), want: "has no text"},
		{data: docx, part: wire.Part{Pages: "1"}, want: "no pages"},
		{data: docx, part: wire.Part{Range: "A1"}, want: "no sheets"},
		{data: []byte("%PDF-1.4"), part: wire.Part{Sheet: "1"}, want: "no sheets"},
		{data: xlsxOf(t, `<row><c t="s"><v>7</v></c></row>`), want: "the text of cell A1 is missing"},
		{data: xlsxOf(t, ""), part: wire.Part{Range: "top"}, want: "B2:F40"},
		{data: xlsxOf(t, ""), part: wire.Part{Sheet: "Wages"}, want: `it has ["One" "Two words"]`},
		{data: zipOf(t, "_rels/.rels", links("officeDocument", "b.bin"), "b.bin", ""), want: "save it as xlsx"},
		{data: zipOf(t, "mimetype", odt, "META-INF/manifest.xml", "<a><encryption-data/></a>"), want: "encrypted"},
		{data: zipOf(t, "mimetype", odt), want: "lacks content.xml"},
	} {
		_, err := textOf(c.data, c.part)
		testkit.Fails(t, err, c.want)
	}
}

func TestAPartThatDeclaresTooMuchIsRefusedUnread(t *testing.T) {
	for _, size := range []uint64{3 << 30, math.MaxUint64} {
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		_, err := archive.CreateRaw(&zip.FileHeader{Name: "word/document.xml", UncompressedSize64: size})
		testkit.Check(t, errors.Join(err, archive.Close()))
		_, err = textOf(data.Bytes(), wire.Part{})
		testkit.Fails(t, err, "unpacks to more than the limit")
	}
}

func TestTheReaderStopsWhenItHasEnough(t *testing.T) {
	data := docxOf(t, strings.Repeat(p(r("word")), 5))
	for enough, want := range map[wire.Enough]int{
		{Bytes: 6}: 2, {Lines: 2, Bytes: 1}: 3, {Bytes: 99, MaxLines: 4}: 4, {Bytes: 99}: 5, {}: 5,
	} {
		text, outcome, err := ask(wire.Request{Action: wire.ReadText, Enough: enough}, data)
		testkit.Check(t, err)
		testkit.Equal(t, string(text), strings.Repeat("word\n", want))
		testkit.Equal(t, outcome.IsPartial, want < 5)
	}
}

func TestTextPastTheLimitIsCutWithANote(t *testing.T) {
	out := markup.NewOutput(io.Discard, wire.Enough{})
	for line := strings.Repeat("x", 1<<20); !out.IsFull(); {
		out.Marker("%s", line)
	}
	outcome, err := out.Finish()
	testkit.Check(t, err)
	testkit.Equal(t, outcome, wire.Outcome{HasGaps: true})
}

func TestPagesArePickedOnceInTheOrderGiven(t *testing.T) {
	for choice, want := range map[string][]int{
		" ":        {1, 2, 3, 4},
		"3-":       {3, 4},
		"2 – 99":   {2, 3, 4},
		"4;1..2,1": {4, 1, 2},
	} {
		pages, err := markup.PickPages(choice, 4)
		testkit.Check(t, err)
		testkit.Equal(t, pages, want)
	}
	for _, choice := range []string{"0", "5", "3-2", "-2", "1,", "one", "1-2-3"} {
		_, err := markup.PickPages(choice, 4)
		testkit.Fails(t, err, "has pages 1 to 4")
	}
}

func TestAnArchiveIsListed(t *testing.T) {
	testkit.Contains(
		t,
		read(t, zipOf(t, "notes/", "", "notes/a.txt", "abc")),
		"2 entries",
		"\nnotes/\nnotes/a.txt\t3\t",
	)
}
