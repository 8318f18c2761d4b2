package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/richardlehane/mscfb"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/docx"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/odf"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/pptx"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/web"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xls"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xlsx"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// These are the names of the outermost element in the main part of each of Office's files.
const (
	wordDocument = "document"
	workbook     = "workbook"
	presentation = "presentation"
)

// A format is the way to write one document's text. Just one of its fields is set.
type format struct {
	flowing func() error
	paged   func(pages string) error
	sheets  func(*grid.Writer) error
}

// writeText writes the part of a document that a request picks.
func (s *server) writeText(out *markup.Output, request wire.Request, data []byte) error {
	switch {
	case wire.IsZip(data):
		archive, err := office.Open(data)
		if err != nil {
			return err
		}
		err = archiveFormat(out, archive).write(out, request.Part)
		return cmp.Or(archive.Err(), err)
	case wire.IsCompound(data):
		stream := compoundStream(data, "Workbook", "Book")
		if stream == nil {
			return compoundError(data)
		}
		return format{sheets: func(w *grid.Writer) error { return xls.WriteText(w, stream) }}.write(out, request.Part)
	case wire.IsPDF(data):
		return format{paged: func(pages string) error {
			if err := s.engine.Load(request.Engine); err != nil {
				return err
			}
			return s.engine.WriteText(out, data, pages)
		}}.write(out, request.Part)
	case request.Extension == ".eml":
		return format{flowing: func() error { return web.WriteEmail(out, data) }}.write(out, request.Part)
	}
	return format{flowing: func() error { return web.WriteHTML(out, data) }}.write(out, request.Part)
}

// write refuses a part that the format does not have, and else writes it.
func (f format) write(out *markup.Output, part wire.Part) error {
	switch {
	case part.Pages != "" && f.paged == nil:
		return errors.New("has no pages to pick, since it is not a PDF or a presentation; use offset and limit")
	case (part.Sheet != "" || part.Range != "" || part.Cells != "") && f.sheets == nil:
		return errors.New("has no sheets, since it is not a workbook")
	case f.paged != nil:
		return f.paged(part.Pages)
	case f.flowing != nil:
		return f.flowing()
	}
	w, err := grid.NewWriter(out, part)
	if err != nil {
		return err
	}
	return f.sheets(w)
}

func officeKind(main *office.Part) string {
	if main == nil || strings.HasSuffix(main.Name, ".bin") {
		return ""
	}
	return main.RootName()
}

// archiveFormat returns the format of a ZIP archive. One that is no document is listed.
func archiveFormat(out *markup.Output, archive *office.Archive) format {
	refusal := func(err error) format { return format{flowing: func() error { return err }} }
	main, mediaType := archive.Main(), ""
	if archive.Has("mimetype") {
		mediaType = strings.TrimSpace(string(archive.Bytes("mimetype")))
	}
	switch kind := cmp.Or(officeKind(main), odf.Kind(mediaType)); {
	case kind == wordDocument:
		return format{flowing: func() error { return docx.WriteText(out, main) }}
	case kind == workbook:
		return format{sheets: func(w *grid.Writer) error { return xlsx.WriteText(w, main) }}
	case kind == presentation && main != nil:
		return format{paged: func(pages string) error { return pptx.WriteText(out, main, pages) }}
	case main != nil:
		return refusal(errors.New("is a kind of Office file that is not read; the person can save it as xlsx or PDF"))
	case kind != "" && odf.IsEncrypted(archive):
		return refusal(office.ErrEncrypted)
	case kind == "spreadsheet":
		return format{sheets: func(w *grid.Writer) error { return odf.WriteSheets(w, archive) }}
	case kind == presentation || kind == "graphics":
		return format{paged: func(pages string) error { return odf.WriteSlides(out, archive, pages) }}
	case kind == "text":
		return format{flowing: func() error { return odf.WriteText(out, archive) }}
	case mediaType == web.BookType:
		return format{flowing: func() error { return web.WriteBook(out, archive) }}
	case archive.Has("[Content_Types].xml") && archive.Has("_rels/.rels") && archive.Has("docProps/app.xml"):
		return refusal(office.Damaged(errors.New("it lacks its main part")))
	}
	return format{flowing: func() error { return writeListing(out, archive) }}
}

// writeListing writes the name, the size and the date of each file in an archive.
func writeListing(out *markup.Output, archive *office.Archive) error {
	const isEncrypted = 1
	out.HasGaps = true
	out.Marker("a ZIP archive of %d entries, with their bytes and dates", len(archive.File))
	for _, file := range archive.File {
		line := strings.ReplaceAll(file.Name, "\t", " ")
		if !strings.HasSuffix(line, "/") {
			line += fmt.Sprintf("\t%d\t%s", file.UncompressedSize64, file.Modified.Format(time.DateOnly))
		}
		if file.Flags&isEncrypted != 0 {
			line += "\tencrypted"
		}
		out.Line(line)
	}
	return nil
}

// compoundStream returns the first outermost stream of one of some names in Office's older container, or nil.
func compoundStream(data []byte, names ...string) []byte {
	container, err := mscfb.New(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	for _, name := range names {
		for _, entry := range container.File {
			if len(entry.Path) == 0 && strings.EqualFold(entry.Name, name) {
				stream, _ := io.ReadAll(io.LimitReader(entry, int64(len(data)))) // Its reader reports one that is cut.
				return stream
			}
		}
	}
	return nil
}

// compoundError says why a file in Office's older container cannot be used.
func compoundError(data []byte) error {
	if _, err := mscfb.New(bytes.NewReader(data)); err != nil {
		return office.Damaged(err)
	}
	if compoundStream(data, "EncryptionInfo") != nil {
		return office.ErrEncrypted
	}
	return errors.New("is in one of Office's older formats; the person can save it as docx, xlsx, pptx, eml or PDF")
}
