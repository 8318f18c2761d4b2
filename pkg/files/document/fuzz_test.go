package document

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// FuzzParts holds that any XML in a docx or xlsx file gives either whole lines of valid UTF-8, or an error that says
// why not, and no panic.
func FuzzParts(f *testing.F) {
	for _, body := range docxBodies {
		f.Add(body.xml)
	}
	f.Add(`<w:p><w:txbxContent><w:p><w:r><w:t><![CDATA[é]]>&#xD800;</w:t></w:r></w:p></w:txbxContent></w:p>`)
	f.Add(`<row r="2"><c r="B2" t="s"><f t="shared" si="0">A$1</f><v>0</v></c><c><f t="shared" si="0"/></c></row>`)
	f.Fuzz(func(t *testing.T, xml string) {
		for _, data := range [][]byte{docxOf(t, xml, "styles", styles, "numbering", numbering), xlsxOf(t, xml)} {
			text, err := textOf(data, wire.Part{})
			switch {
			case err != nil:
				testkit.Omits(t, err.Error(), "runtime error")
			case !strings.HasSuffix(text, "\n"):
				t.Fatalf("%q does not end with a whole line", text)
			case !utf8.ValidString(text):
				t.Fatalf("%q is not valid UTF-8", text)
			}
		}
	})
}
