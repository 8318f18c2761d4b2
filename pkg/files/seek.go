package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"unicode/utf8"
)

// seek returns a reader at the first line of the range, and that line's number. The reader can peek at budget bytes.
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
	buffer := streamBufferSize
	if first == 1 && lines.Column <= 1 {
		buffer = budget + utf8.UTFMax
	}
	if !src.encoding.IsWide() { // Such text may grow when it becomes UTF-8, so its size is no bound.
		buffer = int(min(src.size+2*utf8.UTFMax, int64(buffer)))
	}
	in = src.textFrom(0, buffer)
	_, err = skipLines(ctx, in, first-1)
	return in, first, err
}

// seekFromEnd is seek for the last lines of a file. In a very large file the line's number is negative, and counts
// from the end.
func (src *source) seekFromEnd(ctx context.Context, lines, budget int) (in *bufio.Reader, first int, err error) {
	offset, found, err := src.findLastLines(ctx, lines)
	first = -found
	if err == nil && src.size <= maxNumberedSize {
		first, err = src.lineNumberAt(ctx, offset)
	}
	return src.textFrom(offset, budget+utf8.UTFMax), first, err
}

// findLastLines reads backward, and returns the offset at which the last n lines start and how many lines it found.
func (src *source) findLastLines(ctx context.Context, n int) (offset int64, found int, err error) {
	const step = 64 << 10
	buffer := make([]byte, min(src.size, step))
	for end := src.size - 1; end > 0; { // The last byte is left out, since a final newline starts no line.
		start := max(end-step, 0)
		chunk := buffer[:end-start]
		if _, err := src.ReadAt(chunk, start); err != nil || ctx.Err() != nil {
			return 0, 0, errors.Join(err, ctx.Err())
		}
		for at := bytes.LastIndexByte(chunk, '\n'); at >= 0; at = bytes.LastIndexByte(chunk[:at], '\n') {
			found++
			if found == n {
				return start + int64(at) + 1, found, nil
			}
		}
		end = start
	}
	return 0, found + 1, nil
}

// countLines reads the whole file and returns its number of lines.
func (src *source) countLines(ctx context.Context) (int, error) {
	return skipLines(ctx, src.textFrom(0, int(min(src.size+1, streamBufferSize))), math.MaxInt)
}

// skipLines reads past n lines, or to the end, and returns how many lines it passed.
func skipLines(ctx context.Context, in *bufio.Reader, n int) (skipped int, err error) {
	midLine := false // The last byte read was not a newline.
	for skipped < n {
		chunk, err := peekBuffered(ctx, in)
		if len(chunk) == 0 {
			if midLine {
				skipped++
			}
			return skipped, err
		}
		used := len(chunk)
		if newlines := bytes.Count(chunk, []byte("\n")); newlines < n-skipped {
			skipped += newlines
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

// skipColumns reads to a column of the current line, or to the line's end, and returns the column that it reached.
func skipColumns(ctx context.Context, in *bufio.Reader, column int) (reached int, err error) {
	for reached = 1; reached < column; {
		chunk, err := peekBuffered(ctx, in)
		chunk, _, _ = bytes.Cut(chunk[:min(len(chunk), column-reached)], []byte("\n"))
		if len(chunk) == 0 {
			return reached, err
		}
		reached += len(chunk)
		_, _ = in.Discard(len(chunk))
	}
	return reached, nil
}

// peekBuffered returns the next bytes of in, as many as one read brings. At the end it returns no bytes and no error.
func peekBuffered(ctx context.Context, in *bufio.Reader) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if _, err := in.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return in.Peek(in.Buffered())
}
