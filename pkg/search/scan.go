package search

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A line longer than maxLineBytes is cut around its match.
const maxLineBytes = 400

// scanOptions say which of one file's matching lines to keep. All are counted, unless the scan stops early.
type scanOptions struct {
	// The scan passes over skip matching lines, and then keeps up to keep, each with context lines on either side.
	skip, keep, context int
	// firstOnly stops the scan at the first match, and stopWhenKept once it has kept all that it should.
	firstOnly, stopWhenKept bool
	// mayKeep, if set, is asked before each matching line is kept. After a refusal the scan keeps no more.
	mayKeep func() bool
}

// hits are what a scan has found in one file.
type hits struct {
	// count is the number of matching lines, and kept the number of those that are in lines.
	count, kept int
	// lines has the matching lines that were kept, with their context, in order.
	lines []line
}

// A line is a matching line or a line of context, as it is shown. Its number counts from 1.
type line struct {
	number  int
	text    string
	isMatch bool
}

// A fileScanner goes through one file, a chunk at a time.
type fileScanner struct {
	*regex.Matcher
	scanOptions
	hits
	// cells is set for a notebook, of which only the cells' own text can match.
	cells *notebook.View
	// places is set for a document, and has passed the current chunk up to the offset placedTo.
	places   *extract.Tracker
	placedTo int
	// number is the number of the line that starts at the offset countedTo of the current chunk.
	number, countedTo int
	// owed is how many lines of context are still to be kept after the last match.
	owed int
	// earlier has the last lines of the chunks before this one, which may become the context of a match.
	earlier []line
}

// scan returns a file's matching lines. If ctx ends, it returns those found so far, with ctx's error. For a
// document that has gaps, it returns them with errHasGaps.
func scan(ctx context.Context, src source, p *regex.Pattern, options scanOptions) (hits, error) {
	s := fileScanner{Matcher: p.Matcher(ctx), scanOptions: options, cells: src.cells, number: 1}
	defer s.Release()
	if src.isDocument {
		s.places = &extract.Tracker{}
	}
	err := src.eachChunk(p.Multiline, func(data []byte, isLast bool) bool { return s.scanChunk(ctx, data, isLast) })
	if err == nil && ctx.Err() == nil && src.hasGaps {
		return s.hits, errHasGaps
	}
	return s.hits, errors.Join(err, ctx.Err())
}

// isKeeping reports whether more matching lines are to be kept.
func (s *fileScanner) isKeeping() bool { return s.kept < s.keep }

// scanChunk goes through the next whole lines of the file, and reports whether the scan should go on.
func (s *fileScanner) scanChunk(ctx context.Context, data []byte, isLast bool) (more bool) {
	const matchesPerCheck = 1024
	s.countedTo, s.placedTo = 0, 0
	handled := 0 // The lines before this offset have been kept or passed over.
	if !s.SeeksOnlyASCII() || s.MayMatch(data) {
		data = asUTF8(data)
		if !s.SpellsCR {
			data = dropCRs(data)
		}
		cellLine, cellsCounted := 1, 0 // A notebook is one chunk.
		for start, end := range s.Lines(data) {
			if s.cells != nil {
				cellLine += bytes.Count(data[cellsCounted:start], []byte("\n"))
				cellsCounted = start
				if !s.cells.IsSource(cellLine) {
					continue
				}
			}
			if s.places != nil && !s.isDocumentsOwn(data, start, end) {
				continue
			}
			s.count++
			if s.firstOnly || (s.count%matchesPerCheck == 0 && ctx.Err() != nil) {
				return false
			}
			if s.owed > 0 {
				handled = s.keepContextAfter(data[:start], handled)
				s.owed = 0 // A match that is not kept is no context either.
			}
			if s.wantsMatch() {
				s.keepMatch(data, handled, start, end)
			} else if s.stopWhenKept && !s.isKeeping() {
				return false
			}
			handled = end + 1
			s.earlier = nil
		}
	}
	handled = s.keepContextAfter(data, handled)
	if !isLast && s.places != nil {
		s.places.Pass(data[s.placedTo:])
	}
	if !isLast && s.isKeeping() {
		s.earlier = s.contextBefore(data, handled, len(data))
	}
	if !isLast && (s.isKeeping() || s.owed > 0) {
		s.numberAt(data, len(data))
	}
	return ctx.Err() == nil && (!s.stopWhenKept || s.isKeeping() || s.owed > 0)
}

// isDocumentsOwn reports whether the match in the line from start to end is in a document's words, and not only in the
// number of a page or a row.
func (s *fileScanner) isDocumentsOwn(data []byte, start, end int) bool {
	s.places.Pass(data[s.placedTo:start])
	s.placedTo = start
	own := s.places.OwnText(data[start:end])
	return len(own) == end-start || s.Multiline || (own != nil && s.Matches(own))
}

// wantsMatch reports whether to keep the matching line that has just been counted.
func (s *fileScanner) wantsMatch() bool {
	if s.count <= s.skip || !s.isKeeping() {
		return false
	}
	if s.mayKeep != nil && !s.mayKeep() {
		s.keep = s.kept
		return false
	}
	return true
}

// numberAt returns the number of the line that starts at an offset. Within a chunk, offsets must come in order.
func (s *fileScanner) numberAt(data []byte, at int) int {
	s.number += bytes.Count(data[s.countedTo:at], []byte("\n"))
	s.countedTo = at
	return s.number
}

// keepContextAfter keeps the context that is owed, from an offset on, and returns the offset at which that ends.
func (s *fileScanner) keepContextAfter(data []byte, from int) int {
	for ; s.owed > 0 && from < len(data); s.owed-- {
		body, _, _ := bytes.Cut(data[from:], []byte("\n"))
		s.lines = append(s.lines, line{number: s.numberAt(data, from), text: displayLine(body, 0)})
		from += len(body) + 1
	}
	return from
}

// contextBefore returns the context of the line that starts at an offset. It goes back no further than from, or into
// the earlier chunks if from is zero.
func (s *fileScanner) contextBefore(data []byte, from, at int) (before []line) {
	for number := s.numberAt(data, at) - 1; at > from && len(before) < s.context; number-- {
		start := from + bytes.LastIndexByte(data[from:at-1], '\n') + 1
		before = append(before, line{number: number, text: displayLine(data[start:at-1], 0)})
		at = start
	}
	slices.Reverse(before)
	if from > 0 {
		return before
	}
	lacking := min(s.context-len(before), len(s.earlier))
	return slices.Concat(s.earlier[len(s.earlier)-lacking:], before)
}

// keepMatch keeps the matching line from start to end, with its context back to handled at most.
func (s *fileScanner) keepMatch(data []byte, handled, start, end int) {
	s.lines = append(s.lines, s.contextBefore(data, handled, start)...)
	body := data[start:end]
	matchAt := 0
	if len(body) > maxLineBytes {
		matchAt = s.Locate(body)
	}
	text := displayLine(body, matchAt)
	if s.places != nil {
		if place := s.places.Place(body, s.Locate(s.places.OwnText(body))); place != "" {
			text = "[" + place + "] " + text
		}
	}
	s.lines = append(s.lines, line{number: s.numberAt(data, start), text: text, isMatch: true})
	s.kept++
	s.owed = s.context
}

// displayLine returns a line as valid text. A long one is cut so that what is at the offset at shows.
func displayLine(body []byte, at int) string {
	body = bytes.TrimSuffix(body, []byte("\r"))
	var before, after string
	if len(body) > maxLineBytes {
		start := max(min(at-maxLineBytes/4, len(body)-maxLineBytes), 0)
		if skipped := len(reply.Prefix(body, start)); skipped > 0 {
			before = "…"
			body = body[skipped:]
		}
		if len(body) > maxLineBytes+len("…") {
			body = reply.Prefix(body, maxLineBytes)
			after = "…"
		}
	}
	text := string(body)
	if textfile.IsLegacy(body) {
		text = textfile.DecodeLegacy(body)
	}
	return before + strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "␀") + after
}
