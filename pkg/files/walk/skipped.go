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
	Denied int
	// Repositories counts the .git folders that a walk with IncludeIgnored did not enter.
	Repositories int
	// Unfinished says that time ran out before every folder was read.
	Unfinished bool
}

// add merges the paths and counts of more into s.
func (s *Skipped) add(more Skipped) {
	s.Ignored = append(s.Ignored, more.Ignored...)
	s.Unreadable = append(s.Unreadable, more.Unreadable...)
	s.Denied += more.Denied
	s.Repositories += more.Repositories
}

// String returns a bracketed note for each kind of omission, each after a line break, or "" if nothing was left out.
func (s Skipped) String() string { return s.notes("; includeIgnored takes in ignored paths") }

// Plain is like String, for a tool that has no includeIgnored argument to suggest.
func (s Skipped) Plain() string { return s.notes("") }

// notes implements String and Plain. The remedy ends the note on ignored paths.
func (s Skipped) notes(remedy string) string {
	var notes strings.Builder
	if s.Unfinished {
		notes.WriteString("\n[partial: time ran out before every folder was read; try a narrower path]")
	}
	if len(s.Ignored) > 0 {
		fmt.Fprintf(&notes, "\n[skipped as git does: %s%s]", Sample(s.Ignored, sampleSize), remedy)
	}
	if s.Repositories > 0 {
		notes.WriteString("\n[.git was not entered; give it as the path to look inside]")
	}
	if len(s.Unreadable) > 0 {
		fmt.Fprintf(&notes, "\n[could not be read: %s]", Sample(s.Unreadable, sampleSize))
	}
	if s.Denied > 0 {
		fmt.Fprintf(&notes, "\n[%d hidden by the policy]", s.Denied)
	}
	return notes.String()
}

// sampleSize is how many paths a note names.
const sampleSize = 8

// Sample returns the limit shallowest paths, joined by commas, and a count of the rest. The limit must be positive.
func Sample(paths []string, limit int) string {
	const maxLength = 120
	depth := func(path string) int { return strings.Count(path[:len(path)-1], "/") }
	order := func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) }
	var names []string
	for _, path := range paths {
		if len(names) < limit || order(path, names[limit-1]) < 0 {
			at, _ := slices.BinarySearchFunc(names, path, order)
			names = slices.Insert(names, at, path)
			names = names[:min(len(names), limit)]
		}
	}
	for i, name := range names {
		names[i] = reply.OneLine(reply.Clip(name, maxLength))
	}
	if len(paths) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-limit)
	}
	return strings.Join(names, ", ")
}
