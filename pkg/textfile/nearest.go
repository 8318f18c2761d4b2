package textfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A candidate is a run of lines in the file that resembles oldText.
type candidate struct {
	offset, line int // Where the run starts, as a byte offset and as a line number from 1.
	score        float64
	lines        []string
	skipped      int // The number of leading lines that are as in oldText, and are not shown.
}

// writeLines adds the candidate's numbered lines to a report, each after a line break.
func (c candidate) writeLines(report *strings.Builder) {
	for i := c.skipped; i < min(len(c.lines), c.skipped+maxShownLines); i++ {
		fmt.Fprintf(report, "\nline %d: %s", c.line+i, reply.Clip(c.lines[i], maxShownWidth))
	}
}

// nearestCandidates returns the runs of lines that most resemble old, best first. It finds the lines most like the
// longest line of old in one pass over the file, and then ranks those by all the lines around them.
func nearestCandidates(ctx context.Context, content, old string) []candidate {
	wanted := strings.Split(strings.TrimSuffix(old, "\n"), "\n")
	anchor := 0
	for i, line := range wanted {
		if len(strings.TrimSpace(line)) > len(strings.TrimSpace(wanted[anchor])) {
			anchor = i
		}
	}
	found := similarLines(ctx, content, wanted[anchor])
	similarity := newScorer(old)
	for i := range found {
		c := &found[i]
		c.expand(content, wanted, anchor)
		c.score = similarity(strings.Join(c.lines, "\n"))
	}
	slices.SortStableFunc(found, bestFirst)
	return found[:min(len(found), maxShownCandidates)]
}

// bestFirst orders candidates by descending score.
func bestFirst(a, b candidate) int { return cmp.Compare(b.score, a.score) }

// similarLines returns a short list of the lines of content that most resemble wanted, or nil if ctx ends first.
func similarLines(ctx context.Context, content, wanted string) []candidate {
	const (
		maxFound = 32
		minScore = 0.4
	)
	var found []candidate
	similarity := newScorer(wanted)
	offset, number := 0, 1
	for line := range strings.Lines(content) {
		if number%cancelCheckInterval == 0 && ctx.Err() != nil {
			return nil
		}
		score := similarity(line)
		if score >= minScore && (len(found) < maxFound || score > found[maxFound-1].score) {
			found = append(found, candidate{offset: offset, line: number, score: score})
			slices.SortStableFunc(found, bestFirst)
			found = found[:min(len(found), maxFound)]
		}
		offset += len(line)
		number++
	}
	return found
}

// expand turns a candidate for the line wanted[anchor] into one for all the wanted lines.
func (c *candidate) expand(content string, wanted []string, anchor int) {
	for back := 0; back < anchor && c.offset > 0; back++ {
		c.offset = strings.LastIndexByte(content[:c.offset-1], '\n') + 1
		c.line--
	}
	c.lines = strings.SplitN(content[c.offset:], "\n", len(wanted)+1)
	c.lines = c.lines[:min(len(c.lines), len(wanted))]
	// A run that is too long to show starts one line before its first difference.
	for c.skipped+maxShownLines < len(c.lines) {
		if !slices.Equal(c.lines[c.skipped:c.skipped+2], wanted[c.skipped:c.skipped+2]) {
			break
		}
		c.skipped++
	}
}

// newScorer returns a function that scores a text from 0 to 1 by the pairs of neighbouring bytes that it shares with
// wanted. Holding all of wanted counts for more than holding nothing else, since oldText is often part of a line.
func newScorer(wanted string) func(text string) float64 {
	// lastSeen is 0 for a pair that wanted lacks, and otherwise the number of the last text that had the pair.
	lastSeen := make([]uint32, 1<<16)
	textNumber := uint32(1) // Text number 1 is wanted itself.
	wantedPairs := 0
	forEachPair(wanted, func(pair uint16) {
		if lastSeen[pair] == 0 {
			lastSeen[pair] = textNumber
			wantedPairs++
		}
	})
	return func(text string) float64 {
		textNumber++
		var shared, all int
		forEachPair(text, func(pair uint16) {
			all++
			if lastSeen[pair] != 0 && lastSeen[pair] != textNumber {
				lastSeen[pair] = textNumber
				shared++
			}
		})
		return 0.7*float64(shared)/float64(max(wantedPairs, 1)) + 0.3*float64(shared)/float64(max(all, 1))
	}
}

// forEachPair calls visit with each byte of text joined to the byte before it, as if the text had no white space.
func forEachPair(text string, visit func(pair uint16)) {
	var pair uint16
	for i := range len(text) {
		if text[i] > ' ' {
			pair = pair<<8 | uint16(text[i])
			visit(pair)
		}
	}
}
