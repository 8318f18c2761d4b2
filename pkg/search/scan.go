package search

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// Longer lines are cut around their match.
const longestLine = 400

// wanted says what to keep of one file's matching lines. All are counted, unless firstOnly or stopWhenKept is set.
type wanted struct {
	skip, keep, context     int
	firstOnly, stopWhenKept bool
	// spend, if set, is asked before each matching line is kept.
	spend func() bool
}

// hits are the matching lines of one file.
type hits struct {
	count, kept int
	lines       []line
}

type line struct {
	number  int
	text    string
	isMatch bool
}

// A scanner goes through one file, a chunk at a time.
type scanner struct {
	*regex.Matcher
	wanted
	hits
	// number is that of the line at counted, in the chunk.
	number, counted int
	// owed is how many lines are still to be kept after the last match, and earlier the last lines of the chunks before.
	owed    int
	earlier []line
}

func scan(ctx context.Context, src source, p *regex.Pattern, want wanted) (hits, error) {
	s := scanner{Matcher: p.Matcher(ctx), wanted: want, number: 1}
	defer s.Release()
	err := src.eachChunk(p.Multiline, func(data []byte, isLast bool) bool { return s.chunk(ctx, data, isLast) })
	return s.hits, errors.Join(err, ctx.Err())
}

func (s *scanner) isKeeping() bool { return s.kept < s.keep }

func (s *scanner) chunk(ctx context.Context, data []byte, isLast bool) (more bool) {
	shown := 0 // the lines before this have been kept or passed
	if s.counted = 0; !s.SeeksOnlyASCII() || s.MayMatch(data) {
		data = asUTF8(data)
		if !s.SpellsCR {
			data = dropCRs(data)
		}
		for start, end := range s.Lines(data) {
			if s.count++; s.firstOnly || (s.count%1024 == 0 && ctx.Err() != nil) {
				return false
			}
			if s.owed > 0 {
				shown = s.keepAfter(data[:start], shown)
				s.owed = 0 // a match that is not kept is no context either
			}
			if s.count > s.skip && s.isKeeping() && s.spend != nil && !s.spend() {
				s.keep = s.kept
			}
			if s.count > s.skip && s.isKeeping() {
				s.keepMatch(data, shown, start, end)
			} else if s.stopWhenKept && !s.isKeeping() {
				return false
			}
			shown, s.earlier = end+1, nil
		}
	}
	shown = s.keepAfter(data, shown)
	if !isLast && s.isKeeping() {
		s.earlier = s.linesBefore(data, shown, len(data))
	}
	if !isLast && (s.isKeeping() || s.owed > 0) {
		s.numberAt(data, len(data))
	}
	return ctx.Err() == nil && (!s.stopWhenKept || s.isKeeping() || s.owed > 0)
}

func (s *scanner) numberAt(data []byte, at int) int {
	s.number, s.counted = s.number+bytes.Count(data[s.counted:at], []byte("\n")), at
	return s.number
}

// keepAfter keeps the context that is owed, from an offset, and gives where that ends.
func (s *scanner) keepAfter(data []byte, from int) int {
	for ; s.owed > 0 && from < len(data); s.owed-- {
		body, _, _ := bytes.Cut(data[from:], []byte("\n"))
		s.lines = append(s.lines, line{number: s.numberAt(data, from), text: display(body, 0)})
		from += len(body) + 1
	}
	return from
}

// linesBefore gives the context before a line, back to from at most.
func (s *scanner) linesBefore(data []byte, from, at int) (before []line) {
	for number := s.numberAt(data, at) - 1; at > from && len(before) < s.context; number-- {
		start := from + bytes.LastIndexByte(data[from:at-1], '\n') + 1
		before, at = append(before, line{number: number, text: display(data[start:at-1], 0)}), start
	}
	slices.Reverse(before)
	if from > 0 {
		return before
	}
	return slices.Concat(s.earlier[max(len(s.earlier)+len(before)-s.context, 0):], before)
}

func (s *scanner) keepMatch(data []byte, shown, start, end int) {
	s.lines = append(s.lines, s.linesBefore(data, shown, start)...)
	at := 0
	if end-start > longestLine {
		at = s.Locate(data[start:end])
	}
	s.lines = append(s.lines, line{s.numberAt(data, start), display(data[start:end], at), true})
	s.kept, s.owed = s.kept+1, s.context
}

// display gives a line as text, cut so that an offset in it shows.
func display(body []byte, at int) string {
	body = bytes.TrimSuffix(body, []byte("\r"))
	var before, after string
	if len(body) > longestLine {
		if skipped := len(reply.Prefix(body, max(min(at-longestLine/4, len(body)-longestLine), 0))); skipped > 0 {
			before, body = "…", body[skipped:]
		}
		if len(body) > longestLine+3 {
			body, after = reply.Prefix(body, longestLine), "…"
		}
	}
	shown := string(body)
	if textfile.IsLegacy(body) {
		shown = textfile.DecodeLegacy(body)
	}
	return before + strings.ReplaceAll(strings.ToValidUTF8(shown, "\uFFFD"), "\x00", "␀") + after
}
