package search

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

// A page builds the text of the results that one reply has. An item of it is a file, or a matching line with its
// context.
type page struct {
	Query
	out    strings.Builder
	budget reply.Budget
	// show spells a result's path.
	show func(rel string) string
	// shown counts the items so far.
	shown int
}

// add appends an item, and reports whether there was room for it. The first item always fits, if need be cut.
func (p *page) add(item string) bool {
	if p.shown == p.Limit {
		return false
	}
	if !p.budget.Spend(len(item)) {
		if p.shown > 0 {
			return false
		}
		item = reply.Clip(item, int(p.budget))
		p.budget = 0
	}
	p.out.WriteString(item)
	p.shown++
	return true
}

// addFooter says how to get the next page, if there is one, or that the offset is too high. There are total items,
// which the noun names, and where may say where they are.
func (p *page) addFooter(total int, noun, where string) {
	switch end := p.Offset + p.shown; {
	case p.Offset >= total:
		fmt.Fprintf(&p.out, "[offset %d is past the last of %d %s]\n", p.Offset, total, noun)
	case end < total:
		fmt.Fprintf(&p.out, "[%s %d-%d of %d%s; continue with offset=%d]\n", noun, p.Offset+1, end, total, where, end)
	}
}

// addNames fills the page with the results' paths, and for Counts their numbers of matching lines.
func (p *page) addNames(results []result) {
	for _, r := range results[min(p.Offset, len(results)):] {
		item := reply.OneLine(p.show(r.rel))
		if p.Output == Counts {
			item += ":" + strconv.Itoa(r.count)
		}
		if !p.add(item + "\n") {
			return
		}
	}
}

// addLines fills the page with the results' matching lines. It scans a file again if too few of its lines were kept.
func (p *page) addLines(ctx context.Context, t target, pattern *regex.Pattern, results []result) {
	skip := p.Offset
	for _, r := range results {
		if skip >= r.count {
			skip -= r.count
			continue
		}
		if needed := min(r.count-skip, p.Limit-p.shown); r.kept < needed {
			options := scanOptions{skip: skip, keep: needed, context: p.Context, stopWhenKept: true}
			// If the file has just changed or gone, this shows it as it is now.
			r.hits, _ = scanPath(ctx, t, r.rel, pattern, options)
		}
		skip = 0
		if !p.addFile(r) || p.shown == p.Limit || ctx.Err() != nil {
			return
		}
	}
}

// addFile adds the lines that were kept of one file, and reports whether all fitted. Context between two matches
// belongs to the item of the earlier one, unless a gap parts them.
func (p *page) addFile(r result) bool {
	name := reply.OneLine(p.show(r.rel))
	previous := -1
	var item []byte
	hasMatch := false
	for _, l := range r.lines {
		if hasMatch && (l.isMatch || l.number > previous+1) {
			if !p.add(string(item)) {
				return false
			}
			item = item[:0]
			hasMatch = false
		}
		if p.Context > 0 && l.number != previous+1 && p.shown > 0 {
			item = append(item, "--\n"...)
		}
		item = appendLine(item, name, l)
		hasMatch = hasMatch || l.isMatch
		previous = l.number
	}
	return !hasMatch || p.add(string(item))
}

// appendLine appends a line as grep prints it: path:7:text for a match, and path-7-text for context.
func appendLine(out []byte, path string, l line) []byte {
	separator := byte('-')
	if l.isMatch {
		separator = ':'
	}
	out = append(out, path...)
	out = append(out, separator)
	out = strconv.AppendInt(out, int64(l.number), 10)
	out = append(out, separator)
	out = append(out, l.text...)
	return append(out, '\n')
}
