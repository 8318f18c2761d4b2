// Package web reads HTML, and the formats that are made of it: EPUB books and e-mail. Start with WriteHTML, WriteBook
// or WriteEmail.
package web

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
)

// WriteHTML writes the text of a page, as Markdown.
func WriteHTML(out *markup.Output, data []byte) error {
	contentType := "text/html"
	if utf8.Valid(data) {
		contentType += "; charset=utf-8" // The library would judge by the first kilobyte alone.
	}
	decoded, err := charset.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))), contentType)
	if err != nil {
		return office.Damaged(err)
	}
	lines, err := linesOf(decoded)
	out.Line(lines...)
	return err
}

// linesOf returns the lines of a page in UTF-8.
func linesOf(source io.Reader) ([]string, error) {
	root, err := html.ParseWithOptions(source, html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, office.Damaged(err)
	}
	return linesIn(root, 0), nil
}

// A page collects the lines of some HTML.
type page struct {
	lines []string
	// pieces are those of the line that has yet to end, which starts with label.
	pieces []markup.Piece
	label  string
	// quotes starts each line in a quotation. depth is the number of lists around the current element.
	quotes string
	depth  int
}

func linesIn(parent *html.Node, style markup.Style) []string {
	p := &page{}
	p.children(parent, style)
	p.endLine()
	return p.lines
}

func (p *page) endLine() {
	if text := strings.TrimSpace(markup.CollapseSpaces(markup.Text(p.pieces...))); text != "" {
		p.lines = append(p.lines, p.quotes+p.label+text)
		p.label = ""
	}
	p.pieces = p.pieces[:0]
}

func (p *page) addLines(lines ...string) {
	p.endLine()
	for _, line := range lines {
		p.lines = append(p.lines, p.quotes+line)
	}
}

func (p *page) add(text string, style markup.Style) {
	p.pieces = append(p.pieces, markup.Piece{Text: text, Style: style})
}

func (p *page) children(parent *html.Node, style markup.Style) {
	for n := range parent.ChildNodes() {
		p.node(n, style)
	}
}

func (p *page) node(n *html.Node, style markup.Style) {
	switch n.Type {
	case html.TextNode:
		p.add(n.Data, style)
	case html.ElementNode:
		p.element(n, style|styleOf(n))
	default:
	}
}

// blocks are the elements that start and end a line, other than those with a case of their own.
var blocks = []atom.Atom{
	atom.Address, atom.Article, atom.Aside, atom.Body, atom.Br, atom.Caption, atom.Center, atom.Dd, atom.Details,
	atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.Header,
	atom.Hr, atom.Legend, atom.Li, atom.Main, atom.Nav, atom.P, atom.Section, atom.Summary, atom.Title,
	atom.Tr, atom.Td, atom.Th,
}

func (p *page) element(n *html.Node, style markup.Style) {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Annotation, atom.Rp:
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.endLine()
		p.label += markup.Heading(int(n.Data[1] - '0'))
		p.block(n, style)
		p.label = ""
	case atom.Ul, atom.Ol:
		p.list(n, style)
	case atom.Blockquote:
		p.endLine()
		p.quotes += "> "
		p.block(n, style)
		p.quotes = strings.TrimSuffix(p.quotes, "> ")
	case atom.Pre:
		p.addLines(slices.Concat([]string{"```"}, strings.Split(contentOf(n), "\n"), []string{"```"})...)
	case atom.Table:
		p.table(n, style)
	case atom.A:
		p.link(n, style)
	case atom.Img, atom.Svg, atom.Video, atom.Audio, atom.Iframe, atom.Input, atom.Select:
		p.add(describe(n), style)
	default:
		if slices.Contains(blocks, n.DataAtom) {
			p.block(n, style)
		} else {
			p.children(n, style)
		}
	}
}

func (p *page) block(n *html.Node, style markup.Style) {
	p.endLine()
	p.children(n, style)
	p.endLine()
}

func (p *page) list(n *html.Node, style markup.Style) {
	p.endLine()
	p.depth++
	number := intAttribute(n, "start", 1)
	for item := range n.ChildNodes() {
		if item.DataAtom == atom.Li {
			p.label = markup.Indent(p.depth-1) + "- "
			if number = intAttribute(item, "value", number); n.DataAtom == atom.Ol {
				p.label = markup.Indent(p.depth-1) + markup.Numeral(number, attribute(n, "type")) + ". "
			}
			number++
		}
		p.node(item, style)
		p.label = ""
	}
	p.endLine()
	p.depth--
}

// link adds a link's text, with its address if that leads out of the document.
func (p *page) link(n *html.Node, style markup.Style) {
	start, lines := len(p.pieces), len(p.lines)
	p.children(n, style)
	address := attribute(n, "href")
	if len(p.lines) == lines && start <= len(p.pieces) && !strings.HasPrefix(address, "#") &&
		!strings.HasPrefix(address, "javascript:") {
		p.pieces = append(p.pieces[:start], markup.Link(p.pieces[start:], address)...)
	}
}

// describe returns what stands for a picture, another medium, or a field of a form.
func describe(n *html.Node) string {
	switch kind := strings.ToLower(attribute(n, "type")); {
	case n.DataAtom == atom.Img && hasAttribute(n, "alt") && attribute(n, "alt") == "", kind == "hidden":
		return "" // The author has said that it means nothing.
	case n.DataAtom == atom.Img:
		return markup.Named("picture", attribute(n, "alt"))
	case n.DataAtom == atom.Svg && strings.TrimSpace(contentOf(n)) == "":
		return ""
	case n.DataAtom == atom.Svg:
		return markup.Named("picture", contentOf(n))
	case kind == "checkbox" || kind == "radio":
		return markup.Box(hasAttribute(n, "checked"))
	case n.DataAtom == atom.Input:
		return markup.Named("field", attribute(n, "value"))
	case n.DataAtom == atom.Select:
		var chosen *html.Node
		for option := range n.Descendants() {
			if option.DataAtom == atom.Option && (chosen == nil || hasAttribute(option, "selected")) {
				chosen = option
			}
		}
		return markup.Named("field", contentOf(cmp.Or(chosen, n)))
	}
	return markup.Named(n.Data, attribute(n, "src"))
}

var elementStyles = map[atom.Atom]markup.Style{
	atom.Sup: markup.Raised, atom.Sub: markup.Lowered, atom.Mark: markup.Highlighted,
	atom.S: markup.Struck, atom.Strike: markup.Struck, atom.Del: markup.Struck, atom.Ins: markup.Inserted,
}

var inlineStyles = map[string]markup.Style{
	"display:none": markup.Hidden, "visibility:hidden": markup.Hidden, "line-through": markup.Struck,
	"vertical-align:super": markup.Raised, "vertical-align:sub": markup.Lowered,
}

// styleOf returns the style that an element's name and its own attributes give it. Style sheets are not applied.
func styleOf(n *html.Node) markup.Style {
	style := elementStyles[n.DataAtom].With(markup.Hidden, hasAttribute(n, "hidden"))
	if attribute(n, "epub:type") == "noteref" || attribute(n, "role") == "doc-noteref" {
		style |= markup.Raised
	}
	if css := attribute(n, "style"); css != "" {
		css = strings.ToLower(strings.ReplaceAll(css, " ", ""))
		for declaration, effect := range inlineStyles {
			if strings.Contains(css, declaration) {
				style |= effect
			}
		}
	}
	return style
}

func contentOf(parent *html.Node) string {
	var text strings.Builder
	for n := range parent.Descendants() {
		if n.Type == html.TextNode && n.Parent.DataAtom != atom.Style {
			text.WriteString(n.Data)
		} else if n.DataAtom == atom.Br {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func hasAttribute(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}

func intAttribute(n *html.Node, name string, otherwise int) int {
	if number, err := strconv.Atoi(attribute(n, name)); err == nil {
		return number
	}
	return otherwise
}
