package pdf

import (
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A pageText is what has been read of one page.
type pageText struct {
	lines            []string
	hasText, hasGaps bool
	err              error
}

// A page is one that is open, with the handle of its characters.
type page struct {
	*document
	page, characters uint64
}

// openPage opens the page of a number, from 1. It reports false if the page is damaged. The caller must close it.
func (d *document) openPage(number int) (p page, ok bool) {
	p = page{document: d, page: d.pointer("FPDF_LoadPage", d.handle, uint64(number-1))}
	if p.page != 0 && d.form != 0 {
		d.call("FORM_OnAfterLoadPage", p.page, d.form)
	}
	return p, p.page != 0
}

func (p page) close() {
	if p.form != 0 {
		p.call("FORM_OnBeforeClosePage", p.page, p.form)
	}
	p.call("FPDF_ClosePage", p.page)
}

// readPage returns a page's text with its form's values in their places, and then its comments and links.
func (d *document) readPage(number int) pageText {
	p, ok := d.openPage(number)
	if !ok {
		return pageText{lines: []string{"[this page is damaged]"}, hasGaps: true, err: d.err}
	}
	defer p.close()
	p.characters = d.pointer("FPDFText_LoadPage", p.page)
	defer d.call("FPDFText_ClosePage", p.characters)

	rules, pictures := p.drawings()
	words := p.words(len(rules) > 0)
	notes := p.annotations(words)
	strike(words, rules)
	lines := joinRows(linesOf(words))
	for _, field := range notes.fields {
		lines = withField(lines, field)
	}
	text := pageText{lines: layOut(lines), hasText: len(lines) > 0}
	switch {
	case !text.hasText:
		text.lines = []string{"[no text: this page is blank or scanned; as: image shows it]"}
		text.hasGaps = d.int("FPDFPage_CountObjects", p.page) > 0
	case pictures > 0:
		text.lines = append(text.lines, markup.Named(reply.Count(pictures, "picture"), ""))
	}
	text.lines, text.err = append(text.lines, notes.lines...), d.err
	return text
}

// A box is a rectangle in a page's own units, in which y grows upward.
type box struct{ left, bottom, right, top float64 }

// drawings returns the thin level lines on the page, and the number of its pictures that are larger than an icon.
func (p page) drawings() (rules []box, pictures int) {
	const (
		pathObject, imageObject = 2, 3
		maxRuleHeight           = 2.5
		maxIconSize             = 24
	)
	for i := range p.int("FPDFPage_CountObjects", p.page) {
		object := p.pointer("FPDFPage_GetObject", p.page, uint64(i))
		kind := p.int("FPDFPageObj_GetType", object)
		if kind != pathObject && kind != imageObject {
			continue
		}
		p.call("FPDFPageObj_GetBounds", object, p.scratch, p.scratch+4, p.scratch+8, p.scratch+12)
		b := box{left: p.float(0), bottom: p.float(1), right: p.float(2), top: p.float(3)}
		if kind == imageObject && min(b.right-b.left, b.top-b.bottom) > maxIconSize {
			pictures++
		} else if kind == pathObject && b.top-b.bottom < maxRuleHeight && b.right-b.left > maxRuleHeight {
			rules = append(rules, b)
		}
	}
	return rules, pictures
}
