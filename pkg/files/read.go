package files

import (
	"context"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A Range picks lines of a file.
type Range struct {
	Offset int // The first line, counted from 1. A negative -N is the Nth line from the end.
	Limit  int // The most lines to return. Zero means as many as fit.
	Column int // The byte of the first line at which to start, counted from 1.
}

// Content is a page of text, with the images on it if it is a notebook's, or an image with a line about it.
type Content struct {
	Text     string
	Pictures []picture.Picture
}

// Read returns numbered lines of a text file or a document, or an image. Its memory does not grow with a text file.
func (s *Service) Read(ctx context.Context, requested string, view View, lines Range) (Content, error) {
	src, err := s.open(requested)
	if err != nil {
		return Content{}, err
	}
	defer src.close()
	if view.As == AsImage && !picture.Is(src.start) {
		return s.drawPages(ctx, src, view.Pages)
	}
	if err := s.convert(ctx, src, view, lines); err != nil {
		return Content{}, err
	}
	if src.isBinary {
		return src.readPicture(ctx)
	}
	page, err := src.readPage(ctx, lines, int(s.budget))
	if err != nil {
		return Content{}, err
	}
	pictures, unshown, leftAt := src.picturesOn(ctx, page)
	if leftAt > 0 {
		page, err = src.readPage(ctx, Range{Offset: page.first, Limit: leftAt - page.first}, int(s.budget))
		if err != nil {
			return Content{}, err
		}
	}
	content := Content{Text: page.text + reply.Clip(unshown, noteRoom/2), Pictures: pictures}
	// Otherwise a heading would tell the caller nothing new.
	if notes := src.note + page.notes(src.encoding); notes != "" || requested != src.path {
		content.Text = "[" + displayPath(src.path) + notes + "]\n" + content.Text
	}
	return content, nil
}

// readPicture returns a binary file as an image that a client accepts, or an error if the file is no image.
func (src *source) readPicture(ctx context.Context) (Content, error) {
	if !picture.Is(src.start) {
		return Content{}, src.notTextError()
	}
	if src.size > picture.MaxFile {
		return Content{}, fmt.Errorf("%q is an image of %s, and the limit is %d MB",
			src.path, formatSize(src.size), picture.MaxFile>>20)
	}
	data := make([]byte, src.size)
	if _, err := src.ReadAt(data, 0); err != nil {
		return Content{}, err
	}
	fitted, err := picture.Fit(ctx, data)
	if err != nil {
		return Content{}, fmt.Errorf("%q %w", src.path, err)
	}
	return Content{
		Text:     fmt.Sprintf("[%s, %s]", displayPath(src.path), fitted.Description),
		Pictures: []picture.Picture{fitted},
	}, nil
}

// notTextError returns the error for a binary file that was to be read as text.
func (src *source) notTextError() error {
	if picture.Is(src.start) {
		return fmt.Errorf("%q is an image; read_file shows it", src.path)
	}
	return fmt.Errorf("%q is a binary file of %s; only text, images and documents can be read",
		src.path, formatSize(src.size))
}
