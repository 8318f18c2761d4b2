package walk

import (
	"cmp"
	"fmt"
	"path"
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

	// show, which Collect sets, spells a path for a reply.
	show func(rel string) string
}

// add merges the paths and counts of more into s.
func (s *Skipped) add(more Skipped) {
	s.Ignored = append(s.Ignored, more.Ignored...)
	s.Unreadable = append(s.Unreadable, more.Unreadable...)
	s.Denied += more.Denied
	s.Repositories += more.Repositories
}

// An Omission is a kind of file that a tool has left out, with the paths of those.
type Omission struct {
	// What follows their count, as in "3 binary".
	What  string
	Paths []string
}

// String returns the note on what was left out, after a line break, or "" if nothing was.
func (s Skipped) String() string { return s.With() }

// With is like String, and also tells of what the tool itself has left out.
func (s Skipped) With(more ...Omission) string { return s.note("ignored, unless includeIgnored", more) }

// Plain is like String, for a tool that has no includeIgnored argument to suggest.
func (s Skipped) Plain() string { return s.note("ignored", nil) }

// note puts all the omissions on one line, each with a path or two. It spares the reader the news
// that .git is ignored. Only running out of time has a line of its own.
func (s Skipped) note(ignored string, more []Omission) (note string) {
	if s.Unfinished {
		note = "\n[partial: time ran out before every folder was read; try a narrower path]"
	}
	s.Ignored = slices.DeleteFunc(slices.Clone(s.Ignored), func(rel string) bool { return path.Base(rel) == ".git" })
	var parts []string
	named := 2
	own := []Omission{{What: ignored, Paths: s.Ignored}, {What: "unreadable", Paths: s.Unreadable}}
	for _, o := range append(own, more...) {
		if len(o.Paths) > 0 {
			names := shallowest(o.Paths, named)
			for i, name := range names {
				if s.show != nil {
					name = s.show(name)
				}
				names[i] = clipName(name)
			}
			if len(o.Paths) > named {
				names = append(names, "…")
			}
			parts = append(parts, fmt.Sprintf("%d %s (%s)", len(o.Paths), o.What, strings.Join(names, ", ")))
		}
		named = 1
	}
	if s.Repositories > 0 {
		parts = append(parts, ".git")
	}
	if s.Denied > 0 {
		parts = append(parts, fmt.Sprintf("%d hidden by the policy", s.Denied))
	}
	if parts != nil {
		note += "\n[skipped: " + strings.Join(parts, "; ") + "]"
	}
	return note
}

// Sample returns the limit shallowest paths, joined by commas, and a count of the rest. The limit must be positive.
func Sample(paths []string, limit int) string {
	names := shallowest(paths, limit)
	for i, name := range names {
		names[i] = clipName(name)
	}
	if len(paths) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-limit)
	}
	return strings.Join(names, ", ")
}

func clipName(path string) string {
	const maxLength = 250
	return reply.OneLine(reply.Clip(path, maxLength))
}

// shallowest returns up to limit paths, those in the fewest folders first.
func shallowest(paths []string, limit int) (first []string) {
	depth := func(path string) int { return strings.Count(path[:len(path)-1], "/") }
	order := func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) }
	for _, path := range paths {
		if len(first) < limit || order(path, first[limit-1]) < 0 {
			at, _ := slices.BinarySearchFunc(first, path, order)
			first = slices.Insert(first, at, path)
			first = first[:min(len(first), limit)]
		}
	}
	return first
}
