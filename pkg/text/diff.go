package text

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Diff gives a unified diff of one file, without the CRs of its line endings.
// Long lines are cut around their first change, and the whole at limit bytes.
func Diff(path, before, after string, limit int) string {
	const contextLines, longestLine = 3, 500
	prefix, suffix := CommonEnds(before, after)
	firstChange := prefix - strings.LastIndexByte(before[:prefix], '\n') - 1

	// Only the lines between the first and the last change are compared.
	start, end := prefix, len(before)-suffix
	for range contextLines + 1 {
		start = max(strings.LastIndexByte(before[:start], '\n'), 0)
		if end = indexFrom(before, "\n", end) + 1; end == 0 {
			end = len(before)
		}
	}
	if start > 0 {
		start++
	}
	skipped := strings.Count(before[:start], "\n")
	changes := diff.Diff("", []byte(before[start:end]), "", []byte(after[start:len(after)-(len(before)-end)]))

	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", path, path)
	_, hunks, _ := strings.Cut(string(changes), "+++ \n")
	for line := range strings.Lines(hunks) {
		if out.Len() > limit {
			out.WriteString("[the diff is cut here; the change is not]\n")
			break
		}
		line = strings.TrimRight(line, "\r\n")
		var oldLine, oldCount, newLine, newCount int
		if line[0] == '@' {
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &oldLine, &oldCount, &newLine, &newCount)
			line = fmt.Sprintf("@@ -%d,%d +%d,%d @@", oldLine+skipped, oldCount, newLine+skipped, newCount)
		} else if line[0] != ' ' && len(line) > longestLine && firstChange > longestLine/2 && firstChange < len(line) {
			line = line[:1] + "…" + line[len(Prefix(line, firstChange-longestLine/4)):]
		}
		out.WriteString(Clip(line, longestLine) + "\n")
	}
	return out.String()
}
