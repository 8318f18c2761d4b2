package walk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
)

// Skipped is what a walk left out. Paths are relative to its start, and a folder's ends in a slash.
type Skipped struct {
	Ignored    []string
	Unreadable []string
	// Denied counts all denied entries, wanted or not, so that a pattern cannot probe their names.
	Denied       int
	Repositories int // .git folders not entered, when nothing else is ignored
	Unfinished   bool
}

func (s *Skipped) add(more Skipped) {
	s.Ignored = append(s.Ignored, more.Ignored...)
	s.Unreadable = append(s.Unreadable, more.Unreadable...)
	s.Denied += more.Denied
	s.Repositories += more.Repositories
}

// String gives a bracketed line for each kind of omission, each after a line break.
func (s Skipped) String() string {
	var notes strings.Builder
	if s.Unfinished {
		notes.WriteString("\n[partial: time ran out before every folder was read; try a narrower path]")
	}
	if len(s.Ignored) > 0 {
		fmt.Fprintf(&notes, "\n[skipped as git does: %s; includeIgnored takes in ignored paths]", sample(s.Ignored))
	}
	if s.Repositories > 0 {
		notes.WriteString("\n[.git was not entered; give it as the path to look inside]")
	}
	if len(s.Unreadable) > 0 {
		fmt.Fprintf(&notes, "\n[could not be read: %s]", sample(s.Unreadable))
	}
	if s.Denied > 0 {
		fmt.Fprintf(&notes, "\n[%d hidden by the policy]", s.Denied)
	}
	return notes.String()
}

// sample names the shallowest few.
func sample(paths []string) string {
	const shown, longest = 8, 120
	depth := func(path string) int { return strings.Count(path[:len(path)-1], "/") }
	paths = slices.SortedFunc(slices.Values(paths), func(a, b string) int {
		return cmp.Or(depth(a)-depth(b), strings.Compare(a, b))
	})
	var names []string
	for _, path := range paths[:min(len(paths), shown)] {
		names = append(names, text.OneLine(text.Clip(path, longest)))
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-shown)
	}
	return strings.Join(names, ", ")
}
