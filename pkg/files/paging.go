package files

import (
	"fmt"
	"strings"
)

// A Page picks part of a long list: at most Limit items, after skipping Offset.
type Page struct{ Offset, Limit int }

// Write adds the page's part of a list of total lines to out, for as long as out stays within budget bytes. If lines
// are left, it adds a note that calls them by the plural noun and gives the offset at which to continue.
func (p Page) Write(out *strings.Builder, total, budget int, noun string, line func(i int) string) {
	end := p.Offset
	for ; end < total && end-p.Offset < p.Limit; end++ {
		next := line(end)
		if out.Len()+len(next) > budget {
			break
		}
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		out.WriteString(next)
	}
	switch {
	case end == p.Offset && total > 0:
		fmt.Fprintf(out, "\n[offset %d is past the last of %d %s]", p.Offset, total, noun)
	case end < total:
		fmt.Fprintf(out, "\n[%s %d-%d of %d; continue with offset=%d]", noun, p.Offset+1, end, total, end)
	}
}
