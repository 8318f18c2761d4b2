package pdf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// These are PDFium's numbers for the kinds of annotation that need more than their text.
const (
	linkAnnotation       = 2
	freeTextAnnotation   = 3
	highlightAnnotation  = 9
	strikeOutAnnotation  = 12
	stampAnnotation      = 13
	inkAnnotation        = 15
	popupAnnotation      = 16
	attachmentAnnotation = 17
	widgetAnnotation     = 20
)

// These are PDFium's numbers for the kinds of field that have no text.
const (
	buttonField    = 1
	checkBoxField  = 2
	radioField     = 3
	listField      = 5
	signatureField = 7
)

// annotations are what lies on top of a page.
type annotations struct {
	// fields go into the page's lines, and lines after them.
	fields []field
	lines  []string
}

// annotations returns the page's annotations. It gives the words that one highlights or strikes out that style.
func (p page) annotations(words []word) (found annotations) {
	for i := range p.int("FPDFPage_GetAnnotCount", p.page) {
		if annotation := p.pointer("FPDFPage_GetAnnot", p.page, uint64(i)); annotation != 0 {
			p.addAnnotation(&found, annotation, words)
			p.call("FPDFPage_CloseAnnot", annotation)
		}
	}
	return found
}

func (p page) addAnnotation(found *annotations, annotation uint64, words []word) {
	value := func(key string) string { return p.text("FPDFAnnot_GetStringValue", annotation, p.key(key)) }
	line := ""
	switch kind := p.int("FPDFAnnot_GetSubtype", annotation); kind {
	case popupAnnotation: // It shows the text of another.
	case widgetAnnotation:
		if text := p.fieldText(annotation); text != "" {
			found.fields = append(found.fields, field{text: text, box: p.boxOf(annotation)})
		}
	case freeTextAnnotation:
		text := markup.Comment(value("T"), value("Contents"))
		found.fields = append(found.fields, field{text: text, box: p.boxOf(annotation)})
	case linkAnnotation:
		line = p.linkLine(annotation, words)
	case attachmentAnnotation:
		name := ""
		if attachment := p.pointer("FPDFAnnot_GetFileAttachment", annotation); attachment != 0 {
			name = p.text("FPDFAttachment_GetName", attachment)
		}
		line = markup.Named("attachment", name)
	case stampAnnotation:
		line = markup.Named("stamp", cmp.Or(value("Contents"), value("Subj"), value("Name")))
	case inkAnnotation:
		line = markup.Named("drawn by hand", value("Contents"))
	default:
		style := map[int]markup.Style{highlightAnnotation: markup.Highlighted, strikeOutAnnotation: markup.Struck}[kind]
		quote := markWords(words, p.markedBoxes(annotation), style)
		if text := value("Contents"); text != "" {
			line = strings.TrimSpace(quote + " " + markup.Comment(value("T"), text))
		}
	}
	if line != "" && !slices.Contains(found.lines, line) {
		found.lines = append(found.lines, line)
	}
}

func (p page) boxOf(annotation uint64) box {
	p.call("FPDFAnnot_GetRect", annotation, p.scratch)
	x1, y1, x2, y2 := p.float(0), p.float(1), p.float(2), p.float(3)
	return box{left: min(x1, x2), bottom: min(y1, y2), right: max(x1, x2), top: max(y1, y2)}
}

// markedBoxes returns a box for each line of the text that an annotation marks.
func (p page) markedBoxes(annotation uint64) (boxes []box) {
	for i := range p.int("FPDFAnnot_CountAttachmentPoints", annotation) {
		p.call("FPDFAnnot_GetAttachmentPoints", annotation, uint64(i), p.scratch)
		xs := []float64{p.float(0), p.float(2), p.float(4), p.float(6)}
		ys := []float64{p.float(1), p.float(3), p.float(5), p.float(7)}
		marked := box{left: slices.Min(xs), bottom: slices.Min(ys), right: slices.Max(xs), top: slices.Max(ys)}
		boxes = append(boxes, marked)
	}
	return boxes
}

// markWords adds a style to the words in some boxes. It returns the start of their text in quotes, or "".
func markWords(words []word, boxes []box, style markup.Style) string {
	const maxQuote = 80
	var texts []string
	for i, w := range words {
		x, y := (w.left+w.right)/2, w.baseline+w.size/3
		holdsWord := func(b box) bool { return x >= b.left && x <= b.right && y >= b.bottom && y <= b.top }
		if slices.ContainsFunc(boxes, holdsWord) {
			words[i].style |= style
			texts = append(texts, w.text)
		}
	}
	if texts == nil {
		return ""
	}
	return `"` + reply.Clip(strings.Join(texts, " "), maxQuote) + `"`
}

// linkLine names a link that leads out of the document, unless its text spells its address.
func (p page) linkLine(annotation uint64, words []word) string {
	action := p.pointer("FPDFLink_GetAction", p.pointer("FPDFAnnot_GetLink", annotation))
	address := strings.TrimRight(string(p.bytes("FPDFAction_GetURIPath", p.handle, action)), "\x00")
	if address == "" {
		return ""
	}
	quote := markWords(words, []box{p.boxOf(annotation)}, 0)
	if strings.Contains(quote, strings.TrimSuffix(strings.TrimPrefix(address, "mailto:"), "/")) {
		return ""
	}
	return strings.TrimSpace(quote + " " + markup.Named("link", address))
}

// fieldText returns a form's field as in "[Surname: Okafor]" or "[x] (Married)", or "" for a button.
func (p page) fieldText(annotation uint64) string {
	get := func(what string) string { return p.text("FPDFAnnot_GetFormField"+what, p.form, annotation) }
	kind := p.int("FPDFAnnot_GetFormFieldType", p.form, annotation)
	if kind < 0 { // The file has a field, but no form that lists it.
		stored := func(key string) string { return p.text("FPDFAnnot_GetStringValue", annotation, p.key(key)) }
		return markup.Named(cmp.Or(stored("T"), "field"), stored("V"))
	}
	name := cmp.Or(get("AlternateName"), get("Name"), "field")
	isTicked := func() bool { return p.int("FPDFAnnot_IsChecked", p.form, annotation) != 0 }
	switch kind {
	case buttonField:
		return ""
	case checkBoxField:
		return markup.Box(isTicked()) + " (" + name + ")"
	case radioField:
		return markup.Box(isTicked()) + " (" + name + ": " + get("ExportValue") + ")"
	case signatureField:
		if p.int("FPDFAnnot_HasKey", annotation, p.key("V")) != 0 {
			return markup.Named(name, "signed; the signature is not checked")
		}
	case listField:
		var chosen []string
		for i := range p.int("FPDFAnnot_GetOptionCount", p.form, annotation) {
			if p.int("FPDFAnnot_IsOptionSelected", p.form, annotation, uint64(i)) != 0 {
				chosen = append(chosen, p.text("FPDFAnnot_GetOptionLabel", p.form, annotation, uint64(i)))
			}
		}
		return markup.Named(name, cmp.Or(strings.Join(chosen, "; "), "(empty)"))
	}
	return markup.Named(name, cmp.Or(get("Value"), "(empty)"))
}
