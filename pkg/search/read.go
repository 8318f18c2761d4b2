package search

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

const (
	// A NUL in this much of a file's start makes it binary, as for ripgrep.
	sniffed   = 64 << 10
	chunkSize = 256 << 10
	// The most that is held of one file: a line with its context, or for a multiline pattern all of it.
	maxHeld = 256 << 20
)

var errHuge = fmt.Errorf("is over %d MB, in one line or for a multiline pattern", maxHeld>>20)

type source struct {
	*os.File
	size         int64
	evenIfBinary bool
}

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// eachChunk gives a file's text to use, in whole lines or all at once, as UTF-8 if it is UTF-16.
// use may change the bytes, and reports whether it wants more.
func (src source) eachChunk(whole bool, use func(data []byte, isLast bool) (more bool)) error {
	pooled, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(pooled)
	buffer := pooled[:]
	// Asking for one byte more than the size shows the end without a further read.
	filled, err := src.Read(buffer[:min(src.size+1, sniffed)])
	atEnd := errors.Is(err, io.EOF) || int64(filled) == src.size
	if err != nil && !atEnd {
		return err
	}
	var rest io.Reader = src.File
	switch encoding := textfile.ByMark(buffer[:filled]); {
	case encoding.IsWide():
		rest = encoding.Widen(io.MultiReader(bytes.NewReader(bytes.Clone(buffer[len(encoding.BOM):filled])), src.File))
		filled, atEnd = 0, false
	case !src.evenIfBinary && bytes.IndexByte(buffer[:filled], 0) >= 0:
		return textfile.ErrBinary
	case encoding.BOM != "":
		filled = copy(buffer, buffer[len(encoding.BOM):filled])
	}
	if whole && src.size > maxHeld {
		return errHuge
	}

	for !atEnd {
		n, err := io.ReadFull(rest, buffer[filled:])
		if atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !atEnd {
			return err
		}
		filled += n
		switch lines := bytes.LastIndexByte(buffer[:filled], '\n') + 1; {
		case atEnd:
		case lines > 0 && !whole:
			if !use(buffer[:lines], false) {
				return nil
			}
			filled = copy(buffer, buffer[lines:filled])
		case len(buffer) > maxHeld:
			return errHuge
		default:
			buffer = append(buffer, make([]byte, min(len(buffer), maxHeld+1-len(buffer)))...)
		}
	}
	use(buffer[:filled], true)
	return nil
}

// asUTF8 reads a single-byte encoding as read_file does.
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
			line[len(body)], line = '\n', line[:len(body)+1]
		}
		kept = append(kept, line...)
	}
	return kept
}
