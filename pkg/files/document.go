package files

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const maxDocument = 512 << 20

// A Part picks from a document.
type Part struct{ Pages, Sheet string }

// documents keeps the text of the last one for a while, since it is read a page at a time.
type documents struct {
	// turn is a lock for which a call can stop waiting. It guards the other fields.
	turn  chan struct{}
	stamp nofollow.Stamp
	part  Part
	text  []byte
	drop  *time.Timer
}

func (src *source) isDocument() bool {
	isOffice := slices.Contains(
		[]string{".docx", ".docm", ".xlsx", ".xlsm", ".doc", ".xls"},
		strings.ToLower(filepath.Ext(src.path)),
	)
	return bytes.Contains(reply.Prefix(src.start, 1024), []byte("%PDF-")) ||
		bytes.Contains(src.start, []byte("[Content_Types].xml")) ||
		(isOffice && src.isOfficeContainer())
}

// isOfficeContainer reports whether the file is a ZIP archive or in Office's older format, and so not a PDF.
func (src *source) isOfficeContainer() bool {
	return bytes.HasPrefix(src.start, []byte("PK")) || bytes.HasPrefix(src.start, []byte("\xD0\xCF"))
}

// convert makes a source that is a document give its text.
func (s *Service) convert(ctx context.Context, src *source, part Part) error {
	if !src.isBinary || !src.isDocument() {
		if part != (Part{}) {
			return fmt.Errorf(
				"%q is not a PDF or a workbook, so it has no pages or sheets; use offset and limit",
				src.path,
			)
		}
		return nil
	}
	if src.size > maxDocument {
		return fmt.Errorf(
			"%q is a document of %s, and the limit is %d MB",
			src.path,
			byteSize(src.size),
			maxDocument>>20,
		)
	}
	d := &s.documents
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return fmt.Errorf("%q was not read, because another document is taking long: %w", src.path, ctx.Err())
	}
	if !d.stamp.Holds(src.info) || d.part != part {
		stamp := src.info.Stamp()
		extracted, err := s.extract(ctx, src, part)
		if err != nil {
			return err
		}
		d.stamp, d.part, d.text = stamp, part, extracted
	}
	if d.drop != nil {
		d.drop.Stop()
	}
	d.drop = time.AfterFunc(2*time.Minute, func() {
		d.turn <- struct{}{}
		d.stamp, d.text = nofollow.Stamp{}, nil
		<-d.turn
	})
	src.ReaderAt, src.size, src.encoding, src.isBinary = bytes.NewReader(
		d.text,
	), int64(
		len(d.text),
	), textfile.UTF8, false
	return nil
}
