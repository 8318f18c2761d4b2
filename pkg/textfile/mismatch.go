package textfile

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// These limit how much of the file an error shows. The first line of each error holds none of the file's text.
const (
	maxShownMatches    = 10
	maxShownCandidates = 3
	maxShownLines      = 12
	maxShownWidth      = 200
)

// manyMatchesError returns the error for an oldText that is not unique, with the lines of its first matches.
func manyMatchesError(content, old string) error {
	count := max(strings.Count(content, old), 2) // strings.Count takes two matches that overlap for one.
	var report strings.Builder
	fmt.Fprintf(&report, "oldText matches in %d places; ", count)
	report.WriteString("quote more of the lines around the one you mean, or set replaceAll")
	line := 1
	previous := 0 // The offset up to which lines have been counted.
	shown := 0
	at := strings.Index(content, old)
	for at >= 0 && shown < min(count, maxShownMatches) {
		line += strings.Count(content[previous:at], "\n")
		fmt.Fprintf(&report, "\nline %d: %s", line, lineAround(content, at))
		shown++
		previous = at
		at = indexFrom(content, old, at+1)
	}
	if count > shown {
		fmt.Fprintf(&report, "\nand %d more", count-shown)
	}
	return errors.New(report.String())
}

// lineAround returns the line that holds an offset. A long line is cut to the part around that offset.
func lineAround(content string, at int) string {
	start := strings.LastIndexByte(content[:at], '\n') + 1
	ellipsis := ""
	if at-start > maxShownWidth/2 {
		start = len(reply.Prefix(content, at-maxShownWidth/2))
		ellipsis = "…"
	}
	line, _, _ := strings.Cut(content[start:], "\n")
	return ellipsis + reply.Clip(line, maxShownWidth)
}

// noMatchError returns the error for an oldText that was not found, with the likely reason and the most similar lines.
func noMatchError(ctx context.Context, content string, r Replacement) error {
	var report strings.Builder
	report.WriteString("oldText was not found" + likelyReason(content, r))
	candidates := nearestCandidates(ctx, content, r.Old)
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
		c.writeLines(&report)
	}
	return errors.New(report.String())
}

// likelyReason returns a clause, led by a semicolon, on a common mistake that would explain the failed match, or "".
func likelyReason(content string, r Replacement) string {
	if reason := lookAlikeReason(content, r.Old); reason != "" {
		return reason
	}
	switch {
	case strings.Contains(withoutSpace(content), withoutSpace(r.Old)):
		return "; the file has it with other spaces, tabs or line breaks"
	case strings.Contains(norm.NFC.String(content), norm.NFC.String(r.Old)):
		return "; the file has it with its accents in another Unicode form, " +
			"so copy the text below or quote the words beside them"
	case regexp.MustCompile(`^\s*\d+\t`).MatchString(r.Old):
		return "; leave out the line numbers that read_file puts before each line"
	case strings.ContainsRune(r.Old, utf8.RuneError):
		return "; U+FFFD stands for a byte that is not valid UTF-8, so quote the text beside it"
	case len(r.New) > len(r.Old)/2 && strings.Contains(content, r.New):
		return "; newText is in the file, so the edit may have been made already"
	}
	return ""
}

// withoutSpace returns text without its spaces, no-break spaces and ASCII control characters.
func withoutSpace(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r == '\u00A0' {
			return -1
		}
		return r
	}, text)
}
