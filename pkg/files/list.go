package files

import (
	"context"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
)

// listedAtOnce is enough to see a project's shape, and leaves room in a chat.
const listedAtOnce = 1000

// A Listing is a folder and how much of it to show.
type Listing struct {
	Path           string
	Depth, Offset  int
	IncludeIgnored bool
}

type listed struct {
	order string // sorts a folder just before what is in it
	rel   string
	about string
}

// List gives a folder's entries by name, each with its path from that folder.
func (s *Service) List(ctx context.Context, listing Listing) (string, error) {
	place, err := s.folder(listing.Path)
	if err != nil {
		return "", err
	}
	options := walk.Options{IncludeIgnored: listing.IncludeIgnored, Depth: max(listing.Depth, 1)}
	entries, skipped, err := walk.Collect(ctx, s.policy, place, options, func(e walk.Entry) (listed, bool) {
		return listed{strings.ReplaceAll(strings.ToLower(e.Rel()), "/", "\x00"), e.Rel(), aboutEntry(e)}, true
	})
	if err != nil {
		return "", err
	}
	slices.SortFunc(entries, func(a, b listed) int {
		if a.order != b.order {
			return strings.Compare(a.order, b.order)
		}
		return strings.Compare(a.rel, b.rel)
	})

	var out strings.Builder
	out.WriteString(shown(place.Path))
	if len(entries) == 0 {
		out.WriteString("\n[nothing to list]")
	}
	Page{listing.Offset, listedAtOnce}.Write(&out, len(entries), s.budget, "entries", func(i int) string {
		return shown(entries[i].rel) + entries[i].about
	})
	return out.String() + skipped.String(), nil
}

func aboutEntry(e walk.Entry) string {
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
	return "\t" + byteSize(info.Size)
}
