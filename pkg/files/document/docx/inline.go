package docx

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// inline returns the pieces in a paragraph, or in an element of one, whose text has a look unless it says otherwise.
func (r *reader) inline(parent *xmltree.Node, around look) (pieces []markup.Piece) {
	add := func(text string) { pieces = append(pieces, markup.Piece{Text: text, Style: around.style}) }
	for _, n := range office.Content(parent) {
		switch n.Name {
		case "pPr", "rPr", "sdtPr":
		case "r":
			properties := n.Child("rPr")
			own := r.styles.look(around, properties.Child("rStyle").Attr("val")).with(properties)
			pieces = append(pieces, r.run(n, own)...)
		case "ins", "moveTo":
			pieces = append(pieces, r.revision(n, around, markup.Inserted)...)
		case "del", "moveFrom":
			pieces = append(pieces, r.revision(n, around, markup.Deleted)...)
		case "hyperlink":
			pieces = append(pieces, markup.Link(r.inline(n, around), r.part.Address(n.Attr(":id")))...)
		case "fldSimple":
			pieces = append(pieces, markup.Link(r.inline(n, around), linkIn(n.Attr("instr")))...)
		case "oMath":
			add(office.Math(n))
		case "commentRangeStart", "commentRangeEnd":
			r.noteCommentRange(n)
		default:
			if box := n.Child("sdtPr", "checkbox"); box != nil {
				add(markup.Box(box.Child("checked").IsOn()))
			} else {
				pieces = append(pieces, r.inline(n, around)...)
			}
		}
	}
	return pieces
}

// revision returns the pieces of a tracked change, and notes its author.
func (r *reader) revision(n *xmltree.Node, around look, style markup.Style) []markup.Piece {
	const maxNamed = 20
	name := cmp.Or(n.Attr("author"), "someone")
	if !slices.Contains(r.revisers, name) && len(r.revisers) < maxNamed {
		r.revisers = append(r.revisers, name)
	}
	around.style |= style
	return r.inline(n, around)
}

// run returns the pieces of a run of text.
func (r *reader) run(run *xmltree.Node, l look) (pieces []markup.Piece) {
	addMark := func(text string) {
		pieces = append(pieces, markup.Piece{Text: text, Style: l.style &^ (markup.Raised | markup.Lowered)})
	}
	for _, n := range office.Content(run) {
		switch n.Name {
		case "t", "delText", "tab", "br", "cr", "noBreakHyphen":
			if piece := textPiece(n, l); !r.isInFieldCode() {
				pieces = append(pieces, piece)
				r.quote(piece)
			}
		case "ptab":
			addMark("\t")
		case "sym":
			code, _ := strconv.ParseInt(n.Attr("char"), 16, 32)
			symbol := markup.InFont(string(rune(code)), n.Attr("font"))
			pieces = append(pieces, markup.Piece{Text: symbol, Style: l.style})
		case "footnoteReference", "endnoteReference", "commentReference":
			addMark(r.noteMark(strings.TrimSuffix(n.Name, "Reference"), n.Attr("id")))
		case "instrText", "delInstrText":
			if len(r.fields) > 0 {
				r.fields[len(r.fields)-1].code += n.Text
			}
		case "fldChar":
			addMark(r.fieldMark(n))
		case "drawing", "pict", "object":
			addMark(r.drawing(n))
		case "ruby":
			pieces = append(pieces, r.inline(n.Child("rubyBase"), l)...)
		case "AlternateContent":
			pieces = append(pieces, r.run(n, l)...)
		}
	}
	return pieces
}

// textOf returns the text that an element of a run stands for. A break that only starts a page is a space.
func textOf(n *xmltree.Node) string {
	switch {
	case n.Name == "tab":
		return "\t"
	case n.Name == "noBreakHyphen":
		return "-"
	case n.Name == "br" && (n.Attr("type") == "page" || n.Attr("type") == "column"):
		return " "
	case n.Name == "br" || n.Name == "cr":
		return markup.Break
	}
	return n.Text
}

// textPiece returns the piece for an element that textOf knows. One in a font of symbols has no Source, since the
// letters that are stored are not those that show.
func textPiece(n *xmltree.Node, l look) markup.Piece {
	text := textOf(n)
	if shown := markup.InFont(n.Text, l.font); shown != n.Text {
		return markup.Piece{Text: shown, Style: l.style}
	}
	return markup.Piece{Text: text, Style: l.style, Source: n}
}

// noteMark returns what stands for a note in the text. Notes are numbered in the order in which they are met.
func (r *reader) noteMark(kind, id string) string {
	if r.notes[kind][id] == 0 {
		r.notes[kind][id] = len(r.notes[kind]) + 1
	}
	return fmt.Sprintf("[%s %d]", kind, r.notes[kind][id])
}

// noteCommentRange starts or ends the text that a comment is about.
func (r *reader) noteCommentRange(n *xmltree.Node) {
	r.quoting = slices.DeleteFunc(r.quoting, func(id string) bool { return id == n.Attr("id") })
	if n.Name == "commentRangeStart" {
		r.quoting = append(r.quoting, n.Attr("id"))
	}
}

// quote adds a piece to what the open comments are about, of which the start is kept.
func (r *reader) quote(piece markup.Piece) {
	const maxQuote = 80
	if piece.Style&markup.Deleted != 0 {
		return
	}
	r.quoting = slices.DeleteFunc(r.quoting, func(id string) bool {
		whole := r.quotes[id] + piece.Text
		r.quotes[id] = reply.Clip(whole, maxQuote)
		return len(whole) > maxQuote
	})
}

// A field is a code, such as HYPERLINK "https://example.com", followed by the text that it has given.
type field struct {
	code        string
	isPastCode  bool
	linkAddress string
}

func (r *reader) isInFieldCode() bool {
	return len(r.fields) > 0 && !r.fields[len(r.fields)-1].isPastCode
}

// fieldMark follows the begin, the middle or the end of a field, and returns what is shown there.
func (r *reader) fieldMark(n *xmltree.Node) string {
	kind := n.Attr("fldCharType")
	if kind == "begin" {
		r.fields = append(r.fields, &field{})
		return formValue(n.Child("ffData"))
	}
	if len(r.fields) == 0 {
		return ""
	}
	current := r.fields[len(r.fields)-1]
	if kind == "separate" {
		if current.isPastCode, current.linkAddress = true, linkIn(current.code); current.linkAddress != "" {
			return "["
		}
		return ""
	}
	if r.fields = r.fields[:len(r.fields)-1]; current.linkAddress != "" {
		return "](" + current.linkAddress + ")"
	}
	return ""
}

var linkCode = regexp.MustCompile(`^\s*HYPERLINK\s+"([^"]+)"`)

// linkIn returns the address in a field's code, if it is a link out of the document.
func linkIn(code string) string {
	if match := linkCode.FindStringSubmatch(code); match != nil {
		return match[1]
	}
	return ""
}

// formValue returns what a box or a list in one of Word's older forms shows.
func formValue(form *xmltree.Node) string {
	if box := form.Child("checkBox"); box != nil {
		return markup.Box(cmp.Or(box.Child("checked"), box.Child("default")).IsOn())
	}
	list := form.Child("ddList")
	entries := slices.Collect(list.Each("listEntry"))
	chosen := cmp.Or(list.Child("result"), list.Child("default")).Int("val", 0)
	if chosen >= 0 && chosen < len(entries) {
		return entries[chosen].Attr("val")
	}
	return ""
}

// drawing returns what stands for a drawing in its paragraph. The text in it goes on the lines that follow.
func (r *reader) drawing(n *xmltree.Node) string {
	before := len(r.following)
	for box := range n.Below("txbxContent") {
		for _, l := range r.blocks(box) {
			if l.String() != "" && !l.isRow() {
				l.prefix = prefix{text: "[text box] " + l.prefix.text, pattern: `\[text box\] ` + l.prefix.pattern}
			}
			r.following = append(r.following, l)
		}
	}
	data := n.Find("graphicData")
	switch {
	case n.Find("OLEObject") != nil:
		return markup.Named("embedded object", n.Find("OLEObject").Attr("ProgID"))
	case n.Find("textpath").Attr("string") != "":
		return markup.Named("watermark or WordArt", n.Find("textpath").Attr("string"))
	case n.Find("pic") != nil, n.Find("imagedata") != nil:
		return office.Picture(n.Find("docPr"))
	case data.Child("chart") != nil, data.Child("relIds") != nil:
		for _, text := range r.part.Graphic(data) {
			r.following = append(r.following, plainLine(text))
		}
	case len(r.following) == before:
		return markup.Named("shape", n.Find("docPr").Attr("descr"))
	}
	return ""
}
