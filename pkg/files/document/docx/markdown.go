package docx

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	extended "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
)

// A converter turns parsed Markdown into WordprocessingML.
type converter struct {
	draft
	source   []byte
	pictures int
}

// A setting is what the blocks around a paragraph do to it.
type setting struct {
	style string
	// depth is the number of lists around it. listID is set for the paragraph that has an item's number or bullet.
	depth, listID int
	alignment     string
	// start is a run that comes before its text.
	start string
}

// A font is what the elements around some text do to it.
type font struct {
	style, position            string
	isBold, isItalic, isStruck bool
}

func (c *converter) blocks(parent ast.Node, s setting) string {
	var xml strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		xml.WriteString(c.block(n, s))
		s.listID, s.start = 0, ""
	}
	return xml.String()
}

func (c *converter) block(n ast.Node, s setting) string {
	switch n := n.(type) {
	case *ast.Heading:
		s.style = fmt.Sprint("Heading", n.Level)
	case *ast.Blockquote:
		s.style = "Quote"
		return c.blocks(n, s)
	case *ast.List:
		return c.list(n, s)
	case *ast.ThematicBreak:
		return paragraph(setting{style: "Rule"}, "")
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		s.style = "SourceCode"
		return paragraph(s, linesRun(string(n.Lines().Value(c.source))))
	case *ast.HTMLBlock:
		source := string(n.Lines().Value(c.source))
		if n.HasClosure() {
			source += string(n.ClosureLine.Value(c.source))
		}
		return paragraph(s, linesRun(source))
	case *extended.Table:
		return c.table(n)
	case *extended.FootnoteList:
		c.addFootnotes(n)
		return ""
	case *ast.LinkReferenceDefinition:
		return ""
	}
	return paragraph(s, c.inline(n, font{}))
}

func paragraph(s setting, runs string) string {
	properties := ""
	if s.style != "" {
		properties = `<w:pStyle w:val="` + s.style + `"/>`
	}
	if s.listID != 0 {
		properties += fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`, s.depth-1, s.listID)
	} else if s.depth > 0 {
		properties += fmt.Sprintf(`<w:ind w:left="%d"/>`, indentAt(s.depth-1))
	}
	if s.alignment != "" {
		properties += `<w:jc w:val="` + s.alignment + `"/>`
	}
	return "<w:p><w:pPr>" + properties + "</w:pPr>" + s.start + runs + "</w:p>"
}

func (c *converter) list(n *ast.List, s setting) string {
	s.style, s.depth, s.listID = "ListParagraph", min(s.depth+1, levels), bulletsID
	if n.IsOrdered() {
		s.listID = firstListID + len(c.Lists)
		c.Lists = append(c.Lists, numberedList{ID: s.listID, Level: s.depth - 1, Start: n.Start})
	}
	var xml strings.Builder
	for item := n.FirstChild(); item != nil; item = item.NextSibling() {
		if !item.HasChildren() {
			xml.WriteString(paragraph(s, ""))
		}
		xml.WriteString(c.blocks(item, s))
	}
	return xml.String()
}

// table returns a table as wide as the page, and an empty paragraph that keeps it apart from what follows.
func (c *converter) table(n *extended.Table) string {
	const pageWidth = 9000 // In twentieths of a point.
	var xml strings.Builder
	xml.WriteString(`<w:tbl><w:tblPr><w:tblStyle w:val="TableGrid"/><w:tblW w:w="5000" w:type="pct"/></w:tblPr>`)
	gridColumn := fmt.Sprintf(`<w:gridCol w:w="%d"/>`, pageWidth/len(n.Alignments))
	xml.WriteString("<w:tblGrid>" + strings.Repeat(gridColumn, len(n.Alignments)))
	xml.WriteString("</w:tblGrid>")
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		isHeading := row.Kind() == extended.KindTableHeader
		xml.WriteString("<w:tr>")
		if isHeading {
			xml.WriteString("<w:trPr><w:tblHeader/></w:trPr>")
		}
		column := 0
		for cell := row.FirstChild(); cell != nil; cell, column = cell.NextSibling(), column+1 {
			s := setting{style: "TableText"}
			if alignment := n.Alignments[min(column, len(n.Alignments)-1)]; alignment != extended.AlignNone {
				s.alignment = alignment.String()
			}
			xml.WriteString("<w:tc>" + paragraph(s, c.inline(cell, font{isBold: isHeading})) + "</w:tc>")
		}
		xml.WriteString("</w:tr>")
	}
	return xml.String() + "</w:tbl>" + paragraph(setting{style: "TableText"}, "")
}

const footnoteStyle = `<w:rPr><w:rStyle w:val="FootnoteReference"/></w:rPr>`

func (c *converter) addFootnotes(list ast.Node) {
	s := setting{style: "FootnoteText", start: "<w:r>" + footnoteStyle + "<w:footnoteRef/></w:r>" + run(font{}, " ")}
	for n := list.FirstChild(); n != nil; n = n.NextSibling() {
		if note, ok := n.(*extended.Footnote); ok {
			content := withLastParagraph(c.blocks(note, s))
			c.Footnotes += fmt.Sprintf(`<w:footnote w:id="%d">%s</w:footnote>`, note.Index, content)
		}
	}
}

// inline returns the runs for the text in a block, or in an element of its text.
func (c *converter) inline(parent ast.Node, f font) string {
	var xml strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if tag, ok := n.(*ast.RawHTML); ok {
			xml.WriteString(f.applyTag(string(tag.Segments.Value(c.source))))
		} else {
			xml.WriteString(c.span(n, f))
		}
	}
	return xml.String()
}

var breakTag = regexp.MustCompile(`(?i)^<br\s*/?>$`)

// applyTag changes the font for one of the few HTML tags that stand for formatting. Any other tag stays text, and
// its run is returned.
func (f *font) applyTag(tag string) (runs string) {
	switch lower := strings.ToLower(tag); {
	case lower == "<sup>":
		f.position = "superscript"
	case lower == "<sub>":
		f.position = "subscript"
	case lower == "</sup>" || lower == "</sub>":
		f.position = ""
	case breakTag.MatchString(tag):
		return run(*f, markup.Break)
	default:
		return run(*f, tag)
	}
	return ""
}

func (c *converter) span(n ast.Node, f font) string {
	switch n := n.(type) {
	case *ast.Text:
		text := string(n.Value(c.source))
		if !n.IsRaw() {
			text = resolveEscapes(text)
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			text += markup.Break
		}
		return run(f, text)
	case *ast.String:
		return run(f, string(n.Value))
	case *ast.Emphasis:
		f.isBold, f.isItalic = f.isBold || n.Level > 1, f.isItalic || n.Level == 1
	case *extended.Strikethrough:
		f.isStruck = true
	case *ast.CodeSpan:
		f.style = "VerbatimChar"
	case *ast.Link:
		return c.link(resolveEscapes(string(n.Destination)), f, func(f font) string { return c.inline(n, f) })
	case *ast.AutoLink:
		address := string(n.URL(c.source))
		if n.AutoLinkType == ast.AutoLinkEmail {
			address = "mailto:" + strings.TrimPrefix(address, "mailto:")
		}
		return c.link(address, f, func(f font) string { return run(f, string(n.Label(c.source))) })
	case *ast.Image:
		c.pictures++
		return run(f, "[picture: ") + c.inline(n, f) + run(f, ", "+string(n.Destination)+"]")
	case *extended.TaskCheckBox:
		if n.IsChecked {
			return run(f, "☒ ")
		}
		return run(f, "☐ ")
	case *extended.FootnoteLink:
		return fmt.Sprintf(`<w:r>%s<w:footnoteReference w:id="%d"/></w:r>`, footnoteStyle, n.Index)
	}
	return c.inline(n, f)
}

// escapes matches a backslash before punctuation, and a reference to a character.
var escapes = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;`)

func resolveEscapes(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(escape string) string {
		if escape[0] == '\\' {
			return escape[1:]
		}
		return html.UnescapeString(escape)
	})
}

// link returns the runs of a link to a page or an e-mail address. Any other address, which could start a program or
// reach a file server, follows its text as text.
func (c *converter) link(address string, f font, runs func(font) string) string {
	parsed, err := url.Parse(address)
	switch {
	case strings.HasPrefix(address, "#") || address == "":
		return runs(f)
	case err != nil || !slices.Contains([]string{"http", "https", "mailto"}, parsed.Scheme):
		return runs(f) + run(f, " ("+address+")")
	}
	c.Links = append(c.Links, string(util.URLEscape([]byte(address), false)))
	f.style = "Hyperlink"
	return fmt.Sprintf(`<w:hyperlink r:id="link%d">%s</w:hyperlink>`, len(c.Links)-1, runs(f))
}

func run(f font, text string) string {
	properties := ""
	if f.style != "" {
		properties = `<w:rStyle w:val="` + f.style + `"/>`
	}
	if f.isBold {
		properties += "<w:b/>"
	}
	if f.isItalic {
		properties += "<w:i/>"
	}
	if f.isStruck {
		properties += "<w:strike/>"
	}
	if f.position != "" {
		properties += `<w:vertAlign w:val="` + f.position + `"/>`
	}
	return "<w:r><w:rPr>" + properties + "</w:rPr>" + runContent("w:", text) + "</w:r>"
}

// linesRun returns a run with some lines as they are written.
func linesRun(lines string) string {
	var content []string
	for line := range strings.Lines(lines) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
		content = append(content, textElement("w:", "t", line))
	}
	return "<w:r>" + strings.Join(content, "<w:br/>") + "</w:r>"
}
