package files

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
)

// maxListedEntries is the length of a page. It is enough to show a project's shape, and leaves room in a chat.
const maxListedEntries = 1000

// A Listing asks for the entries of a folder.
type Listing struct {
	Path string
	// Depth is how many levels to show, at least one. Offset is how many entries to skip.
	Depth, Offset int
	// IncludeIgnored also lists what ignore files name.
	IncludeIgnored bool
}

// A listedEntry is one line of a listing.
type listedEntry struct {
	sortKey string // It ignores letter case, and puts a folder just before what is in it.
	rel     string // The path below the folder that is listed.
	suffix  string
}

// List returns a page of a folder's entries in the order of their names, each with a path that any tool takes.
func (s *Service) List(ctx context.Context, listing Listing) (string, error) {
	place, err := s.resolveFolder(listing.Path)
	if err != nil {
		return "", err
	}
	options := walk.Options{IncludeIgnored: listing.IncludeIgnored, Depth: max(listing.Depth, 1)}
	entries, skipped, err := walk.Collect(ctx, s.policy, place, options, func(e walk.Entry) (listedEntry, bool) {
		rel := e.Rel()
		sortKey := strings.ReplaceAll(strings.ToLower(rel), "/", "\x00")
		return listedEntry{sortKey: sortKey, rel: rel, suffix: entrySuffix(e)}, true
	})
	if err != nil {
		return "", err
	}
	slices.SortFunc(entries, func(a, b listedEntry) int {
		if a.sortKey != b.sortKey {
			return strings.Compare(a.sortKey, b.sortKey)
		}
		return strings.Compare(a.rel, b.rel)
	})

	var out strings.Builder
	out.WriteString(displayPath(place.Path))
	if len(entries) == 0 {
		out.WriteString("\n[nothing to list]")
	}
	show := s.policy.ShownBelow(place.Path)
	page := Page{Offset: listing.Offset, Limit: maxListedEntries}
	page.Write(&out, len(entries), int(s.budget), "entries", func(i int) string {
		return displayPath(show(entries[i].rel)) + entries[i].suffix
	})
	return out.String() + skipped.String(), nil
}

// entrySuffix returns what follows an entry's name: a slash for a folder, or else its kind, or a file's size
// and the day on which it was last changed, each after a tab.
func entrySuffix(e walk.Entry) string {
	if e.Type.IsDir() {
		return "/"
	}
	info, err := e.Dir.Stat(e.Name)
	switch {
	case err != nil:
		return "\tunreadable"
	case info.IsLink():
		return "\tlink"
	case !info.Mode.IsRegular():
		return "\tpipe, socket or device"
	}
	return "\t" + formatSize(info.Size) + "\t" + info.ModTime.Format(time.DateOnly)
}
