package document

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// FuzzDocx holds that any XML in a docx file gives either whole lines of valid UTF-8, or an error that says why not.
func FuzzDocx(f *testing.F) {
	for _, body := range docxBodies {
		f.Add(body.xml, `<footnote id="1"><p><t>note</t></p></footnote>`)
	}
	f.Add(`<w:p xmlns:w="w"><w:txbxContent><w:p><w:t><![CDATA[é]]></w:t></w:p></w:txbxContent></w:p>`, "")
	f.Add(`<p><Fallback><t>a</t>`, `</tc><comment author="&#xD800;"/>`)
	f.Fuzz(func(t *testing.T, body, footnotes string) {
		text, err := textOf(zipOf(t, "word/document.xml", body, "word/footnotes.xml", footnotes), Options{})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "has no text") {
				testkit.Fails(t, err, "is damaged")
			}
			return
		}
		if !strings.HasSuffix(text, "\n") {
			t.Fatalf("%q does not end with a whole line", text)
		}
		if !utf8.ValidString(text) {
			t.Fatalf("%q is not valid UTF-8", text)
		}
	})
}
