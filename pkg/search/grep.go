package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

// DefaultLimit is how many matching lines, or files, a reply has.
const DefaultLimit = 250

// The kinds of output.
const (
	Content = "content"
	Names   = "files"
	Counts  = "count"
)

// A Query is a search, and the page of it to show.
type Query struct {
	Scope
	regex.Options
	Output                 string
	Context, Offset, Limit int
}

// Grep gives the matches in path order, and says what was skipped.
func (s *Service) Grep(ctx context.Context, q Query) (string, error) {
	t, p, err := s.prepare(q.Scope, q.Options)
	if err != nil {
		return "", err
	}
	const shortestLine = 4
	q.Output, q.Limit = cmp.Or(q.Output, Content), min(cmp.Or(q.Limit, DefaultLimit), s.budget/shortestLine)
	want := wanted{firstOnly: q.Output == Names}
	if q.Output == Content && q.Offset == 0 {
		// If the matches are few they are all kept now, and no file is read twice.
		var spent atomic.Int64
		want.keep, want.context = q.Limit, q.Context
		want.spend = func() bool { return spent.Add(int64(1+2*q.Context)) <= int64(s.budget/shortestLine/8) }
	}
	results, omitted, err := s.find(ctx, t, p, want)
	if err != nil {
		return "", err
	}
	if len(results) == 0 {
		return "No matches in " + reply.OneLine(t.path(t.file)) + omitted.String(), nil
	}

	page := page{Query: q, room: s.budget}
	total, noun, among := len(results), "files", ""
	if q.Output == Content {
		overtime, stop := withOvertime(ctx)
		defer stop()
		page.lines(overtime, t, p, results)
		if overtime.Err() != nil && page.shown == 0 {
			return "", context.Cause(overtime)
		}
		total, noun, among = lineCount(results), "matching lines", " in "+reply.Count(len(results), "file")
	} else {
		page.names(results)
	}
	switch end := q.Offset + page.shown; {
	case q.Offset >= total:
		fmt.Fprintf(&page.out, "[offset %d is past the last of %d %s]\n", q.Offset, total, noun)
	case end < total:
		fmt.Fprintf(
			&page.out,
			"[%s %d-%d of %d%s; continue with offset=%d]\n",
			noun,
			q.Offset+1,
			end,
			total,
			among,
			end,
		)
	}
	return strings.TrimSuffix(page.out.String(), "\n") + omitted.String(), nil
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

func lineCount(results []result) (total int) {
	for _, r := range results {
		total += r.count
	}
	return total
}

// A page is the part of the results that a reply has.
type page struct {
	Query
	out         strings.Builder
	room, shown int
}

// add reports whether there was room for one more item. The first always fits, if need be cut.
func (p *page) add(item string) bool {
	if p.shown == p.Limit || (p.shown > 0 && p.out.Len()+len(item) > p.room) {
		return false
	}
	p.out.WriteString(reply.Clip(item, p.room))
	p.shown++
	return true
}

func shown(rel string) string { return reply.OneLine(filepath.FromSlash(rel)) }

func (p *page) names(results []result) {
	for _, r := range results[min(p.Offset, len(results)):] {
		item := shown(r.rel)
		if p.Output == Counts {
			item += ":" + strconv.Itoa(r.count)
		}
		if !p.add(item + "\n") {
			return
		}
	}
}

func (p *page) lines(ctx context.Context, t target, compiled *regex.Pattern, results []result) {
	skip := p.Offset
	for _, r := range results {
		if skip >= r.count {
			skip -= r.count
			continue
		}
		if needed := min(r.count-skip, p.Limit-p.shown); r.kept < needed {
			// If the file has just changed or gone, this shows it as it is now.
			r.hits, _ = scanPath(
				ctx,
				t,
				r.rel,
				compiled,
				wanted{skip: skip, keep: needed, context: p.Context, stopWhenKept: true},
			)
		}
		if skip = 0; !p.file(r) || p.shown == p.Limit || ctx.Err() != nil {
			return
		}
	}
}

// file adds each matching line with the context that follows it, and any that comes before it alone.
func (p *page) file(r result) bool {
	name, last := shown(r.rel), -1
	var item []byte
	hasMatch := false
	for _, l := range r.lines {
		if hasMatch && (l.isMatch || l.number > last+1) {
			if !p.add(string(item)) {
				return false
			}
			item, hasMatch = item[:0], false
		}
		if p.Context > 0 && l.number != last+1 && p.shown > 0 {
			item = append(item, "--\n"...)
		}
		separator := byte('-')
		if l.isMatch {
			separator, hasMatch = ':', true
		}
		item = append(strconv.AppendInt(append(append(item, name...), separator), int64(l.number), 10), separator)
		item, last = append(append(item, l.text...), '\n'), l.number
	}
	return !hasMatch || p.add(string(item))
}
