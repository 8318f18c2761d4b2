package search

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

const (
	// A NUL in this much of a file's start makes it binary, as for ripgrep.
	sniffSize = 64 << 10
	chunkSize = 256 << 10
	// maxHeldBytes is the most that is held of one file: a line, or for a multiline pattern all of it.
	maxHeldBytes = 256 << 20
)

var errHuge = fmt.Errorf("is over %d MB, in one line or for a multiline pattern", maxHeldBytes>>20)

// A source is an open file that is to be searched.
type source struct {
	*os.File
	size int64
	// evenIfBinary has the file read as text although it has NUL bytes.
	evenIfBinary bool
	// cells, for a notebook, is the text that is searched in the file's place.
	cells *notebook.View
	// isDocument says that File has a document's text, and hasGaps that some of its words may be missing from that.
	isDocument, hasGaps bool
}

// newSource returns the source for an open file that has a name. A notebook that does not parse is searched as text.
func newSource(file *os.File, name string, size int64) source {
	src := source{File: file, size: size}
	if notebook.IsNamed(name) {
		src.cells, _ = files.ViewOfNotebook(file, size)
	}
	return src
}

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// eachChunk passes a file's text to use, in chunks of whole lines, or all at once if whole is set. It drops a byte
// order mark, and converts UTF-16 to UTF-8. use may change the bytes, and reports whether it wants more.
func (src source) eachChunk(whole bool, use func(data []byte, isLast bool) (more bool)) error {
	if src.cells != nil {
		use([]byte(src.cells.String()), true)
		return nil
	}
	pooled, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(pooled)
	buffer := pooled[:]
	filled, rest, err := src.readStart(buffer)
	if err != nil {
		return err
	}
	if whole && src.size > maxHeldBytes {
		return errHuge
	}
	for rest != nil {
		n, err := io.ReadFull(rest, buffer[filled:])
		filled += n
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
		if err != nil {
			return err
		}
		switch linesEnd := bytes.LastIndexByte(buffer[:filled], '\n') + 1; {
		case linesEnd > 0 && !whole:
			if !use(buffer[:linesEnd], false) {
				return nil
			}
			filled = copy(buffer, buffer[linesEnd:filled])
		case len(buffer) > maxHeldBytes:
			return errHuge
		default:
			growth := min(len(buffer), maxHeldBytes+1-len(buffer))
			buffer = append(buffer, make([]byte, growth)...)
		}
	}
	use(buffer[:filled], true)
	return nil
}

// readStart reads the start of the file, and finds its encoding from that. It returns how many bytes of text it has put
// in the buffer, and a reader of the rest, which is nil if there is no more. A binary file is textfile.ErrBinary.
func (src source) readStart(buffer []byte) (filled int, rest io.Reader, err error) {
	// Asking for one byte more than the size shows the end without a further read.
	filled, err = src.Read(buffer[:min(src.size+1, sniffSize)])
	atEnd := errors.Is(err, io.EOF) || int64(filled) == src.size
	if err != nil && !atEnd {
		return 0, nil, err
	}
	switch encoding := textfile.EncodingOfBOM(buffer[:filled]); {
	case encoding.IsWide():
		start := bytes.NewReader(bytes.Clone(buffer[len(encoding.BOM):filled]))
		return 0, encoding.Widen(io.MultiReader(start, src.File)), nil
	case !src.evenIfBinary && bytes.IndexByte(buffer[:filled], 0) >= 0:
		return 0, nil, textfile.ErrBinary
	case encoding.BOM != "":
		filled = copy(buffer, buffer[len(encoding.BOM):filled])
	}
	if atEnd {
		return filled, nil, nil
	}
	return filled, src.File, nil
}

// asUTF8 converts text in a single-byte encoding as read_file does, and returns other text as it is.
func asUTF8(data []byte) []byte {
	if textfile.IsLegacy(data) {
		return []byte(textfile.DecodeLegacy(data))
	}
	return data
}

// dropCRs turns CRLF into LF, in place.
func dropCRs(data []byte) []byte {
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	kept := data[:0]
	for line := range bytes.Lines(data) {
		if body, isCRLF := bytes.CutSuffix(line, []byte("\r\n")); isCRLF {
			line[len(body)] = '\n'
			line = line[:len(body)+1]
		}
		kept = append(kept, line...)
	}
	return kept
}
