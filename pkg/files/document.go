package files

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const maxDocument = 512 << 20

// A Part picks from a document.
type Part struct{ Pages, Sheet string }

// documents keeps the text of the last one for a while, since it is read a page at a time.
type documents struct {
	mu    sync.Mutex
	stamp nofollow.Stamp
	part  Part
	text  []byte
	drop  *time.Timer
}

func (src *source) isDocument() bool {
	isOffice := slices.Contains([]string{".docx", ".docm", ".xlsx", ".xlsm", ".doc", ".xls"}, strings.ToLower(filepath.Ext(src.path)))
	return bytes.Contains(text.Prefix(src.start, 1024), []byte("%PDF-")) || bytes.Contains(src.start, []byte("[Content_Types].xml")) ||
		(isOffice && (bytes.HasPrefix(src.start, []byte("PK")) || bytes.HasPrefix(src.start, []byte("\xD0\xCF"))))
}

// convert makes a source that is a document give its text.
func (s *Service) convert(ctx context.Context, src *source, part Part) error {
	if !src.isBinary || !src.isDocument() {
		if part != (Part{}) {
			return fmt.Errorf("%q is not a PDF or a workbook, so it has no pages or sheets; use offset and limit", src.path)
		}
		return nil
	}
	if src.size > maxDocument {
		return fmt.Errorf("%q is a document of %s, and the limit is %d MB", src.path, byteSize(src.size), maxDocument>>20)
	}
	d := &s.documents
	d.mu.Lock()
	defer d.mu.Unlock()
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
		d.mu.Lock()
		defer d.mu.Unlock()
		d.stamp, d.text = nofollow.Stamp{}, nil
	})
	src.ReaderAt, src.size, src.encoding, src.isBinary = bytes.NewReader(d.text), int64(len(d.text)), text.UTF8, false
	return nil
}

// extract gives the reader the open file, and so no path.
func (s *Service) extract(ctx context.Context, src *source, part Part) ([]byte, error) {
	reader, err := sandbox.FindHelper(s.policy, policy.Reader)
	if err != nil {
		return nil, fmt.Errorf("%q is a document, and %w", src.path, err)
	}
	cmd, err := sandbox.OwnCommand(ctx, s.policy, []string{reader, "-pages=" + part.Pages, "-sheet=" + part.Sheet, "-cache=" + filepath.Join(s.policy.Home, "cache")})
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = src.file, &complaint
	extracted, err := cmd.Output()
	switch reason, _, _ := strings.Cut(complaint.String(), "\n"); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%q is taking too long; pages or sheet picks a part: %w", src.path, ctx.Err())
	case err != nil && cmd.ProcessState.ExitCode() == 1:
		return nil, fmt.Errorf("%q %s", src.path, reason)
	case err != nil:
		return nil, fmt.Errorf("%q could not be read, and may be damaged (%.200s)", src.path, cmp.Or(reason, err.Error()))
	}
	return extracted, nil
}
