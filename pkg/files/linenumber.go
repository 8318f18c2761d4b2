package files

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A landmark is a place in a file whose line is known.
type landmark struct {
	stamp            nofollow.Stamp
	offset, newlines int64
}

// lastLandmark spares counting a large file again while that stays the same. One that has grown is counted anew, since
// nothing proves that its start is as it was.
var lastLandmark atomic.Pointer[landmark]

// lineNumberAt returns the number, counted from 1, of the line at a byte offset.
func (src *source) lineNumberAt(ctx context.Context, offset int64) (int, error) {
	isPlainFile := src.ReaderAt == io.ReaderAt(src.file)
	from := landmark{}
	if last := lastLandmark.Load(); last != nil && isPlainFile && last.stamp.Holds(src.info) {
		from = *last
	}
	stamp := src.info.Stamp()
	between, err := src.newlinesBetween(ctx, min(from.offset, offset), max(from.offset, offset))
	if offset < from.offset {
		between = -between
	}
	if err == nil && isPlainFile && src.size > streamBufferSize {
		lastLandmark.Store(&landmark{stamp: stamp, offset: offset, newlines: from.newlines + between})
	}
	return int(from.newlines+between) + 1, err
}

// newlinesBetween returns the number of LF bytes between two offsets. Each core counts a part.
func (src *source) newlinesBetween(ctx context.Context, from, to int64) (int64, error) {
	var newlines atomic.Int64
	var parts errgroup.Group
	partSize := max((to-from)/int64(runtime.GOMAXPROCS(0))+1, 4*streamBufferSize)
	for start := from; start < to; start += partSize {
		parts.Go(func() error {
			count, err := countNewlines(ctx, io.NewSectionReader(src, start, min(partSize, to-start)))
			newlines.Add(count)
			return err
		})
	}
	err := parts.Wait()
	return newlines.Load(), err
}

// countNewlines returns the number of LF bytes in a part of a file.
func countNewlines(ctx context.Context, part *io.SectionReader) (count int64, err error) {
	in := bufio.NewReaderSize(part, int(min(part.Size(), streamBufferSize)))
	for {
		chunk, err := peekBuffered(ctx, in)
		if len(chunk) == 0 {
			return count, err
		}
		count += int64(bytes.Count(chunk, []byte("\n")))
		_, _ = in.Discard(len(chunk))
	}
}
