// Package xlsx reads, changes and makes Excel workbooks. Start with WriteText, SetCells or Create.
//
// It reads a sheet as a stream, so the first rows of a large one come at once. Package excelize, which makes new
// workbooks, would load all of a file to read it, and would write every part anew to change it.
package xlsx

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A book is what all the sheets of a workbook have in common.
type book struct {
	*office.Part
	names    []string
	sheets   []*xmltree.Node
	from1904 bool
	// awaitsCalculation says that the program which saved the file has left the formulas to the next one.
	awaitsCalculation bool
	// looks and isUnlocked are by a cell's style.
	looks      []grid.Look
	isUnlocked map[int]bool

	// strings are the shared texts that have been read so far. nextString reads another, and stop ends that.
	strings    []grid.Text
	nextString func() (*xmltree.Node, bool)
	stop       func()
}

// openBook reads a workbook's list of sheets and its styles. The caller must call the book's stop.
func openBook(main *office.Part) *book {
	root := main.Root()
	b := &book{
		Part:              main,
		sheets:            slices.Collect(root.Child("sheets").Each("sheet")),
		from1904:          root.Child("workbookPr").Flag("date1904"),
		awaitsCalculation: root.Child("calcPr").Flag("fullCalcOnLoad"),
		isUnlocked:        map[int]bool{},
	}
	for _, sheet := range b.sheets {
		b.names = append(b.names, sheet.Attr("name"))
	}
	b.readStyles(main.First("styles").Root())
	items := slices.Values([]*xmltree.Node(nil))
	if part := main.First("sharedStrings"); part != nil {
		items = main.Archive.Walk(part.Name, takeChildren)
	}
	b.nextString, b.stop = iter.Pull(items)
	return b
}

func takeChildren(n *xmltree.Node) xmltree.Step {
	if n.Parent == nil {
		return xmltree.Enter
	}
	return xmltree.Take
}

func (b *book) readStyles(styles *xmltree.Node) {
	custom := map[int]string{}
	for format := range styles.Child("numFmts").Each("numFmt") {
		custom[format.Int("numFmtId", 0)] = format.Attr("formatCode")
	}
	fonts := slices.Collect(styles.Child("fonts").Below("font"))
	formats := map[int]*numfmt.Format{}
	for style := range styles.Child("cellXfs").Each("xf") {
		id := style.Int("numFmtId", 0)
		if formats[id] == nil {
			formats[id] = numfmt.ByID(id, custom)
		}
		look := grid.Look{Format: formats[id]}
		if font := style.Int("fontId", 0); font >= 0 && font < len(fonts) {
			look.Style = fontStyle(fonts[font]) & markup.Struck
		}
		if protection := style.Child("protection"); protection.Attr("locked") != "" && !protection.Flag("locked") {
			b.isUnlocked[len(b.looks)] = true
		}
		b.looks = append(b.looks, look)
	}
}

// look returns what a cell's style does to it.
func (b *book) look(style int) grid.Look {
	if style < 0 || style >= len(b.looks) {
		return grid.Look{}
	}
	return b.looks[style]
}

func fontStyle(font *xmltree.Node) markup.Style {
	position := font.Child("vertAlign").Attr("val")
	return markup.Style(0).
		With(markup.Struck, font.Child("strike").IsOn()).
		With(markup.Raised, position == "superscript").
		With(markup.Lowered, position == "subscript")
}

// sharedString returns a shared text by its index, and reads the list only as far as that.
func (b *book) sharedString(index int) (text grid.Text, ok bool) {
	for index >= len(b.strings) {
		item, more := b.nextString()
		if !more {
			return text, false
		}
		b.strings = append(b.strings, richText(item))
	}
	return b.strings[index], true
}

// richText returns the text in a shared string, an inline one or a comment. A guide to its pronunciation is left out.
func richText(item *xmltree.Node) grid.Text {
	if item.Child("r") == nil {
		return grid.Text{Plain: unescape(item.Child("t").Content())}
	}
	pieces := []markup.Piece{{Text: unescape(item.Child("t").Content())}}
	for run := range item.Each("r") {
		font := run.Child("rPr")
		text := markup.InFont(unescape(run.Child("t").Content()), font.Child("rFont").Attr("val"))
		pieces = append(pieces, markup.Piece{Text: text, Style: fontStyle(font)})
	}
	return grid.TextOf(pieces)
}

// escapedCharacter is how Excel writes a character that XML cannot hold, such as _x000D_.
var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter.ReplaceAllStringFunc(text, func(escaped string) string {
		code, _ := strconv.ParseInt(strings.Trim(escaped, "_x"), 16, 32)
		return string(rune(code))
	})
}

// escape keeps Excel from taking a text such as _x0041_ for the character that it would stand for.
func escape(text string) string { return escapedCharacter.ReplaceAllString(text, "_x005F$0") }
