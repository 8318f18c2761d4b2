package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A SnapshotQuery says when a snapshot is taken, and which of its lines are shown. The zero query shows the first lines
// at once. Texts are matched in any letter case, and whatever their spaces.
type SnapshotQuery struct {
	// Offset is how many lines are skipped, of those that Containing leaves.
	Offset     int
	Containing string
	// WaitFor is a text that must first be shown or, with Gone, no longer be shown. A Timeout of zero is the default.
	WaitFor string
	Gone    bool
	Timeout time.Duration
}

// Snapshot returns as much of a window's accessibility tree as fits in a reply.
func (s *Service) Snapshot(ctx context.Context, windowID int, q SnapshotQuery) (string, error) {
	if q.WaitFor != "" {
		var err error
		if windowID, err = s.waitForText(ctx, windowID, q); err != nil {
			return "", err
		}
	}
	return inWindowCheckedAfter(ctx, s, Choice{ID: windowID}, func(_ *attachment, w *window) (string, error) {
		lines, err := w.page.Snapshot(ctx, q.Offset > 0 || q.WaitFor != "")
		lines = withoutKeyBodies(lines)
		var shown strings.Builder
		fmt.Fprintf(&shown, "Window %d: %q at %s\n", w.ID, reply.Clip(w.Title, maxTitle), reply.Clip(w.URL, maxURL))
		if q.Containing != "" {
			var matches int
			lines, matches = linesAround(lines, q.Containing)
			fmt.Fprintf(&shown, "The text is in %s.\n", reply.Count(matches, "line"))
		}
		for i := q.Offset; i < len(lines); i++ {
			if shown.Len() > maxContent {
				fmt.Fprintf(&shown, "[%d more lines; go on with offset %d]", len(lines)-i, i)
				break
			}
			shown.WriteString(lines[i].String())
			shown.WriteByte('\n')
		}
		return guard.MaskText(shown.String()), err
	})
}

// waitForText takes snapshots until the query's text has come or gone, and returns the id of the window.
func (s *Service) waitForText(ctx context.Context, windowID int, q SnapshotQuery) (int, error) {
	const interval = 50 * time.Millisecond
	timeout := cmp.Or(q.Timeout, defaultTimeout)
	for deadline := time.Now().Add(timeout); ; time.Sleep(interval) {
		isMet, err := inWindowCheckedAfter(ctx, s, Choice{ID: windowID}, func(_ *attachment, w *window) (bool, error) {
			windowID = w.ID
			lines, err := w.page.Snapshot(ctx, false)
			if cdp.IsFailure(err) { // The page is between two documents.
				return false, nil
			}
			isShown := strings.Contains(
				strings.Join(searchableTexts(withoutKeyBodies(lines)), ""),
				searchable(q.WaitFor),
			)
			return isShown != q.Gone, err
		})
		switch {
		case err != nil || isMet:
			return windowID, err
		case time.Now().Before(deadline):
		case q.Gone:
			return 0, fmt.Errorf("window %d still shows the text after %s", windowID, timeout)
		default:
			return 0, fmt.Errorf("window %d has not shown the text within %s", windowID, timeout)
		}
	}
}

// withoutKeyBodies leaves out the lines between the first and the last of a private key, which nothing could tell from
// other text once a search or an offset has parted them from the first.
func withoutKeyBodies(lines []tab.Line) []tab.Line {
	opensKey := func(line tab.Line) bool {
		const nextLine = "\nmore"
		return strings.Contains(line.Name, "-----BEGIN") &&
			!strings.HasSuffix(guard.MaskText(line.Name+nextLine), nextLine)
	}
	if !slices.ContainsFunc(lines, opensKey) {
		return lines
	}
	var isInKey bool
	return slices.DeleteFunc(slices.Clone(lines), func(line tab.Line) bool {
		isBody := isInKey && !strings.HasPrefix(line.Name, "-----END")
		isInKey = isBody && !strings.Contains(line.Name, "-----END") || opensKey(line)
		return isBody
	})
}

// searchable returns a text in lower case and without its spaces, which a page and its markup place as they like.
func searchable(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

// searchableTexts returns the name and value of each line. They are masked, so that no search can spell a secret out.
func searchableTexts(lines []tab.Line) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = searchable(guard.MaskText(line.Name) + guard.MaskText(line.Value))
	}
	return texts
}

// linesAround returns the lines whose role, name or value has a text, with the lines above and within each. If a match
// has few siblings, as a cell has in its row, it returns those too. It also returns the number of matches.
func linesAround(lines []tab.Line, text string) (kept []tab.Line, matches int) {
	const maxFamily = 12
	wanted := searchable(text)
	isKept := make([]bool, len(lines))
	var above []int // the lines within which the current one lies
	for i, lineText := range searchableTexts(lines) {
		above = slices.DeleteFunc(above, func(j int) bool { return lines[j].Depth >= lines[i].Depth })
		if strings.Contains(lineText, wanted) || lines[i].Role == wanted {
			matches++
			first := i
			if len(above) > 0 && endOf(lines, above[len(above)-1], maxFamily+1)-above[len(above)-1] <= maxFamily {
				first = above[len(above)-1]
			}
			for j := range endOf(lines, first, len(lines)) - first {
				isKept[first+j] = true
			}
			for _, j := range above {
				isKept[j] = true
			}
		}
		above = append(above, i)
	}
	for i, line := range lines {
		if isKept[i] {
			kept = append(kept, line)
		}
	}
	return kept, matches
}

// endOf returns the index after the last line within the one at first, and looks at no more than limit lines.
func endOf(lines []tab.Line, first, limit int) int {
	end := first + 1
	for end < min(len(lines), first+limit) && lines[end].Depth > lines[first].Depth {
		end++
	}
	return end
}
