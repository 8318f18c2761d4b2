package textfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

const (
	// contextLines is how many unchanged lines are shown on each side of a change.
	contextLines = 3
	// maxLineLength is the size, in bytes, past which a line of a diff is cut.
	maxLineLength = 500
	// windowLines is how many lines of each text are compared at once, which bounds the memory that a diff takes.
	windowLines = 20_000

	diffCutNote = "[the diff is cut here; the change is not]\n"
)

// Diff returns a unified diff of one file, without the CRs of its line endings.
// Long lines are cut around their first change, and the whole at limit bytes.
func Diff(path, before, after string, limit int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", path, path)
	old, changed := side{rest: before}, side{rest: after}
	for old.rest != changed.rest {
		column := narrow(&old, &changed)
		oldWindow, newWindow := old.window(), changed.window()
		hunks := hunksOf(oldWindow, newWindow)
		if len(hunks) == 0 {
			break
		}
		for i, h := range hunks {
			// A hunk at the edge of a window may show a difference that is only the edge. The next window has it.
			atEdge := oldWindow.cutsAt(h.oldEnd) || newWindow.cutsAt(h.newEnd)
			if atEdge && i > 0 {
				hunks = hunks[:i]
				break
			}
			oldRange, newRange := old.lineRange(h.oldStart, h.oldEnd), changed.lineRange(h.newStart, h.newEnd)
			fmt.Fprintf(&out, "@@ -%s +%s @@\n", oldRange, newRange)
			if !h.write(&out, oldWindow, newWindow, column, limit) || atEdge {
				return out.String() + diffCutNote
			}
		}
		last := hunks[len(hunks)-1]
		old.skipLines(oldWindow.lines[:last.oldEnd])
		changed.skipLines(newWindow.lines[:last.newEnd])
	}
	return out.String()
}

// WholeDiff is like Diff for a reader who must see everything: nothing is cut, and CRs stay.
func WholeDiff(path, before, after string) string {
	_, unified, _ := strings.Cut(string(diff.Diff(path, []byte(before), path, []byte(after))), "\n")
	return cmp.Or(unified, path+"\n") // The first line only repeats the names.
}

// A side is the part of one text that has yet to be compared.
type side struct {
	rest    string
	skipped int // The number of lines before rest.
}

// narrow drops the lines that both sides share at each end, apart from those that are shown for context. It returns
// the column of the first change.
func narrow(old, changed *side) (column int) {
	before := old.rest
	prefix, suffix := CommonEnds(before, changed.rest)
	start, end := prefix, len(before)-suffix
	for range contextLines + 1 {
		start = strings.LastIndexByte(before[:max(start, 0)], '\n')
		end = indexFrom(before, "\n", end) + 1
		if end == 0 {
			end = len(before)
		}
	}
	start++
	skipped := strings.Count(before[:start], "\n")
	trailing := len(before) - end
	for _, s := range []*side{old, changed} {
		s.rest = s.rest[start : len(s.rest)-trailing]
		s.skipped += skipped
	}
	return prefix - strings.LastIndexByte(before[:prefix], '\n') - 1
}

// skipLines moves past lines, which must be the first lines of the rest.
func (s *side) skipLines(lines []string) {
	for _, line := range lines {
		s.rest = s.rest[len(line):]
	}
	s.skipped += len(lines)
}

// lineRange formats a window's lines as "first,count" for a hunk's heading. An empty range names the line before it.
func (s *side) lineRange(start, end int) string {
	first := s.skipped + start
	if end > start {
		first++
	}
	return fmt.Sprintf("%d,%d", first, end-start)
}

// A window is the first lines of a side.
type window struct {
	lines []string
	isCut bool // The side has more lines than fit in the window.
}

// window returns the next windowLines lines of the side, without moving past them.
func (s *side) window() (w window) {
	for line := range strings.Lines(s.rest) {
		if len(w.lines) == windowLines {
			w.isCut = true
			break
		}
		w.lines = append(w.lines, line)
	}
	return w
}

// cutsAt reports whether a hunk that ends at line end touches the place where the window was cut.
func (w window) cutsAt(end int) bool { return w.isCut && end == len(w.lines) }

// compact returns the window's text with a hash in place of each long line, since package diff copies its input.
func (w window) compact() (text []byte) {
	const piece = 64 << 10
	for _, line := range w.lines {
		if len(line) <= maxLineLength {
			text = append(text, line...)
			continue
		}
		body, ended := strings.CutSuffix(line, "\n")
		sum := sha256.New()
		for at := 0; at < len(body); at += piece {
			sum.Write([]byte(body[at:min(at+piece, len(body))]))
		}
		text = fmt.Appendf(text, "%x", sum.Sum(nil))
		if ended {
			text = append(text, '\n')
		}
	}
	return text
}

// A hunk is a run of changes with their context. Its lines are counted from zero in each window.
type hunk struct {
	oldStart, oldEnd, newStart, newEnd int
	// marks has the first character of each of its lines in a unified diff.
	marks []byte
}

// hunksOf compares two windows with package diff, and parses the hunks out of its unified diff.
func hunksOf(old, changed window) (hunks []*hunk) {
	_, unified, _ := strings.Cut(string(diff.Diff("", old.compact(), "", changed.compact())), "+++ \n")
	for line := range strings.Lines(unified) {
		if line[0] != '@' {
			last := hunks[len(hunks)-1]
			last.marks = append(last.marks, line[0])
			continue
		}
		var oldLine, oldCount, newLine, newCount int
		_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &oldLine, &oldCount, &newLine, &newCount)
		h := &hunk{oldStart: oldLine - min(oldCount, 1), newStart: newLine - min(newCount, 1)}
		h.oldEnd, h.newEnd = h.oldStart+oldCount, h.newStart+newCount
		hunks = append(hunks, h)
	}
	return hunks
}

// write adds the hunk's lines to out, and reports whether they all came within the limit.
func (h *hunk) write(out *strings.Builder, old, changed window, column, limit int) bool {
	oldAt, newAt := h.oldStart, h.newStart
	for _, mark := range h.marks {
		if out.Len() > limit {
			return false
		}
		var line string
		switch mark {
		case ' ':
			line = old.lines[oldAt]
			oldAt++
			newAt++
		case '-':
			line = fromColumn(old.lines[oldAt], column)
			oldAt++
		case '+':
			line = fromColumn(changed.lines[newAt], column)
			newAt++
		default:
			line = " No newline at end of file"
		}
		out.WriteByte(mark)
		out.WriteString(reply.Clip(strings.TrimRight(line, "\r\n"), maxLineLength) + "\n")
	}
	return true
}

// fromColumn drops the start of a long line, if a change at column would otherwise be out of sight.
func fromColumn(line string, column int) string {
	if len(line) <= maxLineLength || column <= maxLineLength/2 || column >= len(line) {
		return line
	}
	return "…" + reply.Prefix(line[len(reply.Prefix(line, column-maxLineLength/4)):], maxLineLength)
}
