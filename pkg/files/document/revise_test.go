package document

import (
	"encoding/xml"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// revise replaces a text in a document, and returns the new document.
func revise(t *testing.T, data []byte, old, replacement string, track bool) ([]byte, error) {
	t.Helper()
	testkit.Contains(t, read(t, data), old)
	wanted := strings.Replace(read(t, data), old, replacement, 1)
	revised, _, err := ask(wire.Request{Action: wire.ReviseDocx, Text: wanted, TrackChanges: track}, data)
	if err == nil {
		testkit.Check(t, xml.Unmarshal([]byte(partOf(t, revised, "word/document.xml")), new(struct{})))
	}
	return revised, err
}

func TestAnEditKeepsTheFormattingOfEachWord(t *testing.T) {
	data := docxOf(t, p(r("Pay "), r("thir", bold), r("ty", bold), r(" days late"))+p(r("Untouched")))
	revised, err := revise(t, data, "Pay thirty days", "Send <sixty> days", false)
	testkit.Check(t, err)
	testkit.Contains(
		t,
		partOf(t, revised, "word/document.xml"),
		p(r("Untouched")),
		r(" days late"),
		`<w:b/></w:rPr><w:t xml:space="preserve">&lt;sixty&gt;</w:t>`,
		`<w:rPr></w:rPr><w:t xml:space="preserve">Send </w:t>`,
	)
}

func TestANewLineLooksLikeItsKind(t *testing.T) {
	body := styled("Titre2", "Terms") + item(1, 0, "a") + item(1, 1, "b") + item(1, 0, "c") + p(r("End"))
	data := docxOf(t, body, "styles", styles, "numbering", numbering)
	revised, err := revise(t, data, "Article II c", "1.7 new\nplain\n## More\nArticle II first\nArticle III c", false)
	testkit.Check(t, err)
	testkit.Equal(t, read(t, revised),
		"## Terms\nArticle I a\n  1.1 b\n  1.2 new\nplain\n## More\nArticle II first\nArticle III c\nEnd\n")
}

func TestWhatCannotBeChangedSafelyIsRefused(t *testing.T) {
	note := `<w:r><w:footnoteReference w:id="1"/></w:r>`
	protection := `<w:documentProtection w:edit="readOnly" w:enforcement="1"/>`
	bound := "<w:sdt><w:sdtPr><w:dataBinding/></w:sdtPr><w:sdtContent>" + r("a") + "</w:sdtContent></w:sdt>"
	for _, c := range []struct{ body, settings, old, replacement, want string }{
		{body: p(r("a"), note), old: "a[footnote 1]", replacement: "a", want: "has to stay"},
		{body: p(r("a"), note) + p(r("b")), old: "a[footnote 1]\n", want: "holds a footnote"},
		{body: p("<w:pPr><w:sectPr/></w:pPr>", r("a")) + p(r("b")), old: "a\n", want: "end of a section"},
		{body: p(r("a", "<w:strike/>")), old: "~~a~~", replacement: "a", want: "has to stay"},
		{body: p("<w:r><w:pict>" + textBox + "</w:pict></w:r>"), old: "Boxed", replacement: "x", want: "text box"},
		{body: p(bound), old: "a", replacement: "b", want: "a copy of a property"},
		{body: "<w:tbl>" + row(p(r("a"))) + "</w:tbl>" + p(r("b")), old: "| a |\n", want: "keep one row"},
		{body: p(r("a")), old: "a", replacement: "a\n| b |", want: "a table that is there"},
		{body: p(r("a")), settings: protection, old: "a", want: "protected"},
	} {
		_, err := revise(t, docxOf(t, c.body, "settings", c.settings), c.old, c.replacement, false)
		testkit.Fails(t, err, c.want)
	}
}

func TestADocumentThatTracksChangesGetsThemTracked(t *testing.T) {
	revised, err := revise(t, docxOf(t, p(r("one year")), "settings", "<w:trackRevisions/>"), "one", "each", false)
	testkit.Check(t, err)
	testkit.Contains(t, read(t, revised), "{--one--}{++each++} year", "by Claude")
}

var (
	addedText   = regexp.MustCompile(`\{\+\+(.*?)\+\+}`)
	deletedText = regexp.MustCompile(`\{--(.*?)--}`)
	blankLines  = regexp.MustCompile(`(?m)^(\|  )*\|?\n|^\|---.*\n|--- tracked changes ---\n.*\n`)
)

// settle returns a text with one kind of tracked change kept, and the other dropped.
func settle(text string, kept, dropped *regexp.Regexp) string {
	return blankLines.ReplaceAllString(kept.ReplaceAllString(dropped.ReplaceAllString(text, ""), "$1"), "")
}

// A random edit gives the wanted text. Tracked, it gives that text if it is accepted, and the old one if it is
// rejected.
func TestRandomEditsGiveTheWantedText(t *testing.T) {
	random := rand.New(rand.NewPCG(22, 0))
	words := func() string {
		all := strings.Fields("a fee due 1,200.50 né 日本 (net) x-ray it's")
		picked := make([]string, 1+random.IntN(5))
		for i := range picked {
			picked[i] = all[random.IntN(len(all))]
		}
		return strings.Join(picked, " ")
	}
	paragraph := func() string {
		text := []rune(words())
		cut := random.IntN(len(text))
		return p(r(string(text[:cut]), bold), `<w:bookmarkStart w:id="1"/>`, r(string(text[cut:])))
	}
	for range testkit.Rounds(300, 5000) {
		table := "<w:tbl>" + row(paragraph(), paragraph()) + row(paragraph(), p()) + "</w:tbl>"
		data := docxOf(t, paragraph()+paragraph()+paragraph()+table+paragraph())
		before := read(t, data)
		lines := strings.Split(before, "\n")
		switch at := random.IntN(3); random.IntN(5) {
		case 0:
			lines[at] = words() + " " + lines[at][strings.IndexByte(lines[at], ' ')+1:]
		case 1:
			lines = slices.Delete(lines, at, at+1)
		case 2:
			lines = slices.Replace(lines, at, at+1, words(), lines[at]+" "+words(), words())
		case 3:
			lines = slices.Replace(lines, 5, 6, "| "+words()+" | "+words()+" |", "| new | "+words()+" |")
		default:
			lines = slices.Replace(lines, 5, 7, words())
		}
		wanted := strings.Join(lines, "\n")
		if wanted == before {
			continue
		}
		plain, err := revise(t, data, before, wanted, false)
		testkit.Check(t, err)
		testkit.Equal(t, blankLines.ReplaceAllString(read(t, plain), ""), blankLines.ReplaceAllString(wanted, ""))
		tracked, err := revise(t, data, before, wanted, true)
		testkit.Check(t, err)
		testkit.Equal(t, settle(read(t, tracked), addedText, deletedText), blankLines.ReplaceAllString(wanted, ""))
		testkit.Equal(t, settle(read(t, tracked), deletedText, addedText), blankLines.ReplaceAllString(before, ""))
	}
}

func TestMarkdownBecomesADocumentInWhichTextStaysText(t *testing.T) {
	const markdown = "\uFEFF# A &amp; B\r\n\r\n<script>\r\nx\r\n</script>\r\n\r\n" +
		"1\\. [run](file://server/a.exe) {{.Body}} </w:t> H<sub>2</sub> ![map](m.png) <a@example.com> [ref]\r\n\r\n" +
		"[ref]: https://example.com/ü\r\n"
	data, outcome, err := ask(wire.Request{Action: wire.Create, Extension: ".docx"}, []byte(markdown))
	testkit.Check(t, err)
	testkit.Equal(t, read(t, data), "# A & B\n<script><br>x<br></script>\n"+
		"1. run (file://server/a.exe) {{.Body}} </w:t> H_2 [picture: map, m.png] a@example.com "+
		"[ref](https://example.com/%C3%BC)\n")
	testkit.Contains(t, outcome.Remarks, "pictures are not put in")
	testkit.Omits(t, partOf(t, data, "word/_rels/document.xml.rels"), "server")
}
