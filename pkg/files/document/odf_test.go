package document

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

func odfOf(t *testing.T, kind, content string) []byte {
	t.Helper()
	const styles = `<style name="up" family="text"><text-properties text-position="33% 58%"/></style>
		<style name="k" family="table-cell" data-style-name="n"/>
		<number-style name="n"><number display-factor="1000"/></number-style>
		<list-style name="L"><list-level-style-number level="1" num-format="1" num-suffix="."/>
		<list-level-style-number level="2" num-format="a" display-levels="2"/></list-style>`
	return zipOf(
		t,
		"mimetype",
		"application/vnd.oasis.opendocument."+kind,
		"content.xml",
		"<document-content><automatic-styles>"+
			styles+"</automatic-styles><body><"+kind+">"+content+"</"+kind+"></body></document-content>",
	)
}

func TestAnOpenDocumentTextKeepsItsMeaning(t *testing.T) {
	text := read(
		t,
		odfOf(t, "text", `<tracked-changes><region id="d"><deletion><creator>A</creator><p>old</p></deletion>
		</region></tracked-changes><forms><form><text id="f" current-value="Oslo"/></form></forms>
		<h outline-level="2">Dose</h>
		<list style-name="L"><list-item><p>10<span style-name="up">6</span></p>
		<list><list-item><p>b</p></list-item></list>
		</list-item></list><list style-name="L" continue-numbering="true"><list-item><p>c<change change-id="d"/>`+
			`<note><note-citation>1</note-citation><note-body><p>n</p></note-body></note></p></list-item></list>
		<p><draw:control control="f"/><draw:control control="none"/><draw:frame>
		<image/><desc>Map</desc></draw:frame></p>
		<table><table-row><table-cell number-columns-spanned="2"><p>t</p></table-cell>
		<covered-table-cell/></table-row></table>`),
	)
	testkit.Equal(t, text, `## Dose
1. 10^6
  1.a b
2. c{--old--}[footnote 1]
[field: Oslo][field][picture: Map]
| t | ← |
--- notes ---
[footnote 1] n
--- tracked changes ---
{++Added++} and {--deleted--} by A
`)
}

func TestAnOpenDocumentSheetLosesNoSignOrScale(t *testing.T) {
	data := odfOf(t, "spreadsheet", `<table name="S"><table-row number-rows-repeated="2" visibility="collapse">
		<table-cell number-columns-repeated="2"/>
		<table-cell value="-500" formula="of:=-[.A1:.B2]"><p>500</p></table-cell>
		<table-cell value="1234567" style-name="k"><p>1,235</p></table-cell></table-row>
		<table-row number-rows-repeated="1048574"><table-cell number-columns-repeated="16384"/></table-row></table>`)
	testkit.Contains(t, read(t, data), "row 1, hidden:\t\t\t-500\t1,235 [=1234567]\nrow 2, hidden:")
	text, err := textOf(data, wire.Part{Range: "C2:D2", Cells: wire.Formulas})
	testkit.Check(t, err)
	testkit.Equal(t, text, "--- sheet \"S\" ---\ncolumns:\tC\tD\nrow 2, hidden:\t=-A1:B2\t1234567\n")
}
