package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

const (
	// streamBufferSize is how much of a file is held at once while lines are skipped or counted.
	streamBufferSize = 256 << 10
	// maxCountedSize is the largest file that is read whole merely for a note about it.
	maxCountedSize = 8 << 20
	// maxNumberedSize is the largest file whose last lines get their true numbers. Those of a larger file are numbered
	// from the end, which spares a read of all the rest.
	maxNumberedSize = 256 << 20
)

// A textPage is the part of a text file that one reply shows.
type textPage struct {
	// text is numbered lines. If the page is partial, a last line says how to continue.
	text    string
	partial bool
	// first is the number of its first line, and next that of the line after its last.
	first, next int

	legacy     bool // The lines were read as Windows-1252.
	crlf       bool // A line ended in CRLF.
	strayBytes bool // A byte that is not UTF-8 was replaced.
}

// notes returns what the page's text does not show about its encoding and line endings, each part after a comma.
func (p textPage) notes(encoding textfile.Encoding) string {
	var notes string
	if encoding.BOM != "" || encoding.IsWide() {
		notes = ", " + encoding.Name
	} else if p.legacy {
		notes = ", guessed to be " + textfile.Legacy.Name
	}
	if p.crlf {
		notes += ", CRLF"
	}
	if p.strayBytes {
		notes += ", U+FFFD stands for bytes that are not UTF-8"
	}
	if p.legacy || p.strayBytes {
		notes += "; if it is garbled, give encoding, such as shift_jis, gbk or windows-1250"
	}
	return notes
}

// readPage returns the lines of a range, numbered, as far as they fit in budget bytes.
func (src *source) readPage(ctx context.Context, lines Range, budget int) (textPage, error) {
	in, first, err := src.seek(ctx, lines, budget)
	if err != nil {
		return textPage{}, err
	}
	column, err := skipColumns(ctx, in, lines.Column)
	if err != nil {
		return textPage{}, err
	}
	chunk, err := in.Peek(min(budget+utf8.UTFMax, in.Size()))
	atEnd := errors.Is(err, io.EOF)
	if err != nil && !atEnd {
		return textPage{}, err
	}
	if len(chunk) == 0 && column == 1 {
		if first <= 1 {
			return textPage{text: "[the file is empty]"}, nil
		}
		return textPage{}, src.pastEndError(ctx, first)
	}
	if !atEnd {
		chunk = reply.Prefix(chunk, len(chunk)-utf8.UTFMax) // The last character may be incomplete.
	}

	isUndecided := src.encoding == textfile.UTF8 || src.encoding == textfile.Legacy
	p := textPage{legacy: isUndecided && textfile.IsLegacy(chunk)}
	out, next, cutAt := p.numberLines(chunk, atEnd, first, lines.Limit, budget)
	switch {
	case cutAt > 0:
		out = append(out, src.cutLineNote(first, column+cutAt)...)
	case p.partial:
		out = fmt.Appendf(out, "\n[partial: lines %d to %d of %s; continue with offset=%d]",
			first, next-1, src.describeLength(ctx), next)
	}
	p.text, p.first, p.next = string(out), first, next
	return p, nil
}

// cutLineNote returns the note after a line that is longer than a page, which says how to read on from column.
func (src *source) cutLineNote(line, column int) string {
	note := fmt.Sprintf("\n[partial: line %d goes on, in a file of %s; continue with offset=%d, column=%d",
		line, formatSize(max(src.size, src.info.Size)), line, column)
	if line != -1 { // Line -1 is the last, so there is none to skip to.
		note += fmt.Sprintf(", or skip it with offset=%d", line+1)
	}
	return note + "]"
}

// numberLines returns up to limit whole lines of chunk, numbered from first, within budget bytes, and the number of the
// next line. If not even the first line fits, it returns only the first cutAt bytes of that. atEnd says that chunk
// reaches the end of the file.
func (p *textPage) numberLines(chunk []byte, atEnd bool, first, limit, budget int) (out []byte, next, cutAt int) {
	out = make([]byte, 0, min(len(chunk)+len(chunk)/4, budget)+sectionNoteRoom)
	isUTF8 := utf8.Valid(chunk)
	for next = first; len(chunk) > 0 && (limit == 0 || next-first < limit); next++ {
		line, rest, ended := bytes.Cut(chunk, []byte("\n"))
		if ended && bytes.HasSuffix(line, []byte("\r")) {
			line = line[:len(line)-1]
			p.crlf = true
		}
		start := len(out)
		if start > 0 {
			out = append(out, '\n')
		}
		out = append(strconv.AppendInt(out, int64(next), 10), '\t')
		textStart := len(out)
		out = p.appendDecoded(out, line, isUTF8)
		if len(out) <= budget && (ended || atEnd) {
			chunk = rest
			continue
		}
		p.partial = true
		if next > first {
			return out[:start], next, 0
		}
		// Decoding can lengthen a line, so it is shortened in proportion until it fits.
		for len(out) > budget {
			line = reply.Prefix(line, len(line)*(budget-textStart)/(len(out)-textStart))
			out = p.appendDecoded(out[:textStart], line, isUTF8)
		}
		return out, next, len(line)
	}
	p.partial = len(chunk) > 0 || !atEnd
	return out, next, 0
}

// appendDecoded appends a line to out as valid UTF-8. isUTF8 says that the line is known to be that already.
func (p *textPage) appendDecoded(out, line []byte, isUTF8 bool) []byte {
	switch {
	case isUTF8:
		return append(out, line...)
	case p.legacy:
		return append(out, textfile.DecodeLegacy(line)...)
	}
	p.strayBytes = p.strayBytes || !utf8.Valid(line)
	return append(out, strings.ToValidUTF8(string(line), "\uFFFD")...)
}

// describeLength returns the file's length for a note: its number of lines or, for a large file, its size.
func (src *source) describeLength(ctx context.Context) string {
	if src.isPartial {
		return "a longer text"
	}
	if src.size <= maxCountedSize {
		if total, err := src.countLines(ctx); err == nil {
			return strconv.Itoa(total)
		}
	}
	return "a file of " + formatSize(src.size)
}

// pastEndError returns the error for an offset beyond the last line.
func (src *source) pastEndError(ctx context.Context, offset int) error {
	total, err := src.countLines(ctx)
	if err != nil {
		return err
	}
	return fmt.Errorf("offset %d is past the end of %q, which has %d lines", offset, src.path, total)
}
