package files

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// ViewOfNotebook reads a file of some size, and returns its view if it is a notebook.
func ViewOfNotebook(file io.ReaderAt, size int64) (*notebook.View, error) {
	if size > notebook.MaxSize {
		return nil, fmt.Errorf("it is over %d MB", notebook.MaxSize>>20)
	}
	data := make([]byte, size)
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, err
	}
	text, _, err := textfile.DecodeShared(data)
	if err != nil {
		return nil, err
	}
	n, err := notebook.Parse(text)
	if err != nil {
		return nil, err
	}
	return n.View(), nil
}

// convertNotebook makes a source read by cell. One that does not parse stays text, with a note that says why.
func (src *source) convertNotebook() {
	view, err := ViewOfNotebook(src.file, src.size)
	if err != nil {
		src.note = ", not read as a notebook because " + err.Error()
		return
	}
	text := view.String()
	src.readAs(strings.NewReader(text), int64(len(text)))
	src.images = view.Images
}

// picturesOn returns the pictures of a notebook's page, as many as one reply holds, and the line of the first that it
// does not hold, or zero. The notes name those that cannot be shown.
func (src *source) picturesOn(
	ctx context.Context,
	page textPage,
) (pictures []picture.Picture, notes string, leftAt int) {
	const maxPictures = 6
	room := picture.MaxBytes
	for _, image := range src.images {
		if image.Line < page.first || image.Line >= page.next {
			continue
		}
		if len(pictures) == maxPictures {
			return pictures, notes, image.Line
		}
		data, _ := base64.StdEncoding.DecodeString(image.Base64()) // Fit refuses what is damaged.
		fitted, err := picture.Fit(ctx, data)
		switch room -= len(fitted.Data); {
		case err != nil:
			notes += fmt.Sprintf("\n[the image on line %d %v]", image.Line, err)
		case room < 0 && pictures != nil:
			return pictures, notes, image.Line
		default:
			pictures = append(pictures, fitted)
		}
	}
	return pictures, notes, 0
}
