package textfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// How much of the file an error shows. The first line of each error holds none of it.
const (
	shownMatches    = 10
	shownCandidates = 3
	shownLines      = 12
	shownWidth      = 200
)

func manyMatches(content, old string) error {
	var report strings.Builder
	count := max(strings.Count(content, old), 2) // two that overlap count as one
	fmt.Fprintf(
		&report,
		"oldText matches in %d places; quote more of the lines around the one you mean, or set replaceAll",
		count,
	)
	line, counted, shown := 1, 0, 0
	for at := strings.Index(content, old); at >= 0 && shown < min(count, shownMatches); at = indexFrom(content, old, at+1) {
		line, counted, shown = line+strings.Count(content[counted:at], "\n"), at, shown+1
		fmt.Fprintf(&report, "\nline %d: %s", line, lineAround(content, at))
	}
	if count > shown {
		fmt.Fprintf(&report, "\nand %d more", count-shown)
	}
	return errors.New(report.String())
}

// lineAround gives the line that holds an offset, cut around it if it is long.
func lineAround(content string, at int) string {
	start, lead := strings.LastIndexByte(content[:at], '\n')+1, ""
	if at-start > shownWidth/2 {
		start, lead = len(reply.Prefix(content, at-shownWidth/2)), "…"
	}
	line, _, _ := strings.Cut(content[start:], "\n")
	return lead + reply.Clip(line, shownWidth)
}

func noMatch(ctx context.Context, content string, r Replacement) error {
	var report strings.Builder
	report.WriteString("oldText was not found")
	switch {
	case strings.Contains(withoutSpace(content), withoutSpace(r.Old)):
		report.WriteString("; the file has it with other spaces, tabs or line breaks")
	case strings.Contains(norm.NFC.String(content), norm.NFC.String(r.Old)):
		report.WriteString(
			"; the file has it with its accents in another Unicode form, so copy the text below or quote the words beside them",
		)
	case regexp.MustCompile(`^\s*\d+\t`).MatchString(r.Old):
		report.WriteString("; leave out the line numbers that read_file puts before each line")
	case strings.ContainsRune(r.Old, utf8.RuneError):
		report.WriteString("; U+FFFD stands for a byte that is not valid UTF-8, so quote the text beside it")
	case len(r.New) > len(r.Old)/2 && strings.Contains(content, r.New):
		report.WriteString("; newText is in the file, so the edit may have been made already")
	}
	candidates := nearest(ctx, content, r.Old)
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(candidates) == 0 {
		report.WriteString("; nothing in the file is like it, so read the file again")
	} else {
		report.WriteString(". The nearest text:")
	}
	for i, c := range candidates {
		if i > 0 {
			report.WriteString("\n--")
		}
		c.show(&report)
	}
	return errors.New(report.String())
}

func withoutSpace(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r == '\u00A0' {
			return -1
		}
		return r
	}, text)
}

// A candidate is a run of lines that resembles oldText.
type candidate struct {
	offset, line int
	score        float64
	lines        []string
	skipped      int // leading lines that are as in oldText, and not shown
}

func (c candidate) show(report *strings.Builder) {
	for i := c.skipped; i < min(len(c.lines), c.skipped+shownLines); i++ {
		fmt.Fprintf(report, "\nline %d: %s", c.line+i, reply.Clip(c.lines[i], shownWidth))
	}
}

// nearest finds the lines most like the longest one of old, in one pass over the
// file, and then ranks those by all their lines.
func nearest(ctx context.Context, content, old string) []candidate {
	const shortlist, leastScore = 32, 0.4
	wanted := strings.Split(strings.TrimSuffix(old, "\n"), "\n")
	anchor := 0
	for i, line := range wanted {
		if len(strings.TrimSpace(line)) > len(strings.TrimSpace(wanted[anchor])) {
			anchor = i
		}
	}
	byScore := func(a, b candidate) int { return cmp.Compare(b.score, a.score) }

	var found []candidate
	like := likeness(wanted[anchor])
	offset, number := 0, 1
	for line := range strings.Lines(content) {
		if number%checkEvery == 0 && ctx.Err() != nil {
			return nil
		}
		if score := like(line); score >= leastScore && (len(found) < shortlist || score > found[shortlist-1].score) {
			found = append(found, candidate{offset: offset, line: number, score: score})
			slices.SortStableFunc(found, byScore)
			found = found[:min(len(found), shortlist)]
		}
		offset, number = offset+len(line), number+1
	}

	like = likeness(old)
	for i := range found {
		c := &found[i]
		for back := 0; back < anchor && c.offset > 0; back++ {
			c.offset, c.line = strings.LastIndexByte(content[:c.offset-1], '\n')+1, c.line-1
		}
		c.lines = strings.SplitN(content[c.offset:], "\n", len(wanted)+1)
		c.lines = c.lines[:min(len(c.lines), len(wanted))]
		c.score = like(strings.Join(c.lines, "\n"))
		for c.skipped+shownLines < len(c.lines) && slices.Equal(c.lines[c.skipped:c.skipped+2], wanted[c.skipped:c.skipped+2]) {
			c.skipped++
		}
	}
	slices.SortStableFunc(found, byScore)
	return found[:min(len(found), shownCandidates)]
}

// likeness scores text from 0 to 1 by the pairs of neighbouring bytes that it
// shares with model, spaces aside. Holding all of model counts for more than
// holding nothing else, since oldText is often part of a line.
func likeness(model string) func(text string) float64 {
	pairs := func(text string, visit func(pair uint16)) {
		var pair uint16
		for i := range len(text) {
			if text[i] > ' ' {
				pair = pair<<8 | uint16(text[i])
				visit(pair)
			}
		}
	}
	// For each pair in model: 1, or the number of the last text that had it.
	seenBy, distinct, texts := make([]uint32, 1<<16), 0, uint32(1)
	pairs(model, func(pair uint16) {
		if seenBy[pair] == 0 {
			seenBy[pair], distinct = 1, distinct+1
		}
	})
	return func(text string) float64 {
		texts++
		shared, all := 0, 0
		pairs(text, func(pair uint16) {
			all++
			if seenBy[pair] != 0 && seenBy[pair] != texts {
				seenBy[pair], shared = texts, shared+1
			}
		})
		return 0.7*float64(shared)/float64(max(distinct, 1)) + 0.3*float64(shared)/float64(max(all, 1))
	}
}
