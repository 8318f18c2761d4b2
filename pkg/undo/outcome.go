package undo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/remade"
)

// An Outcome is what a command changed. The zero Outcome says that it changed nothing.
type Outcome struct {
	// ID is that of the change, or zero if there is none.
	ID int64
	// Summary counts the files, as in "3 changed, 1 added".
	Summary string
	// Unkept has the paths whose earlier content could not be kept.
	Unkept []string
	// LeftOut has the changed folders that a tool makes again.
	LeftOut []string
	// StillOpen has the files that the command may go on writing.
	StillOpen []string
	// Record describes the change for the audit chain.
	Record map[string]any
}

// outcomeOf returns the Outcome of a recording, without the change's id.
func outcomeOf(result recording.Result) Outcome {
	o := Outcome{Summary: summaryOf(result.Files), LeftOut: result.LeftOut, StillOpen: result.StillOpen}
	for _, f := range result.Files {
		if f.Before != nil && f.Before.Lost {
			o.Unkept = append(o.Unkept, string(f.From))
		}
	}
	return o
}

// verbOf says in one word what became of a file.
func verbOf(f recording.File) string {
	switch {
	case f.Before == nil:
		return "added"
	case f.After == nil:
		return "removed"
	case f.Moved:
		return "moved"
	}
	return "changed"
}

// summaryOf counts the files of a change. A folder counts only if nothing in it does, and a repository's own files are
// named together.
func summaryOf(files []recording.File) string {
	holdsOthers := map[string]bool{}
	for _, f := range files {
		folder, _ := filepath.Split(f.Path())
		holdsOthers[folder] = true
	}
	counts, touchesGit := map[string]int{}, false
	for _, f := range files {
		if recording.GitFolderOf(f.Path()) != "" {
			touchesGit = true
		} else if f.Moved || !f.IsFolder() || !holdsOthers[f.Path()+string(filepath.Separator)] {
			counts[verbOf(f)]++
		}
	}
	var parts []string
	for _, verb := range []string{"changed", "added", "removed", "moved"} {
		if counts[verb] > 0 {
			parts = append(parts, fmt.Sprint(counts[verb], " ", verb))
		}
	}
	if touchesGit {
		parts = append(parts, "git's records")
	}
	return strings.Join(parts, ", ")
}

// Line returns the line that tells of the change in a reply, or "" if nothing changed.
func (o Outcome) Line() string {
	var parts []string
	if o.ID != 0 {
		parts = append(parts, fmt.Sprintf("change %d: %s", o.ID, o.Summary))
	}
	if len(o.Unkept) > 0 {
		parts = append(parts, "could not be kept: "+someNames(o.Unkept))
	}
	if len(o.LeftOut) > 0 {
		parts = append(parts, "not kept, as a tool makes it again: "+someOf(o.LeftOut, remade.Name))
	}
	if parts == nil {
		return ""
	}
	return "[" + strings.Join(parts, "; ") + "]"
}

// someNames lists the last names of a few paths, and counts the rest.
func someNames(paths []string) string { return someOf(paths, filepath.Base) }

func someOf(paths []string, nameOf func(path string) string) string {
	const maxNamed, maxLength = 3, 80
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = reply.OneLine(reply.Clip(nameOf(path), maxLength))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// coveringPaths returns a few paths at or above all of a change's files, and none above an allowed folder.
func coveringPaths(files []recording.File, roots []string) []string {
	const maxPaths = 100
	covering := map[string]bool{}
	for _, f := range files {
		for _, path := range []string{string(f.From), string(f.To)} {
			if folder := recording.GitFolderOf(path); folder != "" {
				path = folder
			}
			covering[path] = path != ""
		}
	}
	paths := outermost(covering)
	for len(paths) > maxPaths {
		depthOf := func(path string) int {
			if slices.Contains(roots, path) {
				return 0
			}
			return strings.Count(path, string(filepath.Separator))
		}
		deepest := depthOf(slices.MaxFunc(paths, func(a, b string) int { return depthOf(a) - depthOf(b) }))
		if deepest == 0 {
			break
		}
		for _, path := range paths {
			if depthOf(path) == deepest {
				covering[filepath.Dir(path)] = true
			}
		}
		paths = outermost(covering)
	}
	for i, path := range paths { // JSON cannot hold a name that is not valid UTF-8.
		paths[i] = strings.ToValidUTF8(path, "?")
	}
	return paths
}

// outermost returns, in order, those of a set's paths that lie below no other.
func outermost(set map[string]bool) (paths []string) {
	isCovered := func(path string) bool {
		for end := range len(path) {
			if path[end] == filepath.Separator && (set[path[:end]] || (end < len(path)-1 && set[path[:end+1]])) {
				return true
			}
		}
		return false
	}
	for path, isMember := range set {
		if isMember && !isCovered(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
