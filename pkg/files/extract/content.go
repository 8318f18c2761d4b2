package extract

import (
	"bytes"
	"context"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// TextOf returns the text of some content that a file has had, whether that is a document or plain text. It caches
// nothing.
func (s *Service) TextOf(ctx context.Context, path string, content []byte) (string, error) {
	d := Document{ReaderAt: bytes.NewReader(content), Path: path, Size: int64(len(content))}
	if !IsNamed(path) || !HasSignature(d.start()) {
		text, _, err := textfile.Decode(content)
		return text, err
	}
	var text strings.Builder
	_, err := s.Ask(ctx, wire.Request{Action: wire.ReadText}, d, &text)
	return text.String(), err
}
