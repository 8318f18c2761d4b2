package docx

import (
	"archive/zip"
	"embed"
	"fmt"
	"io"
	"strings"
	"text/template"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

//go:embed template
var templates embed.FS

// newParts has the name of each part of a new document, and its file in the folder template.
var newParts = [][2]string{
	{"[Content_Types].xml", "types.xml"},
	{"_rels/.rels", "package.rels"},
	{"docProps/app.xml", "app.xml"},
	{"word/document.xml", "document.xml"},
	{"word/_rels/document.xml.rels", "document.rels"},
	{"word/footnotes.xml", "footnotes.xml"},
	{"word/_rels/footnotes.xml.rels", "footnotes.rels"},
	{"word/numbering.xml", "numbering.xml"},
	{"word/settings.xml", "settings.xml"},
	{"word/styles.xml", "styles.xml"},
}

// A draft is what the templates are filled with.
type draft struct {
	Application     string
	Body, Footnotes string
	// Links has the address of each link, whose id is its index after the word "link".
	Links []string
	// Lists has each numbered list, whose id is its index after firstListID.
	Lists []numberedList
}

type numberedList struct{ ID, Level, Start int }

// These are the ids of the one list that has bullets, and of the first that has numbers.
const bulletsID, firstListID = 1, 2

// Create writes a document with the content of some Markdown, and returns remarks on what it has left out.
func Create(w io.Writer, markdown string) (remarks string, err error) {
	c := converter{source: []byte(strings.ReplaceAll(strings.TrimPrefix(markdown, "\uFEFF"), "\r\n", "\n"))}
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser()
	c.Application = office.Application
	c.Body = withLastParagraph(c.blocks(parser.Parse(text.NewReader(c.source)), setting{}))
	functions := template.FuncMap{
		"escape": xmltree.Escape,
		"next":   func(n int) int { return n + 1 },
		"indent": indentAt,
		"pick":   func(n int, choices ...string) string { return choices[n%len(choices)] },
	}
	parts, err := template.New("").Funcs(functions).ParseFS(templates, "template/*")
	if err != nil {
		return "", err
	}
	archive := zip.NewWriter(w)
	for _, part := range newParts {
		content, err := archive.Create(part[0])
		if err == nil {
			err = parts.ExecuteTemplate(content, part[1], c.draft)
		}
		if err != nil {
			return "", err
		}
	}
	if c.pictures > 0 {
		remarks = fmt.Sprintf("\n[pictures are not put in; the document names all %d where they belong]", c.pictures)
	}
	return remarks, archive.Close()
}

// withLastParagraph returns some blocks with the paragraph that Word needs at their end.
func withLastParagraph(xml string) string {
	if !strings.HasSuffix(xml, "</w:p>") {
		return xml + "<w:p/>"
	}
	return xml
}

// indentAt returns how far the text of a list's level is indented, in twentieths of a point.
func indentAt(level int) int {
	const step = 425
	return step * (level + 1)
}
