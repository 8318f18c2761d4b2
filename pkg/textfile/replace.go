package textfile

import (
	"context"
	"errors"
	"iter"
	"strings"
)

// A Replacement swaps literal text.
type Replacement struct {
	Old, New string
	// All replaces every match. Without it, Old must match exactly once.
	All bool
}

// cancelCheckInterval is how many matches or lines a loop handles between two checks of its context.
const cancelCheckInterval = 4096

// ErrTooLong reports a result past the limit given to Replace.
var ErrTooLong = errors.New("the result would be too long")

// Replace applies r to content, and returns the result and the number of matches. It stops with ErrTooLong once the
// result has grown past limit bytes.
//
// A model does not see line endings, so Old matches whichever the file has, and
// new lines take the ending of the line where they go. Only an Old that spells
// out a CR, and matches as it stands, is taken byte for byte.
func Replace(ctx context.Context, content string, r Replacement, limit int) (string, int, error) {
	if r.Old == "" {
		if content != "" {
			return "", 0, errors.New("oldText is empty; quote the text to replace, or the text beside which to insert")
		}
		return r.New, 1, nil
	}
	v := view{text: content}
	spellsCR := strings.Contains(r.Old, "\r")
	if !spellsCR || !strings.Contains(content, r.Old) {
		v = newView(content)
		if spellsCR {
			r.Old, r.New = ToLF(r.Old), ToLF(r.New)
		}
	}
	first := strings.Index(v.text, r.Old)
	if first < 0 {
		return "", 0, noMatchError(ctx, v.text, r)
	}
	if !r.All && strings.Contains(v.text[first+1:], r.Old) {
		return "", 0, manyMatchesError(v.text, r.Old)
	}
	return v.splice(ctx, content, r, first, limit)
}

// splice replaces the matches from first on. What Old and New share at each end
// stays as it is in the file, so a line quoted only for context keeps its ending.
func (v view) splice(ctx context.Context, content string, r Replacement, first, limit int) (string, int, error) {
	prefix, suffix := CommonEnds(r.Old, r.New)
	if strings.Contains(r.New, "\r") { // A cut between a CR and its LF would double the CR.
		prefix, suffix = 0, 0
	}
	inserted := r.New[prefix : len(r.New)-suffix]
	lastLF := strings.LastIndexByte(v.text, '\n')

	var result strings.Builder
	result.Grow(v.expectedSize(content, r, limit))
	matches := 0
	copied := 0  // How many bytes of content have been dealt with.
	nextLF := -1 // The offset in the view of the LF whose ending new lines take.
	for at := first; at >= 0; at = indexFrom(v.text, r.Old, at+len(r.Old)) {
		start, end := at+prefix, at+len(r.Old)-suffix
		if nextLF < min(start, lastLF) {
			nextLF = indexFrom(v.text, "\n", min(start, lastLF))
		}
		result.WriteString(content[copied:v.storedOffset(start)])
		// The new lines take the endings of those they replace, in order, and then the last one's.
		for line := range strings.Lines(inserted) {
			body, ended := strings.CutSuffix(line, "\n")
			if ended && v.isCRLF(nextLF) {
				line = strings.TrimSuffix(body, "\r") + crlf
			}
			result.WriteString(line)
			if ended && nextLF < min(end, lastLF) {
				nextLF = indexFrom(v.text, "\n", nextLF+1)
			}
		}
		if result.Len() > limit {
			return "", 0, ErrTooLong
		}
		copied = v.storedOffset(end)
		matches++
		if matches%cancelCheckInterval == 0 && ctx.Err() != nil {
			return "", 0, ctx.Err()
		}
	}
	result.WriteString(content[copied:])
	return result.String(), matches, nil
}

// expectedSize returns room enough for the result of r, up to about limit, so that it need not be copied as it grows.
func (v view) expectedSize(content string, r Replacement, limit int) int {
	growth := len(r.New) - len(r.Old)
	if v.blocks != nil {
		growth += strings.Count(r.New, "\n")
	}
	if growth <= 0 {
		return len(content)
	}
	matches := 1
	if r.All {
		matches = min(strings.Count(v.text, r.Old), max(limit-len(content), 0)/growth+1)
	}
	return len(content) + matches*growth
}

// indexFrom returns the offset in text of the first match of wanted at or after from, or -1 if there is none.
func indexFrom(text, wanted string, from int) int {
	at := strings.Index(text[from:], wanted)
	if at < 0 {
		return -1
	}
	return from + at
}

// A Span is a range of byte offsets in a text, with the text that is to replace it.
type Span struct {
	Start, End int
	New        string
}

// ReplaceSpans replaces the spans that find yields, and returns the result and the number of spans. find is given the
// content with LF endings or, if asStored is set, unchanged. It must yield spans in order, and may stop early. New
// lines take the ending of the line where they go. A result that grows past limit bytes stops with ErrTooLong.
func ReplaceSpans(
	content string,
	asStored bool,
	limit int,
	find func(shown string) iter.Seq[Span],
) (string, int, error) {
	v := view{text: content}
	if !asStored {
		v = newView(content)
	}
	lastLF := strings.LastIndexByte(v.text, '\n')
	var result strings.Builder
	result.Grow(len(content))
	spans := 0
	copied := 0  // How many bytes of content have been dealt with.
	nextLF := -1 // The offset in the view of the LF whose ending new lines take.
	for span := range find(v.text) {
		if nextLF < min(span.Start, lastLF) {
			nextLF = indexFrom(v.text, "\n", min(span.Start, lastLF))
		}
		if v.isCRLF(nextLF) {
			span.New = ToCRLF(span.New)
		}
		result.WriteString(content[copied:v.storedOffset(span.Start)])
		result.WriteString(span.New)
		if result.Len() > limit {
			return "", 0, ErrTooLong
		}
		copied = v.storedOffset(span.End)
		spans++
	}
	result.WriteString(content[copied:])
	return result.String(), spans, nil
}
