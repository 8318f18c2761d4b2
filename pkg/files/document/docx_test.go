package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// docxOf returns a document with a body, and with parts that are given as pairs of a kind and a content.
func docxOf(t testing.TB, body string, parts ...string) []byte {
	t.Helper()
	files := []string{"word/document.xml", "<w:document><w:body>" + body + "</w:body></w:document>"}
	linked := []string{"hyperlink", "https://example.com/terms"}
	for i := 0; i < len(parts); i += 2 {
		files = append(files, "word/"+parts[i]+".xml", "<w:part>"+parts[i+1]+"</w:part>")
		linked = append(linked, parts[i], parts[i]+".xml")
	}
	return zipOf(t, append(files, "word/_rels/document.xml.rels", links(linked...))...)
}

func p(content ...string) string { return "<w:p>" + strings.Join(content, "") + "</w:p>" }

// r returns a run with a text and some properties.
func r(text string, properties ...string) string {
	return "<w:r><w:rPr>" + strings.Join(properties, "") + "</w:rPr><w:t>" + text + "</w:t></w:r>"
}

func item(list, level int, text string) string {
	return p(
		fmt.Sprintf(`<w:pPr><w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr></w:pPr>`, level, list),
		r(text),
	)
}

func styled(style, text string) string {
	return p(`<w:pPr><w:pStyle w:val="`+style+`"/></w:pPr>`, r(text))
}

func row(cells ...string) string {
	return "<w:tr><w:tc>" + strings.Join(cells, "</w:tc><w:tc>") + "</w:tc></w:tr>"
}

func fieldPart(kind, inside string) string {
	return `<w:r><w:fldChar w:fldCharType="` + kind + `">` + inside + "</w:fldChar></w:r>"
}

const (
	bold   = "<w:b/>"
	raised = `<w:vertAlign w:val="superscript"/>`
	styles = `<w:style w:styleId="Titre2"><w:name w:val="heading 2"/></w:style>
		<w:style w:styleId="Clause"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
		<w:style w:styleId="Own"><w:basedOn w:val="Clause"/></w:style>
		<w:style w:styleId="Old"><w:basedOn w:val="Old"/><w:rPr><w:strike/></w:rPr></w:style>`
	numbering = `<w:abstractNum w:abstractNumId="0">
		<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="Article %1"/></w:lvl>
		<w:lvl w:ilvl="1"><w:start w:val="1"/><w:isLgl/><w:lvlText w:val="%1.%2"/></w:lvl>
		<w:lvl w:ilvl="2"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="(%3)"/></w:lvl>
		<w:lvl w:ilvl="3"><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl></w:abstractNum>
		<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
		<w:num w:numId="2"><w:abstractNumId w:val="0"/></w:num>
		<w:num w:numId="3"><w:abstractNumId w:val="0"/>
		<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>`
	textBox = "<w:txbxContent><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:txbxContent>"
)

// docxBodies has the XML of a document's body, and the text that it stands for.
var docxBodies = []struct{ xml, text string }{
	{
		p("<w:r><w:t>a</w:t><w:tab/><w:t>b</w:t><w:noBreakHyphen/><w:br/><w:t>c&#160;&lt;</w:t></w:r>") + p(),
		"a\tb-<br>c <",
	},
	{
		p(r("10"), r("6", raised), r(" on the 1"), r("st", raised), r(", x"), r("n+1", raised)),
		"10^6 on the 1st, x^(n+1)",
	},
	{p(r("$4", "<w:strike/>"), r("0", "<w:dstrike/>"), r(" $35", `<w:strike w:val="0"/>`)), "~~$40~~ $35"},
	{
		p(r("a", `<w:rStyle w:val="Old"/>`), r("b", "<w:vanish/>"), r("c", `<w:highlight w:val="red"/>`)),
		"~~a~~[hidden: b]==c==",
	},
	{
		p(
			r("5 "),
			r("m", `<w:rFonts w:ascii="Symbol"/>`),
			r("g "),
			`<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>`,
		),
		"5 μg ≥",
	},
	{p(`<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>`), "[x]"},
	{
		p(fieldPart("begin", "<w:ffData><w:checkBox><w:default w:val=\"0\"/><w:checked/></w:checkBox></w:ffData>")),
		"[x]",
	},
	{styled("Titre2", "a") + styled("Heading10", "b") + p(r("--- c ---")), "## a\nb\n --- c ---"},
	{
		styled("Own", "a") + item(1, 1, "b") + item(1, 2, "c") + item(1, 3, "d") + item(2, 0, "e") + item(1, 2, "f") +
			item(3, 0, "g") + item(3, 0, "h") + item(0, 0, "i"),
		"Article I a\n  1.1 b\n    (a) c\n      - d\nArticle II e\n    (a) f\nArticle IX g\nArticle X h\ni",
	},
	{p(`<w:hyperlink r:id="hyperlink">`, r("terms"), "</w:hyperlink>"), "[terms](https://example.com/terms)"},
	{
		p(fieldPart("begin", ""), `<w:r><w:instrText> HYPERLINK "https://a.example" </w:instrText></w:r>`,
			fieldPart("separate", ""), r("here"), fieldPart("end", "")),
		"[here](https://a.example)",
	},
	{
		p(`<w:moveFrom w:author="A">`, r("a"), `</w:moveFrom><w:ins w:author="B">`, r("b"), "</w:ins>"),
		"{--a--}{++b++}\n--- tracked changes ---\n{++Added++} and {--deleted--} by A, B",
	},
	{
		"<w:tbl>" + row(`<w:tcPr><w:gridSpan w:val="2"/></w:tcPr>`+p(r("a")), p(r("b|"))+p(r("c"))) +
			row("<w:tcPr><w:vMerge/></w:tcPr>"+p(), p(), "<w:tbl>"+row(p(r("d")), p(r("e")))+"</w:tbl>") + "</w:tbl>",
		"| a | ← | b\\|<br>c |\n|---|---|---|\n| ↑ |  | d ¦ e |",
	},
	{
		p(r("a"), "<w:r><mc:AlternateContent><mc:Choice><w:drawing>"+textBox+"</w:drawing></mc:Choice>",
			"<mc:Fallback><w:pict>"+textBox+"</w:pict></mc:Fallback></mc:AlternateContent></w:r>"),
		"a\n[text box] Boxed",
	},
	{p(`<w:r><w:object><o:OLEObject ProgID="Excel.Sheet"/></w:object></w:r>`), "[embedded object: Excel.Sheet]"},
	{
		p("<m:oMath><m:f><m:num><m:sSup><m:e><m:t>x</m:t></m:e><m:sup><m:t>2</m:t></m:sup></m:sSup></m:num>",
			"<m:den><m:rad><m:e><m:d><m:e><m:t>y</m:t></m:e></m:d></m:e></m:rad></m:den></m:f></m:oMath>"),
		"(x^2)/(√((y)))",
	},
}

func TestDocxElementsBecomeLines(t *testing.T) {
	for _, body := range docxBodies {
		testkit.Equal(t, read(t, docxOf(t, body.xml, "styles", styles, "numbering", numbering)), body.text+"\n")
	}
}

func TestDocxNotesFollowTheBodyInTheOrderOfTheirMarks(t *testing.T) {
	body := p(`<w:r><w:footnoteReference w:id="7"/><w:footnoteReference w:id="2"/></w:r>`,
		`<w:commentRangeStart w:id="0"/>`, r("body"), `<w:commentRangeEnd w:id="0"/>`,
		`<w:r><w:commentReference w:id="0"/></w:r>`)
	text := read(t, docxOf(t, body,
		"footer", p(r("foot")),
		"header", p(),
		"comments", `<w:comment w:id="0" w:author="Reviewer">`+p(r("why?"))+"</w:comment>",
		"footnotes", `<w:footnote w:type="separator">`+p(r("-"))+`</w:footnote><w:footnote w:id="2">`+p(r("second"))+
			`</w:footnote><w:footnote w:id="7">`+p(r("first"))+"</w:footnote>",
	))
	testkit.Equal(t, text, `[footnote 1][footnote 2]body[comment 1]
--- footnotes ---
[footnote 1] first
[footnote 2] second
--- comments ---
[comment 1] Reviewer, on "body": why?
--- footer ---
foot
`)
}

func TestADiagramsTextIsShownByLevel(t *testing.T) {
	point := func(id, text string) string {
		return `<pt modelId="` + id + `"><t><p><r><t>` + text + "</t></r></p></t></pt>"
	}
	diagram := "<ptLst>" + point("1", "Board") + point("2", "Finance") + "</ptLst>" +
		`<cxnLst><cxn srcId="0" destId="1"/><cxn srcId="1" destId="2"/></cxnLst>`
	body := p(`<w:r><w:drawing><graphicData><relIds r:dm="diagramData"/></graphicData></w:drawing></w:r>`)
	testkit.Equal(t, read(t, docxOf(t, body, "diagramData", diagram)), "[diagram]\n- Board\n  - Finance\n")
}
