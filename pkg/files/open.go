package files

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"

	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// sniffSize is how many bytes at a file's start decide whether it is text, an image or a document.
const sniffSize = 8 << 10

// A source is a file opened for reading.
type source struct {
	// ReaderAt is the file, or a document's text.
	io.ReaderAt
	file     *os.File
	info     nofollow.Info
	path     string
	size     int64  // The size of what ReaderAt reads.
	start    []byte // The first sniffSize bytes of the file.
	encoding textfile.Encoding
	isBinary bool
	// note, after a comma, goes in the heading. images are those of a notebook.
	note   string
	images []notebook.Image
	// text is the file with a document's text, if it has one. isPartial says that ReaderAt has only the text's start.
	text      io.Closer
	isPartial bool
}

func (src *source) close() {
	src.file.Close()
	if src.text != nil {
		src.text.Close()
	}
}

// readAs makes the source read as a text that stands for the file.
func (src *source) readAs(text io.ReaderAt, size int64) {
	src.ReaderAt, src.size = text, size
	src.encoding, src.isBinary = textfile.UTF8, false
}

// open opens a file that the policy lets the caller read, and detects its encoding. The caller must close the source.
func (s *Service) open(requested string) (*source, error) {
	place, err := s.policy.Resolve(requested, policy.Read)
	if err != nil {
		return nil, err
	}
	file, info, err := nofollow.Open(place.Path, os.O_RDONLY)
	if err != nil {
		return nil, s.explainOpenError(place.Path, err)
	}
	src := &source{
		ReaderAt: file,
		file:     file,
		info:     info,
		path:     place.Path,
		size:     info.Size,
		start:    make([]byte, min(info.Size, sniffSize)),
	}
	n, err := file.ReadAt(src.start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		file.Close()
		return nil, err
	}
	src.start = src.start[:n]
	src.encoding, err = textfile.DetectStart(src.start, info.Size > sniffSize)
	src.isBinary = err != nil
	return src, nil
}

// textFrom returns a buffered reader of the text from a byte offset on, without a BOM, and in UTF-8 unless it is
// single-byte.
func (src *source) textFrom(offset int64, buffer int) *bufio.Reader {
	offset = max(offset, int64(len(src.encoding.BOM)))
	return bufio.NewReaderSize(src.encoding.Widen(io.NewSectionReader(src, offset, math.MaxInt64-offset)), buffer)
}
