package search

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

// DefaultLimit is how many matching lines, or files, a reply has unless its query has a limit.
const DefaultLimit = 250

// These are the kinds of output.
const (
	Content = "content" // Each matching line, after its path and number.
	Names   = "files"   // The path of each file with a match.
	Counts  = "count"   // Each such path, with its number of matching lines.
)

// minLineBytes is the least that one line of output takes, as in "a:1:".
const minLineBytes = 4

// A Query is a search, and the page of it to show.
type Query struct {
	Scope
	regex.Options
	// Output is one of the kinds of output. It is Content if empty.
	Output string
	// Context is how many lines to show before and after each match.
	Context int
	// Offset and Limit count matching lines for Content, and otherwise files.
	Offset, Limit int
}

// Grep returns a page of the matches in path order, with notes that say how to continue and what was skipped.
func (s *Service) Grep(ctx context.Context, q Query) (string, error) {
	t, p, err := s.prepare(q.Scope, q.Options)
	if err != nil {
		return "", err
	}
	t.documents = s.files.Documents()
	defer t.documents.Tidy()
	maxLines := int(s.budget) / minLineBytes
	q.Output = cmp.Or(q.Output, Content)
	q.Limit = min(cmp.Or(q.Limit, DefaultLimit), maxLines)
	results, omitted, err := s.find(ctx, t, p, q.firstScan(maxLines/8))
	if err != nil {
		return "", err
	}
	if len(results) == 0 {
		return "No matches in " + reply.OneLine(t.path(t.file)) + omitted.String(), nil
	}

	page := page{Query: q, budget: s.budget, show: s.policy.ShownBelow(t.folder.Path)}
	if q.Output == Content {
		overtime, stop := withOvertime(ctx)
		defer stop()
		page.addLines(overtime, t, p, results)
		if overtime.Err() != nil && page.shown == 0 {
			return "", context.Cause(overtime)
		}
		page.addFooter(lineCount(results), "matching lines", " in "+reply.Count(len(results), "file"))
	} else {
		page.addNames(results)
		page.addFooter(len(results), "files", "")
	}
	return strings.TrimSuffix(page.out.String(), "\n") + omitted.String(), nil
}

// firstScan returns the options for the scan that finds the query's files. For a first page of content, that scan also
// keeps up to maxKept lines of all the files together. So if the matches are few, no file is read twice.
func (q Query) firstScan(maxKept int) scanOptions {
	if q.Output != Content || q.Offset != 0 {
		return scanOptions{firstOnly: q.Output == Names}
	}
	linesPerMatch := int64(1 + 2*q.Context)
	var kept atomic.Int64
	return scanOptions{
		keep:    q.Limit,
		context: q.Context,
		mayKeep: func() bool { return kept.Add(linesPerMatch) <= int64(maxKept) },
	}
}

// withOvertime returns a context that is cancelled with ctx, but outlasts its deadline by the time that there is for
// showing what a search has found by then.
func withOvertime(ctx context.Context) (context.Context, func()) {
	const overtime = 2 * time.Second
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			time.Sleep(overtime)
		}
		cancel(ctx.Err())
	})
	return longer, func() {
		stop()
		cancel(nil)
	}
}

// lineCount returns the number of matching lines in all the results.
func lineCount(results []result) (total int) {
	for _, r := range results {
		total += r.count
	}
	return total
}
