package walk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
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
func (s Skipped) String() string { return s.notes("; includeIgnored takes in ignored paths") }

// Plain is String for a tool that cannot take ignored paths in.
func (s Skipped) Plain() string { return s.notes("") }

func (s Skipped) notes(remedy string) string {
	var notes strings.Builder
	if s.Unfinished {
		notes.WriteString("\n[partial: time ran out before every folder was read; try a narrower path]")
	}
	if len(s.Ignored) > 0 {
		fmt.Fprintf(&notes, "\n[skipped as git does: %s%s]", Sample(s.Ignored, usualSample), remedy)
	}
	if s.Repositories > 0 {
		notes.WriteString("\n[.git was not entered; give it as the path to look inside]")
	}
	if len(s.Unreadable) > 0 {
		fmt.Fprintf(&notes, "\n[could not be read: %s]", Sample(s.Unreadable, usualSample))
	}
	if s.Denied > 0 {
		fmt.Fprintf(&notes, "\n[%d hidden by the policy]", s.Denied)
	}
	return notes.String()
}

const usualSample = 8

// Sample names the shallowest few.
func Sample(paths []string, shown int) string {
	const longest = 120
	depth := func(path string) int { return strings.Count(path[:len(path)-1], "/") }
	order := func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) }
	var names []string
	for _, path := range paths {
		if len(names) < shown || order(path, names[shown-1]) < 0 {
			at, _ := slices.BinarySearchFunc(names, path, order)
			names = slices.Insert(names, at, path)[:min(len(names)+1, shown)]
		}
	}
	for i, name := range names {
		names[i] = reply.OneLine(reply.Clip(name, longest))
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-shown)
	}
	return strings.Join(names, ", ")
}
