package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
)

// These are the ways in which a file can be asked for.
const (
	AsText   = "text"   // The text of a web page, which is otherwise read as it is stored.
	AsImage  = "image"  // The pages of a PDF as images.
	AsSource = "source" // A notebook or an e-mail as it is stored.
)

// A View says what to read of a file, and how. The zero View is all of it, in the way that suits its kind.
type View struct {
	wire.Part
	// As is AsText, AsImage or AsSource.
	As string
	// Encoding is the label of a text file's encoding.
	Encoding string
}

// document returns the file as package extract takes it.
func (src *source) document() extract.Document {
	return extract.Document{ReaderAt: src.file, Path: src.path, Size: src.info.Size, Info: src.info}
}

// isDocument reports whether the file is to be read by the reader.
func (src *source) isDocument(as string) bool {
	extension := extract.Extension(src.path)
	if src.isBinary {
		return extract.HasSignature(src.start)
	}
	isPage := slices.Contains([]string{".html", ".htm", ".xhtml"}, extension)
	return (extension == ".eml" && as != AsSource) || (isPage && as == AsText)
}

// convert makes a source that is a document or a notebook read as its text, of which some lines are wanted, and a text
// file read in the encoding that a view names.
func (s *Service) convert(ctx context.Context, src *source, view View, lines Range) error {
	if view.Cells == wire.Shown {
		view.Cells = ""
	}
	switch {
	case src.isDocument(view.As):
		return named(src.path, s.convertDocument(ctx, src, view.Part, lines))
	case view.Part != wire.Part{}:
		return fmt.Errorf("%q is not a PDF or a workbook, so it has no pages or sheets; use offset and limit", src.path)
	case notebook.IsNamed(src.path) && view.As != AsSource:
		src.convertNotebook()
	case view.Encoding != "":
		encoding, err := encodingOf(view.Encoding, src.start)
		src.encoding, src.isBinary = encoding, false
		return named(src.path, err)
	}
	return nil
}

// named puts a file's name before an error that completes a sentence about it.
func named(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%q %w", path, err)
	}
	return nil
}

// convertDocument makes a source read as a document's text, of which some lines are wanted.
//
// Whoever reads one page is likely to want the next, so all of the text is extracted and kept, but no page near the
// start waits long for that. The first page of a large file is extracted by itself, since it may be all that is wanted.
func (s *Service) convertDocument(ctx context.Context, src *source, part wire.Part, lines Range) error {
	const (
		largeFile                        = 2 << 20
		patience, nearLines, nearColumns = time.Second, 50_000, 1 << 20
	)
	var text extract.Text
	var head []byte
	var err error
	switch isFirstPage := lines.Offset >= 0 && lines.Offset <= 1 && lines.Column <= 1; {
	case isFirstPage && src.size > largeFile:
		return s.extractPage(ctx, src, part, lines)
	case isFirstPage:
		text, head, err = s.documents.Head(ctx, src.document(), part)
	case lines.Offset >= 0 && lines.Offset < nearLines && lines.Column < nearColumns:
		wait, stop := context.WithTimeout(ctx, patience)
		defer stop()
		text, err = s.documents.Text(wait, src.document(), part)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return s.extractPage(ctx, src, part, lines)
		}
	default:
		text, err = s.documents.Text(ctx, src.document(), part)
	}
	switch {
	case err != nil:
	case head != nil:
		src.readAs(bytes.NewReader(head), int64(len(head)))
		src.isPartial = true
	default:
		src.readAs(text, text.Size)
		src.text = text
	}
	return err
}

// extractPage makes a source read as a document's text, as far as one page from some lines on needs.
func (s *Service) extractPage(ctx context.Context, src *source, part wire.Part, lines Range) error {
	enough := wire.Enough{Lines: max(lines.Offset-1, 0), Bytes: lines.Column + int(s.budget) + noteRoom}
	if lines.Limit > 0 {
		enough.MaxLines = enough.Lines + min(lines.Limit, int(s.budget)) + 1
	}
	var text bytes.Buffer
	request := wire.Request{Action: wire.ReadText, Part: part, Enough: enough}
	outcome, err := s.documents.Ask(ctx, request, src.document(), &text)
	src.readAs(bytes.NewReader(text.Bytes()), int64(text.Len()))
	src.isPartial = outcome.IsPartial
	return err
}

// drawPages returns some pages of a PDF as images, as many as one reply holds.
func (s *Service) drawPages(ctx context.Context, src *source, pages string) (Content, error) {
	if !wire.IsPDF(src.start) {
		return Content{}, fmt.Errorf("%q is not a PDF or an image, so it can be read only as text", src.path)
	}
	request := wire.Request{Action: wire.DrawPages, Part: wire.Part{Pages: pages}}
	outcome, err := s.documents.Ask(ctx, request, src.document(), &bytes.Buffer{})
	if err != nil || len(outcome.Pages) == 0 {
		return Content{}, named(src.path, cmp.Or(err, errors.New("has no pages")))
	}
	var content Content
	var shown []string
	room := picture.MaxBytes
	for _, page := range outcome.Pages {
		if page.Image == nil {
			break
		}
		fitted, err := picture.Fit(ctx, page.Image)
		if err != nil {
			return Content{}, named(src.path, err)
		}
		if room -= len(fitted.Data); room < 0 {
			break
		}
		content.Pictures, shown = append(content.Pictures, fitted), append(shown, strconv.Itoa(page.Number))
	}
	numbers := strings.Join(shown, ", ")
	content.Text = fmt.Sprintf("[%s, page %s of %d]", displayPath(src.path), numbers, outcome.Pages[0].Of)
	if len(shown) < len(outcome.Pages) {
		next := outcome.Pages[len(shown)].Number
		content.Text += fmt.Sprintf("\n[partial: no more fit in one reply; the next is page %d]", next)
	}
	return content, nil
}
