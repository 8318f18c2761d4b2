package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

const (
	streamBuffer = 256 << 10
	// A file's lines are counted for a note only up to this size.
	countedSize = 8 << 20
	// Past this size the last lines are numbered from the end, which spares a read of all the rest.
	numberedSize = 256 << 20
)

// A page is numbered lines, with a last line about the rest if there is more.
type page struct {
	text    string
	partial bool

	legacy, crlf, strayBytes bool
}

// about lists what a reader could not tell from the text, each after a comma.
func (p page) about(encoding textfile.Encoding) string {
	var about string
	if encoding.BOM != "" {
		about = ", " + encoding.Name
	} else if p.legacy {
		about = ", " + textfile.Legacy.Name
	}
	if p.crlf {
		about += ", CRLF"
	}
	if p.strayBytes {
		about += ", U+FFFD stands for bytes that are not UTF-8"
	}
	return about
}

func (src *source) page(ctx context.Context, lines Range, budget int) (page, error) {
	in, first, err := src.seek(ctx, lines, budget)
	if err != nil {
		return page{}, err
	}
	column, err := skipColumns(ctx, in, lines.Column)
	if err != nil {
		return page{}, err
	}
	chunk, err := in.Peek(min(budget+utf8.UTFMax, in.Size()))
	atEnd := errors.Is(err, io.EOF)
	if err != nil && !atEnd {
		return page{}, err
	}
	if len(chunk) == 0 && column == 1 && (first == 1 || first <= 0) {
		return page{text: "[the file is empty]"}, nil
	}
	if len(chunk) == 0 && column == 1 {
		return page{}, src.pastEnd(ctx, first)
	}
	if !atEnd {
		chunk = reply.Prefix(chunk, len(chunk)-utf8.UTFMax)
	}

	p := page{legacy: src.encoding.BOM == "" && textfile.IsLegacy(chunk)}
	out, next, cutAt := p.number(chunk, atEnd, first, lines.Limit, budget)
	switch {
	case cutAt > 0:
		out = fmt.Appendf(out, "\n[partial: line %d goes on, in a file of %s; continue with offset=%[1]d, column=%[3]d",
			first, byteSize(src.size), column+cutAt)
		if first != -1 {
			out = fmt.Appendf(out, ", or skip it with offset=%d", first+1)
		}
		out = append(out, ']')
	case p.partial:
		out = fmt.Appendf(
			out,
			"\n[partial: lines %d to %d of %s; continue with offset=%d]",
			first,
			next-1,
			src.extent(ctx),
			next,
		)
	}
	p.text = string(out)
	return p, nil
}

// number writes whole lines of chunk while they fit, and gives the next line's
// number. If not even the first fits, it writes cutAt bytes of that.
func (p *page) number(chunk []byte, atEnd bool, first, limit, budget int) (out []byte, next, cutAt int) {
	out = make([]byte, 0, min(len(chunk)+len(chunk)/4, budget)+sectionNotes)
	isPlain := utf8.Valid(chunk)
	for next = first; len(chunk) > 0 && (limit == 0 || next-first < limit); next++ {
		line, rest, ended := bytes.Cut(chunk, []byte("\n"))
		if ended && bytes.HasSuffix(line, []byte("\r")) {
			line, p.crlf = line[:len(line)-1], true
		}
		start := len(out)
		if start > 0 {
			out = append(out, '\n')
		}
		out = append(strconv.AppendInt(out, int64(next), 10), '\t')
		numbered := len(out)
		if out = p.decode(out, line, isPlain); len(out) <= budget && (ended || atEnd) {
			chunk = rest
			continue
		}
		p.partial = true
		if next > first {
			return out[:start], next, 0
		}
		for len(out) > budget {
			line = reply.Prefix(line, len(line)*(budget-numbered)/(len(out)-numbered))
			out = p.decode(out[:numbered], line, isPlain)
		}
		return out, next, len(line)
	}
	p.partial = len(chunk) > 0 || !atEnd
	return out, next, 0
}

func (p *page) decode(out, line []byte, isPlain bool) []byte {
	switch {
	case isPlain:
		return append(out, line...)
	case p.legacy:
		return append(out, textfile.DecodeLegacy(line)...)
	}
	p.strayBytes = p.strayBytes || !utf8.Valid(line)
	return append(out, strings.ToValidUTF8(string(line), "\uFFFD")...)
}

// seek gives the text from the first line of the range on, and that line's number.
func (src *source) seek(ctx context.Context, lines Range, budget int) (in *bufio.Reader, first int, err error) {
	first = max(lines.Offset, 1)
	if lines.Offset < 0 && !src.encoding.IsWide() {
		return src.seekFromEnd(ctx, -lines.Offset, budget)
	}
	if lines.Offset < 0 {
		total, err := src.countLines(ctx)
		if err != nil {
			return nil, 0, err
		}
		first = max(total+lines.Offset+1, 1)
	}
	buffer := streamBuffer
	if first == 1 && lines.Column <= 1 {
		buffer = budget + utf8.UTFMax
	}
	if !src.encoding.IsWide() { // whose text may be longer than the file
		buffer = int(min(src.size+2*utf8.UTFMax, int64(buffer)))
	}
	in = src.textFrom(0, buffer)
	_, err = skipLines(ctx, in, first-1)
	return in, first, err
}

func (src *source) seekFromEnd(ctx context.Context, lines, budget int) (in *bufio.Reader, first int, err error) {
	offset, found, err := src.lastLines(ctx, lines)
	if first = -found; err == nil && src.size <= numberedSize {
		first, err = src.lineAt(ctx, offset)
	}
	return src.textFrom(offset, budget+utf8.UTFMax), first, err
}

// lineAt gives the number of the line at a byte offset. Each core counts a part.
func (src *source) lineAt(ctx context.Context, offset int64) (int, error) {
	var ends atomic.Int64
	var parts errgroup.Group
	partSize := max(offset/int64(runtime.GOMAXPROCS(0))+1, 4*streamBuffer)
	for start := int64(0); start < offset; start += partSize {
		parts.Go(func() error {
			size := min(partSize, offset-start)
			in := bufio.NewReaderSize(io.NewSectionReader(src, start, size), int(min(size, streamBuffer)))
			for {
				chunk, err := peekSome(ctx, in)
				if len(chunk) == 0 {
					return err
				}
				ends.Add(int64(bytes.Count(chunk, []byte("\n"))))
				_, _ = in.Discard(len(chunk))
			}
		})
	}
	err := parts.Wait()
	return int(ends.Load()) + 1, err
}

func (src *source) countLines(ctx context.Context) (int, error) {
	return skipLines(ctx, src.textFrom(0, int(min(src.size+1, streamBuffer))), math.MaxInt)
}

// extent gives the file's length for a note.
func (src *source) extent(ctx context.Context) string {
	if src.size <= countedSize {
		if total, err := src.countLines(ctx); err == nil {
			return strconv.Itoa(total)
		}
	}
	return "a file of " + byteSize(src.size)
}

func (src *source) pastEnd(ctx context.Context, offset int) error {
	total, err := src.countLines(ctx)
	if err != nil {
		return err
	}
	return fmt.Errorf("offset %d is past the end of %q, which has %d lines", offset, src.path, total)
}

// skipLines reads past n lines, or to the end, and tells how many there were.
func skipLines(ctx context.Context, in *bufio.Reader, n int) (skipped int, err error) {
	for midLine := false; skipped < n; {
		chunk, err := peekSome(ctx, in)
		if len(chunk) == 0 {
			if midLine {
				skipped++
			}
			return skipped, err
		}
		used := len(chunk)
		if ends := bytes.Count(chunk, []byte("\n")); ends < n-skipped {
			skipped += ends
		} else {
			for used = 0; skipped < n; skipped++ {
				used += bytes.IndexByte(chunk[used:], '\n') + 1
			}
		}
		midLine = chunk[used-1] != '\n'
		_, _ = in.Discard(used)
	}
	return skipped, nil
}

// skipColumns reads to a column of the current line, or to the line's end, and tells which column that is.
func skipColumns(ctx context.Context, in *bufio.Reader, column int) (reached int, err error) {
	for reached = 1; reached < column; {
		chunk, err := peekSome(ctx, in)
		chunk, _, _ = bytes.Cut(chunk[:min(len(chunk), column-reached)], []byte("\n"))
		if len(chunk) == 0 {
			return reached, err
		}
		reached += len(chunk)
		_, _ = in.Discard(len(chunk))
	}
	return reached, nil
}

// peekSome gives nothing, and no error, at the end.
func peekSome(ctx context.Context, in *bufio.Reader) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if _, err := in.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return in.Peek(in.Buffered())
}

// lastLines reads backward to where the last n lines start, and tells how many it found.
func (src *source) lastLines(ctx context.Context, n int) (offset int64, found int, err error) {
	const step = 64 << 10
	buffer := make([]byte, min(src.size, step))
	for end := src.size - 1; end > 0; { // a last newline starts no line
		start := max(end-step, 0)
		chunk := buffer[:end-start]
		if _, err := src.ReadAt(chunk, start); err != nil || ctx.Err() != nil {
			return 0, 0, errors.Join(err, ctx.Err())
		}
		for at := bytes.LastIndexByte(chunk, '\n'); at >= 0; at = bytes.LastIndexByte(chunk[:at], '\n') {
			if found++; found == n {
				return start + int64(at) + 1, found, nil
			}
		}
		end = start
	}
	return 0, found + 1, nil
}
