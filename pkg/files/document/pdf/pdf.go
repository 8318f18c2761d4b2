// Package pdf reads PDF files with PDFium, which runs as WebAssembly. Start with Engine.
//
// PDFium gives a page's characters in the order in which they are drawn, which is nearly always the order of reading.
// This package makes words, lines and tables of them by where they lie.
package pdf

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
)

const (
	// maxWorkers is how many instances may read the pages of one document side by side.
	maxWorkers = 4
	// A further worker is started for each pagesPerWorker pages, unless the file is above maxSharedSize bytes. Each has
	// a copy of it.
	pagesPerWorker = 8
	maxSharedSize  = 32 << 20
)

// A document is a PDF that is open in an instance.
type document struct {
	*instance
	handle uint64
	pages  int
	// form is the handle of its form, or zero if it has none.
	form uint64
}

// open opens a PDF in a new instance. The caller must close it.
func (e *Engine) open(data []byte) (*document, error) {
	const needsPassword, unknownSecurity = 4, 5
	in, err := e.newInstance()
	if err != nil {
		return nil, err
	}
	d := &document{instance: in, handle: in.pointer("FPDF_LoadMemDocument", in.store(data), uint64(len(data)), 0)}
	if d.handle == 0 {
		defer in.Close()
		if code := in.int("FPDF_GetLastError"); code == needsPassword || code == unknownSecurity {
			return nil, office.ErrEncrypted
		}
		return nil, office.Damaged(cmp.Or(in.err, errors.New("it is not a whole PDF")))
	}
	d.pages = in.int("FPDF_GetPageCount", d.handle)
	if in.int("FPDF_GetFormType", d.handle) != 0 {
		const settingsSize, version = 512, 1
		settings := make([]byte, settingsSize) // No callback is set, so no script or action runs.
		settings[0] = version
		d.form = in.pointer("FPDFDOC_InitFormFillEnvironment", d.handle, in.store(settings))
	}
	return d, nil
}

// WriteText writes the pages that choice picks, each after a marker with its number.
func (e *Engine) WriteText(out *markup.Output, data []byte, choice string) error {
	d, err := e.open(data)
	if err != nil {
		return err
	}
	defer d.Close()
	numbers, err := markup.PickPages(choice, d.pages)
	if err != nil {
		return err
	}
	out.Line(d.notes()...)
	hasText := false
	for i, p := range e.readPages(d, data, numbers) {
		if out.IsFull() {
			return nil
		}
		if p.err != nil {
			return office.Damaged(fmt.Errorf("at page %d, %w", numbers[i], p.err))
		}
		out.Marker("page %d of %d", numbers[i], d.pages)
		out.Line(p.lines...)
		hasText, out.HasGaps = hasText || p.hasText, out.HasGaps || p.hasGaps
	}
	if !hasText && choice == "" {
		const noText = "has no text on any page (it has %d): it is scanned, or blank; as: image shows its pages"
		return fmt.Errorf(noText, d.pages)
	}
	return nil
}

// notes names what is in the file besides its pages.
func (d *document) notes() (lines []string) {
	const fullXFA = 2
	if d.int("FPDF_GetFormType", d.handle) == fullXFA {
		lines = append(lines, "[this is an XFA form, whose content only Adobe's reader shows]")
	}
	for i := range d.int("FPDFDoc_GetAttachmentCount", d.handle) {
		if attachment := d.pointer("FPDFDoc_GetAttachment", d.handle, uint64(i)); attachment != 0 {
			lines = append(lines, markup.Named("attachment", d.text("FPDFAttachment_GetName", attachment)))
		}
	}
	return lines
}

// readPages yields the pages of some numbers in order, with their indexes. Workers read a few pages ahead.
func (e *Engine) readPages(first *document, data []byte, numbers []int) func(yield func(int, pageText) bool) {
	workers := min(maxWorkers, runtime.GOMAXPROCS(0), 1+len(numbers)/pagesPerWorker)
	if len(data) > maxSharedSize {
		workers = 1
	}
	type job struct {
		number int
		result chan pageText
	}
	return func(yield func(int, pageText) bool) {
		jobs := make(chan job, 2*workers)
		work := func(d *document) {
			for j := range jobs {
				j.result <- d.readPage(j.number)
			}
		}
		var running sync.WaitGroup
		defer running.Wait()
		defer close(jobs)
		running.Go(func() { work(first) })
		for range workers - 1 {
			running.Go(func() {
				if d, err := e.open(data); err == nil { // Otherwise the first worker does it all.
					defer d.Close()
					work(d)
				}
			})
		}
		var pending []job
		for i := range numbers {
			for len(pending) < cap(jobs) && i+len(pending) < len(numbers) {
				pending = append(pending, job{number: numbers[i+len(pending)], result: make(chan pageText, 1)})
				jobs <- pending[len(pending)-1]
			}
			if !yield(i, <-pending[0].result) {
				return
			}
			pending = pending[1:]
		}
	}
}
