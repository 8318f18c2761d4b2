package document

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// xlsxOf returns a workbook whose first sheet has some rows, and then the XML in after. Its parts lie at the root.
func xlsxOf(t testing.TB, rows string, after ...string) []byte {
	t.Helper()
	return zipOf(
		t,
		"[Content_Types].xml",
		`<Types><Override PartName="/chain.xml"/></Types>`,
		"_rels/.rels",
		links("officeDocument", "/workbook.xml"),
		"workbook.xml",
		`<workbook><sheets><sheet name="One" r:id="1"/><sheet name="Two words" state="veryHidden" r:id="2"/>`+
			`</sheets><definedNames><definedName name="Rate">One!$A$1</definedName></definedNames></workbook>`,
		"_rels/workbook.xml.rels",
		links("worksheet 1", "1.xml", "worksheet 2", "2.xml", "sharedStrings", "strings.xml",
			"calcChain", "chain.xml"),
		"chain.xml",
		"<calcChain/>",
		"strings.xml",
		"<sst><si><t>a\tb_x000A_c</t><rPh><t>guide</t></rPh></si></sst>",
		"1.xml",
		`<worksheet><dimension ref="A1"/><sheetData>`+rows+"</sheetData>"+strings.Join(after, "")+"</worksheet>",
		"2.xml",
		`<x:worksheet><x:sheetData><x:row><x:c><x:f>One!B1</x:f><x:v>20</x:v></x:c>`+
			`</x:row></x:sheetData></x:worksheet>`,
	)
}

func TestSheetsAreReadInEachWay(t *testing.T) {
	data := xlsxOf(t, `<row><c t="s"><v>0</v></c><c r="C1" t="e"><v>#N/A</v></c></row>
		<row r="3"><c><f t="shared" si="0">SUM($A1:B$1)&amp;"A1"&amp;'Two words'!A:A+LOG10(1)</f><v>1</v></c>
		<c t="inlineStr"><is><t>=text</t></is></c></row>
		<row hidden="1"><c r="B4"><f t="shared" si="0"/><v>2</v></c></row>`)
	const sheets = "--- sheets [\"One\" \"Two words\"] ---\n"
	const one, two = sheets + "--- sheet \"One\" ---\n", sheets + "--- sheet \"Two words\", hidden ---\n"
	for part, want := range map[wire.Part]string{
		{Sheet: " one"}: one + "columns:\tA\tB\tC\nrow 1:\ta b\\nc\t\t#N/A\nrow 3:\t1\t=text\nrow 4, hidden:\t\t2\n",
		{Range: "b4:$B$3", Cells: wire.Formulas}: one + "columns:\tB\nrow 3:\t'=text\n" +
			"row 4, hidden:\t=SUM($A2:C$1)&\"A1\"&'Two words'!B:B+LOG10(1)\n",
		{Range: "'Two words'!1:1"}: two + "columns:\tA\nrow 1:\t20\n",
		{Sheet: "2", Range: "D:F"}: two + "[no cell here has a value]\n",
	} {
		text, err := textOf(data, part)
		testkit.Check(t, err)
		testkit.Equal(t, text, want)
	}
}

func setCells(data []byte, values map[string]any) ([]byte, error) {
	changed, _, err := ask(wire.Request{Action: wire.SetCells, Part: wire.Part{Sheet: "One"}, Values: values}, data)
	return changed, err
}

func TestOnlyResultsThatMayDependOnAChangeAreRemoved(t *testing.T) {
	for formula, isStale := range map[string]bool{
		"A1*10": true, "SUM(A:A)": true, "SUM(1:1)": true, "rate": true, "'Two words'!A1": true,
		`INDIRECT("A"&amp;1)`: true, "Table1[Net]": true, "SUM(One:Other!A9)": true, "SUMIF(D1:D9,1,E1)": true,
		"A2*1.5E+3": false, `"A1"`: false, "SUM(C2:D9)": false, "IF(TRUE,A10)": false, "SUMIF(D2:D9,C1,E2:E9)": false,
	} {
		data := xlsxOf(t, `<row><c><v>2</v></c><c><f>A1*10</f><v>20</v></c></row>`+
			`<row r="5"><c r="F5" t="str"><f>`+formula+"</f><v>old</v></c></row>")
		changed, err := setCells(data, map[string]any{"A1": 3.0})
		testkit.Check(t, err)
		text := read(t, changed)
		testkit.Contains(t, text, "row 1:\t3\t=A1*10 [not calculated]", "=One!B1 [not calculated]")
		if strings.Contains(text, "old") == isStale {
			t.Errorf("the result of %s is stale: %v, but the text is\n%s", formula, isStale, text)
		}
		testkit.Contains(t, partOf(t, changed, "workbook.xml"), `</definedNames><calcPr fullCalcOnLoad="1"/>`)
	}
}

func TestCellsAndRowsAreAddedInOrder(t *testing.T) {
	data := xlsxOf(t, `<row r="2"><c r="B2"><f t="shared" si="0" ref="B2:B3">Z2</f><v>1</v></c></row>`+
		`<row r="3"><c r="B3"><f t="shared" si="0"/><v>1</v></c></row><row r="5"/>`)
	changed, err := setCells(data, map[string]any{
		"A1": "'=a", "C2": true, "A2": "_x0041_<", "B2": nil, "B5": 1.5, "A5": 2.0, "A10": "007", "A4": "=ifs(1,2)",
		"'Two words'!B1": "x",
	})
	testkit.Check(t, err)
	text, err := textOf(changed, wire.Part{Cells: wire.Formulas})
	testkit.Check(t, err)
	testkit.Contains(t, text, "row 1:\t'=a\n", "row 2:\t_x0041_<\t\tTRUE\nrow 3:\t\t=Z3\nrow 4:\t=IFS(1,2)\n"+
		"row 5:\t2\t1.5\nrow 10:\t007\n", "row 1:\t=One!B1\tx\n")
	testkit.Contains(t, partOf(t, changed, "1.xml"), `<dimension ref="A1:C10"/>`, "_xlfn.IFS")
	testkit.Contains(t, partOf(t, changed, "2.xml"), "<x:is><x:t ")
	testkit.Omits(
		t,
		string(changed)+partOf(t, changed, "[Content_Types].xml")+partOf(t, changed, "_rels/workbook.xml.rels"),
		"chain",
	)
}

func TestAChangeThatWouldDamageAWorkbookIsRefused(t *testing.T) {
	data := xlsxOf(t, `<row><c><f t="array" ref="A1:A2">C1:C2</f></c></row>`,
		`<mergeCells><mergeCell ref="D1:E1"/></mergeCells>`)
	for want, values := range map[string]map[string]any{
		"fills all of A1:A2": {"A2": 1.0},
		"merged into D1:E1":  {"E1": 1.0},
		"named twice":        {"B1": 1.0, "b1": 2.0},
		"has no cell":        {"XFE1": 1.0},
		"commas":             {"B1": "=SUM(1;2)"},
		"parentheses":        {"B1": "=SUM(1"},
		"incomplete":         {"B1": `="a`},
		"another program":    {"B1": "=cmd|' x'!A1"},
		"another file":       {"B1": `='\\host\[a.xlsx]S'!A1`},
		"WEBSERVICE":         {"B1": `=_xlfn.webservice("a")`},
		"32767":              {"B1": strings.Repeat("x", 40_000)},
	} {
		_, err := setCells(data, values)
		testkit.Fails(t, err, want)
	}
	_, err := setCells(xlsxOf(t, "", `<sheetProtection sheet="1"/>`), map[string]any{"A1": 1.0})
	testkit.Fails(t, err, "locked")
}

func TestCSVBecomesAWorkbookAsPeopleSaveIt(t *testing.T) {
	create := func(csv string) ([]byte, error) {
		data, _, err := ask(wire.Request{Action: wire.Create, Extension: ".xlsx"}, []byte(csv))
		return data, err
	}
	for _, csv := range []string{
		"Name,Zip,Sum\n\"a, b\",007,=1+1\n\n,-12,2026-01-02",
		"\uFEFFName; Zip; Sum\r\na, b; 007; =1+1\r\n\r\n; -12; 2026-01-02\r\n",
		"Name\tZip\tSum\ra, b\t007\t=1+1\r\r\t-12\t2026-01-02\r",
		"sep=|\nName|Zip|Sum\na, b|007|=1+1\n\n|-12|2026-01-02\n",
	} {
		data, err := create(csv)
		testkit.Check(t, err)
		testkit.Contains(
			t,
			read(t, data),
			"row 1:\tName\tZip\tSum\nrow 2:\ta, b\t007\t=1+1\nrow 4:\t\t-12\t2026-01-02\n",
		)
		testkit.Contains(t, partOf(t, data, "xl/worksheets/sheet1.xml"), "<v>-12</v>", "<v>46024</v>")
		testkit.Omits(t, partOf(t, data, "xl/worksheets/sheet1.xml"), "<f>")
	}
	_, err := create("a,b\n\"open,1\n")
	testkit.Fails(t, err, "line 2", "quote")
	_, err = create("| a | b |\n")
	testkit.Fails(t, err, "Markdown table")
}
