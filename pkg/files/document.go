package files

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxDocumentSize is the largest PDF, docx or xlsx file, in bytes, that is given to the reader.
const maxDocumentSize = 512 << 20

// A Part picks the pages of a PDF, such as "3-5,9", or the sheet of a workbook. The zero Part is the whole document.
type Part struct {
	Pages, Sheet string
	// AsSource asks for a notebook's JSON.
	AsSource bool
}

// A documentCache keeps the text of the last document for a while, since a document is read a page at a time.
type documentCache struct {
	// lock guards the other fields. It is a channel so that a call can stop waiting for it.
	lock chan struct{}
	// stamp and part identify the file, and the part of it, that text came from.
	stamp  nofollow.Stamp
	part   Part
	text   []byte
	expiry *time.Timer
}

// renew restarts the time after which the text is dropped. The caller must hold the lock.
func (c *documentCache) renew() {
	const lifetime = 2 * time.Minute
	if c.expiry != nil {
		c.expiry.Stop()
	}
	c.expiry = time.AfterFunc(lifetime, func() {
		c.lock <- struct{}{}
		c.stamp = nofollow.Stamp{}
		c.text = nil
		<-c.lock
	})
}

// isDocument reports whether the file's first bytes, or those and its extension, mark it as a PDF or an Office file.
func (src *source) isDocument() bool {
	const maxPDFHeaderOffset = 1024
	if bytes.Contains(reply.Prefix(src.start, maxPDFHeaderOffset), []byte("%PDF-")) {
		return true
	}
	if bytes.Contains(src.start, []byte("[Content_Types].xml")) {
		return true
	}
	switch strings.ToLower(filepath.Ext(src.path)) {
	case ".docx", ".docm", ".xlsx", ".xlsm", ".doc", ".xls":
		return src.isOfficeContainer()
	}
	return false
}

// isOfficeContainer reports whether the file is a ZIP archive or in Office's older format, and so not a PDF.
func (src *source) isOfficeContainer() bool {
	return bytes.HasPrefix(src.start, []byte("PK")) || bytes.HasPrefix(src.start, []byte("\xD0\xCF"))
}

// convertDocument makes a source that is a document or a notebook read as its text. It leaves any other source as it
// is, and then refuses a part.
func (s *Service) convertDocument(ctx context.Context, src *source, part Part) error {
	if !src.isBinary || !src.isDocument() {
		if notebook.IsNamed(src.path) && !part.AsSource {
			src.convertNotebook()
		}
		if part.Pages == "" && part.Sheet == "" {
			return nil
		}
		return fmt.Errorf("%q is not a PDF or a workbook, so it has no pages or sheets; use offset and limit", src.path)
	}
	if src.size > maxDocumentSize {
		return fmt.Errorf("%q is a document of %s, and the limit is %d MB",
			src.path, formatSize(src.size), maxDocumentSize>>20)
	}
	text, err := s.documentText(ctx, src, part)
	if err != nil {
		return err
	}
	src.readAs(text)
	return nil
}

// documentText returns the text of a document, from the cache if the file has not changed. Only one document is
// extracted at a time.
func (s *Service) documentText(ctx context.Context, src *source, part Part) ([]byte, error) {
	cache := &s.lastDocument
	select {
	case cache.lock <- struct{}{}:
		defer func() { <-cache.lock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%q was not read, because another document is taking long: %w", src.path, ctx.Err())
	}
	if !cache.stamp.Holds(src.info) || cache.part != part {
		stamp := src.info.Stamp()
		text, err := s.extract(ctx, src, part)
		if err != nil {
			return nil, err
		}
		cache.stamp = stamp
		cache.part = part
		cache.text = text
	}
	cache.renew()
	return cache.text, nil
}
