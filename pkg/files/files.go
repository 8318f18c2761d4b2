// Package files does the work of the file tools, under the policy. Each method of
// Service takes paths as a model gave them, and answers in words for a model.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// noteRoom is the part of a reply that is kept for the notes around its content.
const noteRoom = 3000

// A Service is safe for concurrent use.
type Service struct {
	policy *policy.Policy
	store  *undo.Store
	// budget is the most content in one reply, in bytes.
	budget    int
	documents documents
}

// New makes a Service whose replies stay within maxReply bytes. A program that reads documents through it
// calls sandbox.Serve first in its main.
func New(p *policy.Policy, store *undo.Store, maxReply int) *Service {
	return &Service{
		policy: p, store: store, budget: maxReply - noteRoom, documents: documents{turn: make(chan struct{}, 1)},
	}
}

// explain rewords the errors of opening a path that a model can act on.
func (s *Service) explain(path string, err error) error {
	switch {
	case path == "": // The path did not pass the policy, so nothing may be said of what is there.
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q does not exist%s", path, s.suggest(path))
	case errors.Is(err, nofollow.ErrFolder):
		return fmt.Errorf("%q is a folder; list_directory shows what is in it", path)
	case errors.Is(err, nofollow.ErrSpecial):
		return fmt.Errorf("%q %w", path, nofollow.ErrSpecial)
	}
	return err
}

// suggest names a neighbour that the caller may have meant.
func (s *Service) suggest(missing string) string {
	const mostNames = 5000
	var names []string
	err := nofollow.InParent(missing, func(dir *nofollow.Dir, _ string) error {
		entries, err := dir.List()
		hides := s.policy.HidesIn(dir.Path())
		for _, entry := range entries[:min(len(entries), mostNames)] {
			if !hides(entry.Name) {
				names = append(names, entry.Name)
			}
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return ", nor does its folder; glob_search finds files by name"
	}
	name := filepath.Base(missing)
	if nearest := spelling.Nearest(name, names); spelling.Close(name, nearest) {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; glob_search finds files by name"
}

// existing resolves a path and describes what is there.
func (s *Service) existing(requested string, use policy.Use) (policy.Place, nofollow.Info, error) {
	if use&policy.Write == 0 {
		use |= policy.AsFileOrFolder
	}
	place, info, err := s.policy.Existing(requested, use)
	return place, info, s.explain(place.Path, err)
}

// Existing resolves a path to read, and describes what is there. An empty one is the first allowed folder.
func (s *Service) Existing(requested string) (policy.Place, nofollow.Info, error) {
	return s.existing(cmp.Or(requested, "."), policy.Read)
}

// folder resolves a path that must be a folder. An empty one is the first allowed folder.
func (s *Service) folder(requested string) (policy.Place, error) {
	place, err := s.policy.Folder(requested)
	return place, s.explain(place.Path, err)
}

func byteSize(size int64) string {
	return units.CustomSize("%.3g %s", float64(size), 1000, []string{"B", "kB", "MB", "GB", "TB"})
}

// done ends the answer to a change with its id.
func done(what string, id int64) string { return fmt.Sprintf("%s [change %d]", what, id) }

// A Page picks part of a long list.
type Page struct{ Offset, Limit int }

// Write joins the page's lines, within the budget, and says how to get the rest.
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

func shown(path string) string { return reply.OneLine(path) }
