package document

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"
)

// docxParts lists the files of a docx archive that hold text, in the order in which they are written.
var docxParts = []struct{ pattern, heading string }{
	{pattern: "word/document*.xml"},
	{pattern: "word/footnotes.xml", heading: "footnotes"},
	{pattern: "word/endnotes.xml", heading: "endnotes"},
	{pattern: "word/comments.xml", heading: "comments"},
	{pattern: "word/header*.xml", heading: "header"},
	{pattern: "word/footer*.xml", heading: "footer"},
}

// writeDocx writes the text as it would print with all tracked changes accepted, and then its notes, comments, headers
// and footers.
func writeDocx(out *output, archive *zip.Reader) error {
	for _, part := range docxParts {
		for _, file := range archive.File {
			if matches, _ := path.Match(part.pattern, file.Name); !matches {
				continue
			}
			if err := writeDocxPart(out, file, part.heading); err != nil {
				return damaged(err)
			}
		}
	}
	if out.size == 0 {
		return errors.New("has no text: it is empty, or holds only pictures")
	}
	return nil
}

// writeDocxPart writes the text of one XML file of the archive. A part without text gets no heading.
func writeDocxPart(out *output, file *zip.File, heading string) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	parser := docxParser{in: xml.NewDecoder(content), out: out, heading: heading}
	return parser.parse()
}

// A docxParser turns WordprocessingML into one line for each paragraph, and one for each row of a table.
type docxParser struct {
	in        *xml.Decoder
	out       *output
	heading   string // It goes before the first line, and is then cleared.
	line      []byte // The text of the line that has yet to be written.
	cellDepth int    // The number of table cells around the current element.
}

// parse reads elements until the XML ends or the output is full.
func (p *docxParser) parse() error {
	for !p.out.isFull() {
		token, err := p.in.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = p.startElement(token)
		case xml.EndElement:
			p.endElement(token.Name.Local)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// startElement adds what an opening tag stands for to the line, or skips an element that does not print.
func (p *docxParser) startElement(element xml.StartElement) error {
	name := element.Name.Local
	switch name {
	case "Fallback", "del", "moveFrom", "tabs", "pPrChange":
		return p.in.Skip() // These are a text box's second copy, deleted or moved text, and settings.
	case "t": // A run of text.
		var text string
		err := p.in.DecodeElement(&text, &element)
		p.add(text)
		return err
	case "tab":
		p.add("\t")
	case "br", "cr", "txbxContent": // A line break, or the start of a text box.
		p.endParagraph()
	case "noBreakHyphen":
		p.add("-")
	case "pStyle": // The style of a paragraph.
		p.add(headingMarker(attribute(element, "val")))
	case "ilvl": // The level of an item in a list.
		p.add(listMarker(attribute(element, "val")))
	case "footnoteReference", "endnoteReference":
		p.add("[" + strings.TrimSuffix(name, "Reference") + " " + attribute(element, "id") + "]")
	case "footnote", "endnote":
		if attribute(element, "type") != "" { // Only the separators between text and notes have a type.
			return p.in.Skip()
		}
		p.add("[" + name + " " + attribute(element, "id") + "] ")
	case "comment":
		p.add(attribute(element, "author") + ": ")
	case "tc": // A table cell.
		p.cellDepth++
		p.add("| ")
	}
	return nil
}

// endElement handles the closing tag of a table cell, a table row or a paragraph.
func (p *docxParser) endElement(name string) {
	switch name {
	case "tc":
		p.cellDepth--
	case "tr":
		if p.cellDepth == 0 { // The rows of a nested table stay on the line of the outer row.
			p.add("|")
			p.flushLine()
		}
	case "p":
		p.endParagraph()
	}
}

// endParagraph ends the line, except in a table cell, whose paragraphs are joined by spaces.
func (p *docxParser) endParagraph() {
	if p.cellDepth > 0 {
		p.add(" ")
		return
	}
	p.flushLine()
}

// add appends text to the current line.
func (p *docxParser) add(text string) { p.line = append(p.line, text...) }

// flushLine writes the current line, unless it is empty, and starts the next.
func (p *docxParser) flushLine() {
	if len(p.line) == 0 {
		return
	}
	if p.heading != "" {
		p.out.writeLine("--- " + p.heading + " ---")
		p.heading = ""
	}
	p.out.writeLine(string(p.line))
	p.line = p.line[:0]
}

// headingMarker returns the Markdown prefix for the styles Heading1 to Heading9, and "" for any other style.
func headingMarker(style string) string {
	const maxLevel = 9
	number, isHeading := strings.CutPrefix(strings.ToLower(style), "heading")
	level, err := strconv.Atoi(number)
	if !isHeading || err != nil || level < 1 || level > maxLevel {
		return ""
	}
	return strings.Repeat("#", level) + " "
}

// listMarker returns the indented bullet of a list item, whose level counts from zero.
func listMarker(level string) string {
	const maxIndent = 8
	indent, _ := strconv.Atoi(level) // A level that is no number counts as zero.
	return strings.Repeat("  ", min(max(indent, 0), maxIndent)) + "- "
}

// attribute returns the value of an element's attribute in any namespace, or "" if there is none of that name.
func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
