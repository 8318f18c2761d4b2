package pdf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/png"

	"github.com/tetratelabs/wazero/api"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

const (
	// maxDrawn is the most pages in one answer.
	maxDrawn = 4
	// longSide is the most pixels that a model's API takes without scaling them down.
	longSide = 1568
)

// Draw returns the pages that choice picks, of which only the first few have an image. With no choice, it picks the
// first page.
func (e *Engine) Draw(data []byte, choice string) (pages []wire.Page, err error) {
	d, err := e.open(data)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	numbers, err := markup.PickPages(cmp.Or(choice, "1"), d.pages)
	for i, number := range numbers {
		drawn := wire.Page{Number: number, Of: d.pages}
		if i < maxDrawn {
			if drawn.Image, err = d.draw(number); err != nil {
				return nil, office.Damaged(fmt.Errorf("at page %d, %w", number, err))
			}
		}
		pages = append(pages, drawn)
	}
	return pages, err
}

// draw returns a page as a PNG image, with its annotations and its form's values.
func (d *document) draw(number int) ([]byte, error) {
	const (
		white = 0xFFFFFFFF
		// These flags draw annotations, and put red before blue.
		flags = 0x01 | 0x10
	)
	p, ok := d.openPage(number)
	if !ok {
		return nil, cmp.Or(d.err, errors.New("the page cannot be opened"))
	}
	defer p.close()
	pageWidth := api.DecodeF32(d.call("FPDF_GetPageWidthF", p.page))
	pageHeight := api.DecodeF32(d.call("FPDF_GetPageHeightF", p.page))
	scale := longSide / max(pageWidth, pageHeight, 1)
	width, height := uint64(max(pageWidth*scale, 1)), uint64(max(pageHeight*scale, 1))
	bitmap := d.pointer("FPDFBitmap_Create", width, height, 1)
	defer d.call("FPDFBitmap_Destroy", bitmap)
	d.call("FPDFBitmap_FillRect", bitmap, 0, 0, width, height, white)
	d.call("FPDF_RenderPageBitmap", bitmap, p.page, 0, 0, width, height, 0, flags)
	if d.form != 0 {
		d.call("FPDF_FFLDraw", d.form, bitmap, p.page, 0, 0, width, height, 0, flags)
	}
	pixels, ok := d.memory.Read(uint32(d.pointer("FPDFBitmap_GetBuffer", bitmap)), uint32(4*width*height))
	if d.err != nil || bitmap == 0 || !ok {
		return nil, cmp.Or(d.err, errors.New("the page cannot be drawn"))
	}
	var encoded bytes.Buffer
	picture := &image.NRGBA{Pix: pixels, Stride: 4 * int(width), Rect: image.Rect(0, 0, int(width), int(height))}
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, picture)
	return encoded.Bytes(), err
}
